"""Knowledge distillation: the student learns to give what the teacher gave for the clean voice."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from recipes.small_encoder.examples import SENTENCES, WORDS, ExampleMaker, Examples
from recipes.small_encoder.networks import Architecture, Outputs, Student, Teacher
from recipes.small_encoder.pools import Pool

SPEECH_SHARES = {
    "librispeech": 23,
    "speechocean": 17,
    "an4": 4,
    "commands": 5,
    "malayalam": 4,
    "asterisk": 6,
    "tuxpaint": 12,
    "ktuberling": 5,
    "klettres": 4,
    "piper": 9,
    "espeak": 11,
}
"""How often each source is drawn, in percent. Those with many speakers get more for their hours."""
NOISE_SHARES = {"clatter": 2, "effects": 1}

_RATE, _DECAY, _WARM_UP = 2.5e-3, 0.05, 200
_STATES_WEIGHT = 0.15  # Of the divergence of the English states, beside the cosine distance.
_STEPS_A_CHECKPOINT = 1000


class Batch(NamedTuple):
    """Rows of mel powers, with the teacher's outputs and their weights."""

    heard: Tensor
    targets: Outputs
    weights: Tensor


class Batches:
    """Draws batches, in which half the rows are sentences, and half are three words in a row."""

    def __init__(self, folder: Path, shares: dict[str, int], rows: int) -> None:
        device = torch.get_default_device()
        self.arrays = safetensors.torch.load_file(folder / "teacher.safetensors", str(device))
        self.speech, noises = (Pool(folder / "speech", own) for own in (shares, NOISE_SHARES))
        self.make, self._rows = ExampleMaker(self.speech, noises, self.arrays["mel_filters"]), rows
        self._teacher = Teacher(
            self.arrays, torch.bfloat16 if device.type == "cuda" else torch.float32
        )

    def __call__(self) -> Batch:
        """Return a new batch."""
        heard, words, states, weights = self.rows_of(
            lambda examples: (examples.heard, *self._teacher(examples.clean), examples.weights)
        )
        return Batch(heard, Outputs(words, states), weights)

    def rows_of(self, wanted: Callable[[Examples], Sequence[Tensor]]) -> list[Tensor]:
        """Draw examples of both shapes, and join what is `wanted` of them into rows."""
        parts = []
        for shape in (WORDS, SENTENCES):
            joined = SENTENCES.frames // shape.frames
            tensors = wanted(self.make(joined * self._rows // 2, shape))
            parts.append([own.unflatten(0, (-1, joined)).flatten(1, 2) for own in tensors])
        return list(map(torch.cat, zip(*parts, strict=True)))


def losses(student: Student, batch: Batch) -> Tensor:
    """Return the mean cosine distance of the frames, and the mean divergence of the states."""
    with torch.autocast("cuda", torch.bfloat16, batch.heard.is_cuda, cache_enabled=False):
        outputs = student(batch.heard)
    words, states, weights = (
        own[:, : outputs.words.shape[1]] for own in (*batch.targets, batch.weights)
    )
    distances = 1 - (outputs.words * words).sum(2)
    given, wanted = (own.log_softmax(2, dtype=torch.float32) for own in (outputs.states, states))
    divergences = functional.kl_div(given, wanted, reduction="none", log_target=True).sum(2)
    return (torch.stack((distances, divergences)) * weights).sum((1, 2)) / weights.sum()


def optimisers_for(student: Student) -> list[torch.optim.Optimizer]:
    """Return Muon for the inner matrices, and AdamW for the rest."""
    named = dict(student.named_parameters())
    inner = {name for name in named if name.endswith("weight") and name != "states.weight"}
    matrices, others = ([p for n, p in named.items() if (n in inner) == side] for side in (1, 0))
    return [
        torch.optim.Muon(matrices, _RATE, _DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, _RATE, (0.9, 0.98), weight_decay=0.01, fused=True),
    ]


def update(optimisers: list[torch.optim.Optimizer], step: int, steps: int) -> None:
    """Follow the gradients, at a rate that rises, stays, and falls in a line to nothing."""
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = _RATE * min(step / _WARM_UP, 1, 1.2 * (1 - step / steps))
        optimiser.step()


def replayed[Output](work: Callable[[], Output]) -> Callable[[], Output]:
    """On a GPU, record the work as a CUDA graph, as its many kernels are slow to launch."""
    if torch.get_default_device().type != "cuda":
        return work
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        work()  # Libraries choose their kernels and plans in the first run.
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
        output = work()

    def replay() -> Output:
        graph.replay()
        return output

    return replay


def train(folder: Path, sizes: Architecture, steps: int, rows: int) -> Student:
    """Train the student, going on from the folder's checkpoint if there is one."""
    batches, checkpoint = Batches(folder, SPEECH_SHARES, rows), folder / "checkpoint.pt"
    torch.manual_seed(0)
    held_out = Batches(folder, {"held-out": 1}, rows)()
    student = Student(sizes, *(own.shape[2] for own in held_out.targets))
    optimisers, done = optimisers_for(student), 0
    parts = (student, *optimisers)
    if checkpoint.exists():
        done, states = torch.load(checkpoint, torch.get_default_device())
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    torch.manual_seed(1 + done)

    def backpropagate() -> Tensor:
        student.zero_grad()
        distance, divergence = both = losses(student, batches())
        (distance + _STATES_WEIGHT * divergence).backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 1)
        return both.detach()

    gradients = replayed(backpropagate)
    for step in range(done + 1, steps + 1):
        latest = gradients()
        update(optimisers, step, steps)
        if step % _STEPS_A_CHECKPOINT == 0 or step == steps:
            with torch.no_grad():
                both = (latest, losses(student, held_out))
            seen, unseen = (" ".join(f"{loss:.3f}" for loss in own) for own in both)
            print(f"{step} of {steps}: losses {seen}, held out {unseen}", flush=True)
            torch.save((step, [part.state_dict() for part in parts]), folder / "saving.pt")
            (folder / "saving.pt").replace(checkpoint)
    return student
