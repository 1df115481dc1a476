"""Grammars in HTK's notation and in JSGF, parsed to the same kind of tree."""

import codecs
import io
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import lark
from lark import Token, Tree

from kanosa.errors import KanosaError
from kanosa.files import read_text

Expression = Tree[Token]
"""Its kind is choice, option, sequence, optional, star, plus, tagged, word, quoted or reference."""

_SHARED = r"""
    choice: option ("|" option)*
    sequence: item+
    %ignore /\s+/
    %ignore /\/\*(?:[^*]|\*(?!\/))*\*\//
"""
_HTK = r"""
    start: rule* choice ";"?
    rule: DEFINED choice ";"
    option: sequence
    ?item: WORD -> word | NAME -> reference | "(" choice ")"
        | "[" choice "]" -> optional | "{" choice "}" -> star | "<" choice ">" -> plus
    DEFINED.2: NAME /\s*=/
    NAME: "$" WORD
    WORD: /(?:\\.|[^\s{}\[\]<>|=$();\\\/*])+/
"""
_JSGF = r"""
    start: HEADER? TITLE? (rule | IMPORT)*
    rule: PUBLIC? NAME "=" choice ";"
    option: WEIGHT? sequence
    ?item: WORD -> word | QUOTED -> quoted | NAME -> reference | "(" choice ")"
        | "[" choice "]" -> optional | item "*" -> star | item "+" -> plus | item TAG -> tagged
    HEADER: /#JSGF[^;\n]*;?/i
    TITLE: /grammar\s+[^\s;]+\s*;/i
    IMPORT: /import\s*<[^>]*>\s*;/i
    PUBLIC: "public"i
    NAME: /<[^<>\s]+>/
    WEIGHT: /\/\s*(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,2})?[fF]?\s*\//
    TAG: /\{(?:\\.|[^\\}])*\}/
    QUOTED: /"(?:\\.|[^\\"\n])*"/
    WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
    %ignore /\/\/[^\n]*/
"""
_LOOKS_LIKE_JSGF = re.compile(
    r"^[ \t]*(?:#JSGF|grammar\s+[^\s;]+\s*;|(?:public\s*)?<[^<>\s]+>\s*=)", re.I | re.M
)
_HTK_REMARK = re.compile(r"^[ \t]*#(?![ \t]*(?:[|;)]|$)).*", re.M)
_LOOKS_LIKE_PROSE = re.compile(r"#+[ \t]+\w")
# The parts of JSGF that tell whether a rule is open, with those that may hold such marks as text.
_JSGF_PIECE = re.compile(
    r"(?P<end>;|#JSGF[^;\n]*)|^[ \t]*(?P<hash>#)(?!JSGF)|(?P<comment>/\*(?s:.*?)\*/|//.*)"
    r'|"(?:\\.|[^\\"\n])*"|\{(?:\\.|[^\\}])*\}|[^\s;/"{]+',
    re.I | re.M,
)
_WESTERN = ("ascii", "iso8859-1", "cp1252")
_DECLARED_ENCODING = re.compile(rb"\s*#JSGF[ \t]+V[\d.]+[ \t]+([\w-]+)", re.I)
_CLOSERS = {
    "RPAR": ")",
    "RSQB": "]",
    "RBRACE": "}",
    "MORETHAN": ">",
    "EQUAL": "=",
    "SEMICOLON": ";",
}


class Rules(NamedTuple):
    """A parsed grammar."""

    bodies: dict[str, Expression]
    """Each rule's expression, by its name as a reference writes it: $digit or <digit>."""
    public: list[Expression]
    """The expressions that may be said."""
    names: set[str]
    """The names by which a JSGF grammar may refer to itself, as com.acme.lights and lights."""


class GrammarError(KanosaError):
    """A mistake in a grammar, whose message gives the line and column."""

    def __init__(self, line: int | None, column: int | None, cause: str) -> None:
        super().__init__(f"line {line}, column {column}: {cause}")


def read_grammar(path: Path) -> str:
    """Return a grammar's text, in the encoding that a JSGF header declares, or else UTF-8."""
    content = path.read_bytes() if path.is_file() else b""
    if not (declared := _DECLARED_ENCODING.match(content)):
        return read_text(path)
    name = declared[1].decode()
    try:
        encoding = codecs.lookup("iso2022_jp" if name.upper() == "JIS" else name).name
        # The specification's usual header gets copied into files that are then saved as UTF-8.
        with suppress(KanosaError):
            if encoding in _WESTERN:
                return read_text(path)
        if encoding == "utf-8":
            return read_text(path)
        return io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except LookupError, UnicodeError:
        raise KanosaError(
            f"{path}, line 1: cannot be read as {name}; save it as UTF-8, and say so in its header"
        ) from None


def parse_grammar(text: str) -> Rules:
    """Parse a grammar as JSGF if it looks like that, and otherwise as HTK's notation."""
    is_jsgf = bool(_LOOKS_LIKE_JSGF.search(text))
    text = _without_jsgf_remarks(text) if is_jsgf else _HTK_REMARK.sub("", text)
    try:
        tree = _parser(is_jsgf).parse(text)
    except lark.UnexpectedCharacters as error:
        sign = text[error.pos_in_stream or 0]
        cause = f"{sign} cannot stand here{_advice(sign, error.allowed)}"
        raise GrammarError(error.line, error.column, cause) from None
    except lark.UnexpectedToken as error:
        token, advice = error.token, _advice(error.token, error.accepts)
        if token.type == "$END":
            place = token.end_line or 1, token.end_column or 1
            raise GrammarError(*place, f"the grammar ends too soon{advice}") from None
        raise GrammarError(error.line, error.column, f"{token} cannot stand here{advice}") from None

    rules = Rules({}, [], set())
    for part in tree.children:
        if isinstance(part, Token):
            if part.type == "TITLE":
                name = part[len("grammar") : -1].strip()
                rules.names.update((name, name.rpartition(".")[2]))
            elif part.type == "IMPORT":
                raise GrammarError(
                    part.line, part.column, "imports are not read; copy the rules in"
                )
        elif part.data == "rule":
            _define(rules, part)
        else:
            rules.public.append(part)
    if not rules.public:
        raise KanosaError("no rule is public; write public before each one that may be said")
    return rules


def _without_jsgf_remarks(text: str) -> str:
    """Blank the lines that start with #, except within a rule, where # may start a word."""
    kept, start, at, is_open = [], 0, 0, False
    while piece := _JSGF_PIECE.search(text, at):
        at, place = piece.end(), piece.start("hash")
        if not piece["hash"]:
            is_open = is_open if piece["comment"] else not piece["end"]
        elif not is_open:
            kept.append(text[start:place])
            start = at = end if (end := text.find("\n", at)) >= 0 else len(text)
        elif _LOOKS_LIKE_PROSE.match(text, place):
            raise GrammarError(
                text.count("\n", 0, place) + 1,
                place - piece.start() + 1,
                'within a rule, # is ambiguous; start a comment with //, or write the word as "#"',
            )
    return "".join([*kept, text[start:]])


def _define(rules: Rules, rule: Expression) -> None:
    *public, token, body = rule.children
    assert isinstance(token, Token)
    assert isinstance(body, Tree)
    name = token.update(value=token.removesuffix("=").strip())
    if name in rules.bodies:
        raise GrammarError(token.line, token.column, f"{name} is defined twice; join them with |")
    rules.bodies[str(name)] = body
    if public:
        rules.public.append(Tree("reference", [name], rule.meta))


@cache
def _parser(is_jsgf: bool) -> lark.Lark:
    syntax = (_JSGF if is_jsgf else _HTK) + _SHARED
    return lark.Lark(syntax, parser="lalr", propagate_positions=True)


def _advice(found: str, expected: set[str] | None) -> str:
    if found.endswith("="):
        return "; is a ; missing after the rule before?"
    if closers := [sign for name, sign in _CLOSERS.items() if name in (expected or ())]:
        return f"; is a {closers[0]} missing before it?" if len(closers) == 1 else ""
    if "WORD" in (expected or ()):
        return "; a word, a name or an opening bracket should come next"
    return "; a rule should come next" if "NAME" in (expected or ()) else ""
