"""Improve one model by Baum-Welch training."""

from kanosa.emissions import Accumulator
from kanosa.hmm import em
from kanosa.htk.command import Command, OptionTable
from kanosa.htk.model_reading import load_single
from kanosa.htk.single_model import ITERATING, SingleModelTrainer, save_single, update_of
from kanosa.htk.system import System
from kanosa.workers import Workers

NUMBER, ARGUMENTS = 2200, "hmm trainFiles..."
OPTIONS: OptionTable = {"t": ("", "keep segments that have fewer frames than states"), **ITERATING}


def run(command: Command) -> None:
    """Re-estimate a model on its segments until the likelihood settles, and write it."""
    models, model = load_single(command)
    trainer, workers = (
        SingleModelTrainer(command, models, model, rejecting=not command.has("t")),
        Workers(),
    )

    def gather(system: System) -> Accumulator:
        graph = trainer.graph(system)
        batches = [em.Batch(graph, part) for part in trainer.sequences.batches(em.BATCH_FRAMES)]
        return em.accumulate(system.parameters, batches, workers)

    trainer.iterate(gather, update_of(command), updates_last=True)
    save_single(command, models, model)
