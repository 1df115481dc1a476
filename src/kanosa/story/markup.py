"""From a passage as Twine's story formats have it to what is shown and read aloud."""

import html
import re

_COMMENT = r"<!--.*?(?:-->|\Z)|/\*.*?\*/"
_ARGUMENTS = r"""(?:"[^"]*"|[^()"]|\((?:[^()]|\([^()]*\))*\))*+"""
_MACRO = rf"<<script>>.*?<</script>>|<<.{{1,1000}}?>>|\([a-z][\w-]*:{_ARGUMENTS}\)"
_CODE = re.compile(rf"(?i:<(script|style)\b.*?(?:</\1>|\Z))|{_MACRO}", re.DOTALL)
_BREAKS = re.compile(r"</?(?:p|br|div|center|h\d|li)\b[^<>]*>", re.IGNORECASE)
_LOOKS = re.compile(
    r"</?(?:b|i|u|em|strong|span|img|audio|video|source)\b[^<>]*>|''|\*\*|(?<!:)//|\[\[.*?\]\]",
    re.IGNORECASE,
)

COMMENT = re.compile(_COMMENT, re.DOTALL)


def has_code(text: str) -> bool:
    """Tell whether a passage has any script, style or macro outside its comments."""
    return bool(_CODE.search(COMMENT.sub("", text)))


def prose_of(text: str) -> str:
    """Return a passage's text without comments, scripts, macros, links and formatting."""
    plain, macros = _CODE.subn("", COMMENT.sub("", text))
    plain = _LOOKS.sub("", _BREAKS.sub("\n", plain))
    plain = re.sub(r"[][]", "", plain) if macros else plain  # What is left of their hooks.
    plain = html.unescape(plain)
    return re.sub(r"\n\s*\n\s*", "\n\n", plain).strip()
