"""Print any row of the targets beside the peers that are installed."""

import compileall
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

import click

import kanosa
from benchmarks import (
    accuracy,
    boundaries,
    devices,
    encoders,
    everything,
    htk_tools,
    keywords,
    languages,
    large,
    limits,
    mistakes,
    rooms,
    scale,
    sentence_speed,
    sentences,
    speed,
    studio,
    teaching,
    teaching_speed,
    temporal,
    voices,
    warp_curves,
)
from benchmarks.data import DATA
from benchmarks.measure import Figure
from benchmarks.peers import PEERS, Installed
from kanosa.encoder_sizes import EncoderSize

ROWS: dict[str, Callable[[Installed], Iterator[Figure]]] = {
    "R1": mistakes.one_digit_changed,
    "R2": mistakes.opposites,
    "R3": mistakes.halves_of_a_phrase,
    "R4": mistakes.taught_wake_words,
    "R5": rooms.stray_sounds,
    "R6": mistakes.two_answers,
    "R7": rooms.coffee,
    "R8": mistakes.no_number,
    "calibration": rooms.calibration,
    "D3": devices.sizes,
    "D4": teaching_speed.one_word,
    "D5": devices.always_listening,
    "D6": devices.teaching,
    "L1": languages.unheard_languages,
    "L2": languages.malayalam_choices,
    "L3": languages.marathi_numbers,
    "L4": boundaries.phone_boundaries,
    "L5": languages.new_language,
    "story": languages.story_keywords,
    "A1": accuracy.official_gmm,
    "A2": accuracy.official_vq,
    "A3": accuracy.unheard_speakers,
    "A4": sentences.digit_strings,
    "A5": sentences.an4,
    "A6": voices.second_pass,
    "A7": teaching.one_voice_teaches_all,
    "A8": teaching.own_voice,
    "A9": teaching.twelve_teachers,
    "A10": teaching.unheard_speakers,
    "A11": teaching.commands,
    "A12": teaching.refusing_commands,
    "A13": teaching.refusing_half,
    "A14": teaching.in_babble,
    "takes": teaching.more_takes,
    "A15": voices.children,
    "adapt": voices.personal_models,
    "warps": warp_curves.curves,
    "warp-cost": warp_curves.cost,
    "temporal": temporal.starts,
    "hybrid": keywords.hybrids,
    "A16": keywords.typed_words,
    "A17": keywords.choices,
    "A18": keywords.wake_words,
    "A19": keywords.marathi_numbers,
    "typed-arabic": keywords.typed_arabic,
    "A20": accuracy.synthetic_words,
    "codebook": accuracy.codebook_sweep,
    "edges": sentences.word_edges,
    "triphones": sentences.triphones,
    "S1": speed.features,
    "S2": speed.training,
    "S3": speed.decoding,
    "S4": speed.general_hmm,
    "S5": speed.large_vocabulary,
    "S6": sentence_speed.reestimation,
    "S7": sentence_speed.decoding,
    "S8": sentence_speed.alignment,
    "S9": sentence_speed.training,
    "teaching": teaching_speed.whole_commands,
    "S11": keywords.spotting_speed,
    "S12": speed.threads,
    "htk-example": htk_tools.example,
    "htk-recipe": htk_tools.recipe,
    "htk-in-process": htk_tools.in_process,
    "htk-commands": htk_tools.commands,
    "htk-others": htk_tools.others,
    "studio": studio.waits,
    "startup": limits.startup,
    "device": limits.small_device,
    "vocabulary": large.vocabulary,
    "hour": large.hour,
    "tenfold": everything.tenfold,
    "fifty-hours": scale.fifty_hours,
    "fifty-hours-of-words": scale.fifty_hours_of_words,
    "traffic": scale.traffic,
}
GROUPS = {"D1": ("A7", "A10", "A11", "A12", "A14"), "D2": ("A16", "A17", "A18"), "S10": ("D4",)}
"""The targets that are measured by other rows."""


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice([*ROWS, *GROUPS], case_sensitive=False))
@click.option("--without", multiple=True, type=click.Choice(list(PEERS)), help="Leave out a peer.")
@click.option("--encoder", type=click.Choice(get_args(EncoderSize)), help="Default: Kanosa's.")
def main(rows: tuple[str, ...], without: tuple[str, ...], encoder: EncoderSize | None) -> None:
    """Measure the given rows, or all. The exit status is 1 if a target is missed."""
    if not (DATA / "corpora").is_dir():
        raise click.ClickException(
            f"no corpora in {DATA}; set KANOSA_DATA (see docs/benchmarks.md)"
        )
    encoders.size = encoder
    logging.disable(logging.WARNING)  # Notes on takes and pronunciations would bury the figures.
    compileall.compile_dir(Path(kanosa.__file__).parent, quiet=1)  # As pip does on installing.
    peers = {name: peer for name, peer in PEERS.items() if name not in without and peer.installed()}
    click.echo(f"Peers: {', '.join(peers) or 'none'}")
    missed = False
    for row in [each for name in rows for each in GROUPS.get(name, [name])] or ROWS:
        click.echo(f"\n{row}: {ROWS[row].__doc__}")
        for figure in ROWS[row](peers):
            click.echo(f"  {figure}")
            missed |= not figure.met
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
