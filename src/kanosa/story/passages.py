"""A node as the body of a Twine passage. All that Kanosa adds is HTML, which Twine keeps."""

import html
import re
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote, unquote

from kanosa.language.labels import normalised
from kanosa.story.story import MEDIA, Branch, Keyword, Node, listed

_NOTE = r"[ \t]*<!--\s*(say|takes)(?: +([\w-]+))?\s*:([^<>]*)-->"
_LINK = re.compile(rf"\[\[(?!\[)(.{{1,1000}}?)\]\]((?:{_NOTE})*)", re.IGNORECASE)
_MEDIUM = re.compile(
    r"""<(img|audio|video)\b[^<>]*?\bsrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s<>"']+))[^<>]*>(?:\s*</\1>)?""",
    re.IGNORECASE,
)
_TAGS = {
    "image": '<img src="{}">',
    "audio": '<audio src="{}" autoplay></audio>',
    "video": '<video src="{}" autoplay></video>',
}
_ELSEWHERE = re.compile(r"\w+://")


def node_from(name: str, body: str) -> Node:
    media: dict[str, str] = {}

    def taken(found: re.Match[str]) -> str:
        kind = found[1].lower().replace("img", "image")
        if kind in media:
            return found[0]
        media[kind] = unquote(html.unescape(found[2] or found[3] or found[4] or ""))
        return ""

    rest, lines, branches = _MEDIUM.sub(taken, body), [], []
    for line in rest.split("\n"):
        own = [_branch(found[1], found[2]) for found in _LINK.finditer(line)]
        branches += [branch for branch in own if not _ELSEWHERE.match(branch.target)]
        if not own or _LINK.sub("", line).strip(" \t*-•|"):  # A link within prose leaves its words.
            lines.append(_LINK.sub(lambda found: _branch(found[1], "").name, line))
    text = "\n".join(lines).replace("[&#91;", "[[").strip()
    image, audio, video = (media.get(kind) or None for kind in MEDIA)
    return Node(name, text, tuple(branches), image, audio, video, source=body)


def _branch(link: str, notes: str) -> Branch:
    """As Twine does: the rightmost ->, the leftmost <-, and then the last |."""
    link = link.partition("][")[0]
    if "->" in link:
        name, _, target = link.rpartition("->")
    elif "<-" in link:
        target, _, name = link.partition("<-")
    else:
        name, _, target = link.rpartition("|")
    keywords, takes = list[Keyword](), list[str]()
    for kind, language, entries in re.findall(_NOTE, notes, re.IGNORECASE):
        if kind.lower() == "say":
            keywords += [Keyword(text, language or None) for text in listed(html.unescape(entries))]
        else:
            takes += map(unquote, listed(entries))
    return Branch(
        html.unescape(name or target).strip(), normalised(target), tuple(keywords), tuple(takes)
    )


def body_of(node: Node) -> str:
    unplaced = replace(node, position=None, tags=(), size=None)
    if node.source and node_from(node.name, node.source) == unplaced:
        return node.source
    media = [_TAGS[kind].format(_quoted(path)) for kind in MEDIA if (path := getattr(node, kind))]
    parts = media, [node.text.replace("[[", "[&#91;")], list(map(_link, node.branches))
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _link(branch: Branch) -> str:
    label = "" if branch.name in ("", branch.target) else f"{_escaped(branch.name)}->"
    notes = [
        f" <!-- {f'say {code}' if code else 'say'}: {', '.join(_escaped(k.text) for k in own)} -->"
        for code, own in groupby(branch.keywords, lambda keyword: keyword.language)
    ]
    notes += [f" <!-- takes: {', '.join(map(_quoted, branch.takes))} -->"] * bool(branch.takes)
    return f"[[{label}{branch.target}]]{''.join(notes)}"


def _escaped(text: str) -> str:
    return re.sub(r"[][<>|&]", lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def _quoted(path: str) -> str:
    return re.sub(r"""[\s"'<>%&,;،、]""", lambda found: quote(found[0]), path)
