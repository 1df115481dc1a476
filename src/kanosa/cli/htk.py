"""`kanosa htk`, which runs HTK's tools and converts its models."""

import os
from pathlib import Path

import click

import kanosa
from kanosa.cli import options
from kanosa.cli.terminal import counted, note
from kanosa.errors import require
from kanosa.files import write_atomically
from kanosa.htk import TOOLS, tool_named
from kanosa.outputs import HTK_MACROS, MODEL, require_replaceable
from kanosa.process import without_cycle_collection


class _Tool(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args  # They are HTK's, and not for click to read.
        return args

    def invoke(self, ctx: click.Context) -> None:
        from kanosa.htk.running import run_tool

        with without_cycle_collection():
            status = run_tool(str(self.name), ctx.args)
        ctx.exit(status)


class _ToolGroup(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _Tool(tool) if (tool := tool_named(cmd_name)) else super().get_command(ctx, cmd_name)


@click.group(
    cls=_ToolGroup, epilog=f"Or one of HTK's tools, with its own arguments: {' '.join(TOOLS)}"
)
def htk() -> None:
    """Run HTK's tools, and convert its models."""


@htk.command()
@click.argument("folder", type=options.PATH, metavar="DIR")
def link(folder: Path) -> None:
    """Put programs named HCopy, HVite and so on in DIR."""
    from kanosa.htk.launchers import link as write_launchers

    write_launchers(folder)
    is_on_path = folder.resolve() in (Path(each).resolve() for each in os.get_exec_path())
    note(f"Wrote {len(TOOLS)} tools to {folder}." + " Put it first on PATH." * (not is_on_path))


@htk.command()
@options.output("FILE")
@click.option("--kind", default="MFCC_0_D_A", show_default=True, help="The parameter kind.")
@click.option(
    "--size", type=click.IntRange(1, 10_000), default=39, show_default=True, help="Values a frame."
)
@click.option(
    "--states", type=click.IntRange(1, 1000), default=3, show_default=True, help="States that emit."
)
@click.option(
    "--gaussians",
    type=click.IntRange(1, 1000),
    default=1,
    show_default=True,
    help="Gaussians a state.",
)
def proto(output: Path, kind: str, size: int, states: int, gaussians: int) -> None:
    """Write a left-to-right prototype, for HCompV or HInit."""
    from kanosa.htk.kinds import ParameterKind
    from kanosa.htk.prototypes import prototype

    require_replaceable(output, HTK_MACROS)
    write_atomically(
        output, prototype(output.name, ParameterKind.named(kind), size, states, gaussians)
    )


@htk.command()
@click.argument("prototype")
@click.argument("names", metavar="LIST")
@options.output("FILE")
def clone(prototype: str, names: str, output: Path) -> None:
    """Copy a prototype for each name of a list, into one macro file.

    It takes in the file vFloors if that lies beside the prototype. If the list has sil and sp,
    then sp gets sil's middle state, and can be skipped.
    """
    from kanosa.htk.dictionaries import read_list
    from kanosa.htk.prototypes import clones

    floors = [str(path) for path in [Path(prototype).with_name("vFloors")] if path.exists()]
    require(listed := read_list(names, 7010), f"{names}: lists no models")
    require_replaceable(output, HTK_MACROS, [prototype, names, *floors])
    write_atomically(output, clones(prototype, listed.values(), floors))


@htk.command("import")
@click.argument("dictionary")
@click.argument("names", metavar="HMMLIST")
@click.option(
    "-H", "macro_files", multiple=True, metavar="FILE", help="A macro file; give -H for each."
)
@click.option("-d", "folder", metavar="DIR", help="Where models that have files of their own lie.")
@click.option(
    "-C", "configs", multiple=True, metavar="FILE", help="HCopy's configuration, and then HVite's."
)
@click.option(
    "--rate", type=click.IntRange(1), metavar="HZ", help="Of the audio that it was trained on."
)
@options.output("MODEL")
def import_(
    dictionary: str,
    names: str,
    macro_files: tuple[str, ...],
    folder: str | None,
    configs: tuple[str, ...],
    rate: int | None,
    output: Path,
) -> None:
    """Make a Kanosa model of an HTK system."""
    from kanosa.htk.config import Config
    from kanosa.htk.dictionaries import read_dictionary
    from kanosa.htk.importing import imported
    from kanosa.htk.model_reading import ModelReader

    require_replaceable(output, MODEL)
    models = ModelReader(list(macro_files)).listed(names, folder)
    model = kanosa.Recognizer(
        imported(models, read_dictionary(dictionary), Config("HVite", configs), rate)
    )
    model.save(output)
    note(f"Wrote {output}: {counted(len(model.words), 'word')}, at {model.rate} Hz.")


@htk.command()
@options.model
@options.inputs
@options.output("DIR")
def export(model: Path, inputs: tuple[Path, ...], output: Path) -> None:
    """Write a model's files for HVite, and the features of any INPUTs."""
    from kanosa.corpus import read_inputs
    from kanosa.decoding.alignment_files import distinct_names
    from kanosa.htk import exporting

    loaded = kanosa.load(model).model
    recordings = [each for path in inputs for each in read_inputs(path)]
    exporting.export(loaded, output)
    if recordings:
        exporting.export_features(loaded, recordings, distinct_names(recordings), output)
    note(f"Wrote {output}. There, run: {exporting.COMMAND}")
