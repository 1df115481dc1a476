"""Improve one model by Baum-Welch training."""

from kanosa.emissions import Accumulator
from kanosa.hmm import em
from kanosa.htk.command import Command, Options
from kanosa.htk.model_reading import load_single
from kanosa.htk.single_model import ITERATING, Trainee, save_single, update_of
from kanosa.htk.system import System
from kanosa.workers import Workers

NUMBER, ARGUMENTS = 2200, "hmm trainFiles..."
OPTIONS: Options = {"t": ("", "keep segments that have fewer frames than states"), **ITERATING}


def run(command: Command) -> None:
    models, model = load_single(command)
    trainee, workers = Trainee(command, models, model, rejecting=not command.has("t")), Workers()

    def gather(system: System) -> Accumulator:
        graph = trainee.graph(system)
        batches = [em.Batch(graph, part) for part in trainee.sequences.batches(em.BATCH_FRAMES)]
        return em.accumulate(system.parameters, batches, workers)

    trainee.iterate(gather, update_of(command), updates_last=True)
    save_single(command, models, model)
