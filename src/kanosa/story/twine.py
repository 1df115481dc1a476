"""Twee 3, and stories that Twine has published as web pages."""

import json
import logging
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from html.parser import HTMLParser
from typing import Any, NamedTuple

from kanosa.errors import KanosaError, require
from kanosa.language.labels import normalised
from kanosa.story.passages import body_of, node_from
from kanosa.story.story import MOST_BRANCHES, MOST_NODES, Node, Story, new_ifid

SETTINGS = "Kanosa"
RESERVED = ("StoryTitle", "StoryData", SETTINGS)

_HEADER = re.compile(r"::((?:\\.|[^\\[{])*)(?:\[((?:\\.|[^\\\]])*)\])?\s*(\{.*)?")
_CODE_TAGS = {"script", "stylesheet", "startup", "header", "footer", "init", "widget"}
_CODE_NAMES = re.compile(
    r"Story(Init|Caption|Menu|Banner|Subtitle|Author|Interface)|Passage(Header|Footer|Ready|Done)"
)
_log = logging.getLogger(__name__)


class _Passage(NamedTuple):
    name: str
    tags: Sequence[str]
    about: dict[str, Any]
    body: str
    place: str


def read_twee(text: str, title: str) -> Story:
    """Parse a story in Twee 3. `title` is for one that gives none."""
    passages, lines = [], text.split("\n")
    starts = [number for number, line in enumerate(lines) if line.startswith("::")]
    require(starts, "holds no passages; start each with a line such as :: Start")
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        header, place = _HEADER.fullmatch(lines[start].rstrip()), f"line {start + 1}"
        if not (header and header[1].strip()):
            raise KanosaError(
                f"{place}: is no header; write :: Name [tags], with \\ before [ or {{ in the name"
            )
        name, tags = (re.sub(r"\\(.)", r"\1", part or "") for part in header.groups()[:2])
        body = "\n".join(re.sub(r"^\\(\\*::)", r"\1", line) for line in lines[start + 1 : stop])
        about = _object(header[3] or "{}", place)
        passages.append(_Passage(normalised(name), tags.split(), about, body.rstrip(), place))
    return _story(passages, title)


def _object(text: str, place: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(text), dict):
            return found
    _log.warning("%s: its JSON is damaged, and is passed over.", place.capitalize())
    return {}


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.data: dict[str, str] | None = None
        self.passages: list[tuple[dict[str, str], list[str]]] = []
        self._inside = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        own = {name: value or "" for name, value in attrs}
        if tag == "tw-storydata":
            require(self.data is None, "is an archive of several stories; export one as Twee")
            self.data = own
        if kind := {"twine-user-script": "script", "twine-user-stylesheet": "stylesheet"}.get(
            own.get("id", "")
        ):
            own = {"name": f"Story{kind.title()}", "tags": kind}
        if kind or tag == "tw-passagedata":
            self.passages.append((own, []))
            self._inside = True

    def handle_endtag(self, tag: str) -> None:
        self._inside = False

    def handle_data(self, data: str) -> None:
        if self._inside:
            self.passages[-1][1].append(data)


def read_page(text: str, title: str) -> Story:
    """Parse a web page that Twine has published. `title` is for a story that gives none."""
    page = _Page()
    with suppress(AssertionError):  # How the parser refuses some declarations.
        page.feed(text)
    require(page.data is not None, "holds no Twine story; in Twine, choose Build, Export as Twee")
    data = page.data or {}
    passages = [
        _Passage(
            normalised(own.get("name", "")),
            own.get("tags", "").split(),
            own,
            "".join(parts).rstrip(),
            "a passage",
        )
        for own, parts in page.passages
        if parts or "pid" in own
    ]
    about = {key: data[key] for key in ("ifid", "format", "format-version") if data.get(key)}
    starts = (p.name for p in passages if p.about.get("pid") == data.get("startnode", ""))
    about["start"] = next(starts, "")
    return _story(
        [*passages, _Passage("StoryData", (), {}, json.dumps(about), "")], data.get("name") or title
    )


def _story(passages: Sequence[_Passage], title: str) -> Story:
    require(len(passages) <= MOST_NODES, f"passes the limit of {MOST_NODES:,} passages")
    named: dict[str, _Passage] = {}
    for passage in passages:
        first = named.setdefault(passage.name, passage)
        require(
            first is passage,
            f"{passage.place}: {passage.name} is also the name at {first.place}; rename one",
        )
    special = {name: named.pop(name) for name in RESERVED if name in named}
    data = _object(own.body, own.place) if (own := special.get("StoryData")) else {}
    rows = (
        line.partition(":")
        for line in (special[SETTINGS].body if SETTINGS in special else "").split("\n")
    )
    settings = {key.strip().lower(): value.strip() for key, _, value in rows if value.strip()}
    code = [_placed(Node(p.name, p.body), p) for p in named.values() if _is_code(p)]
    nodes = [_placed(node_from(p.name, p.body), p) for p in named.values() if not _is_code(p)]
    require(
        nodes, "holds no passages but its title and data; add one, under a line such as :: Start"
    )
    for node in nodes:
        require(
            len(node.branches) <= MOST_BRANCHES,
            f"{node.name}: passes the limit of {MOST_BRANCHES} links",
        )
    start = str(data.pop("start", None) or ("Start" if "Start" in named else nodes[0].name))
    title = normalised(special["StoryTitle"].body if "StoryTitle" in special else "") or title
    ifid, language = str(data.pop("ifid", None) or new_ifid()), settings.pop("language", "en")
    return Story(
        title, tuple(nodes), normalised(start), language, ifid, settings, data, tuple(code)
    )


def _is_code(passage: _Passage) -> bool:
    return bool(_CODE_TAGS & set(passage.tags) or _CODE_NAMES.fullmatch(passage.name))


def _placed(node: Node, passage: _Passage) -> Node:
    position, size = None, passage.about.get("size")
    with suppress(ValueError):
        x, y = map(float, str(passage.about.get("position")).split(","))
        position = (x, y) if math.isfinite(x + y) else None
    return replace(node, position=position, tags=tuple(passage.tags), size=size and str(size))


def as_twee(story: Story) -> str:
    """Return a story as the text of a Twee 3 file, which Twine can import."""
    data = {"ifid": story.ifid, **story.twine, "start": story.start}
    settings = {"language": story.language, **story.settings}
    passages = [
        (Node("StoryTitle"), story.title),
        (Node("StoryData"), json.dumps(data, indent=2, ensure_ascii=False)),
        (Node(SETTINGS), "\n".join(f"{key}: {value}" for key, value in settings.items())),
        *((node, body_of(node)) for node in story.nodes),
        *((node, node.text) for node in story.code),
    ]
    return "\n".join(f"{_header(node)}\n{_guarded(body)}\n\n" for node, body in passages)


def _header(node: Node) -> str:
    def escaped(words: Iterable[str]) -> str:
        return re.sub(r"[][{}\\]", r"\\\g<0>", " ".join(words))

    about = {"position": node.position and "{:g},{:g}".format(*node.position), "size": node.size}
    shown = {key: value for key, value in about.items() if value}
    parts = (
        "::",
        escaped([node.name]),
        node.tags and f"[{escaped(node.tags)}]",
        shown and json.dumps(shown, separators=(",", ":")),
    )
    return " ".join(str(part) for part in parts if part)


def _guarded(body: str) -> str:
    return re.sub(r"(?m)^(\\*::)", r"\\\1", body)
