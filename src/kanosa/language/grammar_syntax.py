"""Grammars in HTK's notation and in JSGF, parsed to the same kind of tree."""

import re
from functools import cache
from typing import NamedTuple

import lark
from lark import Token, Tree

from kanosa.errors import KanosaError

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
    start: HEADER? _TITLE? (rule | IMPORT)*
    rule: PUBLIC? NAME "=" choice ";"
    option: WEIGHT? sequence
    ?item: WORD -> word | QUOTED -> quoted | NAME -> reference | "(" choice ")"
        | "[" choice "]" -> optional | item "*" -> star | item "+" -> plus | item TAG -> tagged
    HEADER: /#JSGF[^;\n]*;?/i
    _TITLE: /grammar\s+[^\s;]+\s*;/i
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
_REMARK = re.compile(r"^[ \t]*#(?![ \t]*(?:JSGF|[|;)]|$)).*", re.I | re.M)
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


class GrammarError(KanosaError):
    """A mistake in a grammar, whose message gives the line and column."""

    def __init__(self, line: int | None, column: int | None, cause: str) -> None:
        super().__init__(f"line {line}, column {column}: {cause}")


def parse_grammar(text: str) -> Rules:
    """Parse a grammar as JSGF if it looks like that, and otherwise as HTK's notation."""
    is_jsgf = bool(_LOOKS_LIKE_JSGF.search(text))
    text = _REMARK.sub("", text)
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

    rules = Rules({}, [])
    for part in tree.children:
        if isinstance(part, Token):
            if part.type == "IMPORT":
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
