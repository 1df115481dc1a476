"""A node as the body of a Twine passage. All that Kanosa adds is HTML, which Twine keeps."""

import html
import re
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote, unquote

from kanosa.language.labels import normalised
from kanosa.story.markup import COMMENT
from kanosa.story.story import MEDIA, Branch, Keyword, Node, listed

_NOTE = r"[\s.,!?]*<!--\s*(say|takes)(?: +([\w-]+))?\s*:([^<>]*)-->"
# A comment is matched too, so that any link in it is passed over.
_LINK = re.compile(
    rf"\[\[(?!\[)([^\n]{{1,1000}}?)\]\]((?:{_NOTE})*)|{COMMENT.pattern}", re.IGNORECASE | re.DOTALL
)
_MEDIUM = re.compile(
    r"<(img|audio|video)\b(?:[^<>]*>\s*<source\b)??[^<>]*?\bsrc\s*=\s*"
    r"""(?:"([^"]*)"|'([^']*)'|([^\s<>"']+))[^<>]*>(?:\s*</\1>)?|\[img\[([^][|]+)\]\]""",
    re.IGNORECASE,
)
_TAGS = {
    "image": '<img src="{}">',
    "audio": '<audio src="{}" autoplay></audio>',
    "video": '<video src="{}" autoplay></video>',
}
_ELSEWHERE = re.compile(r"\w+://")


def node_from(name: str, body: str) -> Node:
    """Parse a passage's body into its text, branches and media."""
    media: dict[str, str] = {}

    def taken(found: re.Match[str]) -> str:
        kind = (found[1] or "img").lower().replace("img", "image")
        if kind in media:
            return found[0]
        media[kind] = unquote(html.unescape(next(filter(None, found.groups()[1:]), "")))
        return ""

    def worded(found: re.Match[str]) -> str:
        if not (branch := _branch_in(found)):
            return found[0]
        branches.append(branch)
        return f"\0{branch.name}\1"

    branches: list[Branch] = []
    lines = _LINK.sub(worded, _MEDIUM.sub(taken, body)).split("\n")
    # A link within prose leaves its words there.
    kept = (
        line for line in lines if "\0" not in line or re.sub("\0.*?\1", "", line).strip(" \t*-•|.")
    )
    text = re.sub("[\0\1]", "", "\n".join(kept)).replace("[&#91;", "[[").strip()
    image, audio, video = (media.get(kind) or None for kind in MEDIA)
    return Node(name, text, tuple(branches), image, audio, video, source=body)


def _branch_in(found: re.Match[str]) -> Branch | None:
    """Parse a link as Twine does: by the rightmost ->, the leftmost <-, or else the last |."""
    link, notes = (found[1] or "").partition("][")[0], found[2]
    if "->" in link:
        name, _, target = link.rpartition("->")
    elif "<-" in link:
        target, _, name = link.partition("<-")
    else:
        name, _, target = link.rpartition("|")
    if not found[1] or _ELSEWHERE.match(target):
        return None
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
    """Return a node as a passage's body, keeping as much of its source as is still true.

    Links are changed where they stand, lest they be parted from their macros and setters.
    """
    unplaced = replace(node, position=None, tags=(), size=None)
    old, waiting = node_from(node.name, node.source), list(node.branches)

    def changed(found: re.Match[str]) -> str:
        if not (branch := _branch_in(found)):
            return found[0]
        is_removed = len(old.branches) > len(node.branches) and branch not in node.branches
        if is_removed or not waiting:
            return ""
        _, mark, setter = found[1].partition("][")
        return found[0] if (new := waiting.pop(0)) == branch else _link(new, mark + setter)

    media = [_TAGS[kind].format(_quoted(path)) for kind in MEDIA if (path := getattr(node, kind))]
    if node.source and node.text == old.text:
        body = "\n".join([_LINK.sub(changed, node.source), *map(_link, waiting)]).rstrip()
        if any(getattr(node, kind) != getattr(old, kind) for kind in MEDIA):
            body = "\n".join([*media, _MEDIUM.sub("", body).strip()])
        if replace(node_from(node.name, body), text=node.text) == unplaced:
            return body
    setters = {
        own.target: "".join(found[1].partition("][")[1:])
        for found in _LINK.finditer(node.source)
        if (own := _branch_in(found))
    }
    text = _LINK.sub(
        lambda found: f"[&#91;{found[0][2:]}" if _branch_in(found) else found[0], node.text
    )
    parts = (
        media,
        [text],
        [_link(branch, setters.get(branch.target, "")) for branch in node.branches],
    )
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _link(branch: Branch, setter: str = "") -> str:
    label = "" if branch.name in ("", branch.target) else f"{_escaped(branch.name)}->"
    notes = [
        f" <!-- {f'say {code}' if code else 'say'}: {', '.join(_escaped(k.text) for k in own)} -->"
        for code, own in groupby(branch.keywords, lambda keyword: keyword.language)
    ]
    notes += [f" <!-- takes: {', '.join(map(_quoted, branch.takes))} -->"] * bool(branch.takes)
    return f"[[{label}{branch.target}{setter}]]{''.join(notes)}"


def _escaped(text: str) -> str:
    return re.sub(r"[][<>|&]", lambda found: f"&#{ord(found[0])};", " ".join(text.split()))


def _quoted(path: str) -> str:
    return re.sub(r"""[\s"'<>%&,;،、]""", lambda found: quote(found[0]), path)
