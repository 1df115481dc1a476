"""Turn a grammar into a word network."""

from collections.abc import Sequence

from kanosa.errors import KanosaError
from kanosa.htk.command import Command, OptionTable
from kanosa.htk.errors import HtkError
from kanosa.htk.networks import with_words_on_nodes, write_network
from kanosa.htk.text import read_text
from kanosa.language.grammar import grammar_network

NUMBER, ARGUMENTS = 3100, "grammar network"
OPTIONS: OptionTable = {"l": ("", "make all that may follow a word equally likely")}


class _VerbatimReader:
    def grouped(self, typed: Sequence[str]) -> list[str]:
        return [word.partition("%")[0] or word for word in typed]

    def is_pause(self, word: str, in_grammar: bool) -> bool:
        return False


def run(command: Command) -> None:
    """Expand the grammar, and write its network in the standard lattice format."""
    source, target = command.argument("a grammar"), command.argument("the network to write")
    command.finish()
    text = read_text(source, 3110)
    try:
        network = grammar_network(text, _VerbatimReader(), empty_loops=True)
    except KanosaError as error:
        raise HtkError(
            3130 if "is not defined" in str(error) else 3150, f"{source}: {error}"
        ) from None
    write_network(target, with_words_on_nodes(network), command, weighted=command.has("l"))
