"""HTK's configuration files, and which of their settings are supported."""

import re
from collections.abc import Iterator, Sequence

from kanosa.htk import TOOLS
from kanosa.htk.errors import HtkError, check, note
from kanosa.htk.text import file_name, lines_of

SUPPORTED = """
    SOURCEFORMAT SOURCEKIND SOURCERATE BYTEORDER HEADERSIZE STEREOMODE NATURALREADORDER
    TARGETFORMAT TARGETKIND TARGETRATE NATURALWRITEORDER SAVECOMPRESSED SAVEWITHCRC SAVEASVQ VQTABLE
    WINDOWSIZE USEHAMMING PREEMCOEF ZMEANSOURCE DOUBLEFFT USEPOWER NUMCHANS LOFREQ HIFREQ WARPFREQ
    WARPLCUTOFF WARPUCUTOFF NUMCEPS CEPLIFTER LPCORDER COMPRESSFACT RAWENERGY ENORMALISE ESCALE
    SILFLOOR DELTAWINDOW ACCWINDOW THIRDWINDOW SIMPLEDIFFS NONUMESCAPES SAVEBINARY FORCECXTEXP
    ALLOWCXTEXP ALLOWXWRDEXP FORCEOUT DISCOUNT TREEMERGE UPDATEMEANS TRACE TRANSKIND ADAPTKIND
    USEBIAS BASECLASS SPLITTHRESH BLOCKSIZE MAPTAU MINEGS
""".split()  # noqa: SIM905

# They change no result: they concern memory, or live audio and regression trees, which are refused.
_HARMLESS = re.compile(
    r"(LINE|MIC|SPEAKER|PHONES)(IN|OUT)|AUDIOSIG|MEASURESIL|OUTSILWARN|SPEECHTHRESH|SILENERGY"
    r"|(SPC|SIL)(SEQ|GLCH)COUNT|SILMARGIN|PROTECTSTAKS|CHKHMMDEFS|ABORTONERR|MAXTRYOPEN|FACTORLM"
    r"|BINARYACC?FORMAT|MAXCLUSTITER|MINCLUSTSIZE|KEEPDISTINCT|REGTREE|KEEPXFORMDISTINCT"
    r"|RAWMITFORMAT|(START|END)WORD"
)
_ONLY_AS_DEFAULT = {
    **dict.fromkeys(("ADDDITHER", "TRANSALT", "TRANSLEV", "REFLEVEL", "TESTLEVEL"), "0"),
    **dict.fromkeys(("VARFLOORPERCENTILE", "MINVARFLOOR"), "0"),
    **dict.fromkeys(("V1COMPAT", "USESILDET", "STRIPTRIPHONES", "DISCRETELZERO"), "F"),
    "MLLRDIAGCOV": "F",
    "MAXXFORMITER": "10",
    **dict.fromkeys(
        ("FORCELEFTBI", "FORCERIGHTBI", "STRIPCONTEXT", "IGNORECASE", "NISTSCORE"), "F"
    ),
    **dict.fromkeys(("CFWORDBOUNDARY", "USELEAFSTATS", "APPLYVFLOOR", "EXTENDFILENAMES"), "T"),
    **dict.fromkeys(("SAVEGLOBOPTS", "ALLOWOTHERHMMS"), "T"),
    **dict.fromkeys(("SOURCELABEL", "TARGETLABEL"), "HTK"),
    "NSTREAMS": "1",
    "MINFORPROB": "10",
}
_UNSUPPORTED = re.compile(
    r"\w+FILTER|CMEAN\w+|VARSCALE\w+|MATTRANFN|NSAMPLES|LABELSQUOTE|HMMSETKIND|ORPHANMACFILE"
    r"|HSKIP(START|END)|ALIGN\w+|RECOUT\w+|SPEAKERMASK|PH(RASE|ONE)LABEL|UPDATEMODE|\w+MASK"
)
_SETTING = re.compile(r"""(?:(\w+)\s*:\s*)?(\w+)\s*=\s*("[^"]*"|'[^']*'|[^\s#]+)\s*(?:#.*)?""")
_INCLUDE = re.compile(r'#\s*include\s+"([^"]+)"')
_TRUTHS = {"T": True, "TRUE": True, "F": False, "FALSE": False}


class Config:
    """A tool's settings. Later ones win, and those addressed to another tool are passed over.

    A setting that would change results but is not supported is an error.
    """

    def __init__(self, tool: str, files: Sequence[str] = ()) -> None:
        self.settings: dict[str, tuple[str, str]] = {}
        others = {name.upper() for name in TOOLS if name != tool}
        for module, name, value, place in (each for file in files for each in _settings(file)):
            if module not in others and (name != "TRACE" or module in ("", tool.upper())):
                self.settings[name] = value, place
        for name, (value, place) in self.settings.items():
            usual = _ONLY_AS_DEFAULT.get(name)
            plain = re.sub(r"\.0*$|(?<=^[TF])(RUE|ALSE)$", "", value.upper())
            refused = plain != usual if usual else _UNSUPPORTED.fullmatch(name)
            check(not refused, 5019, f"{place}: {name} = {value} is not supported; remove it")
            if not (usual or name in SUPPORTED or _HARMLESS.fullmatch(name)):
                note(f"{place}: {name} is no setting of these tools, and has no effect")

    def get[Value: (bool, int, float, str)](self, name: str, default: Value) -> Value:
        """Return a setting, parsed as the type of `default`, or the default if it is not set."""
        if name not in self.settings:
            return default
        value, place = self.settings[name]
        try:
            if isinstance(default, bool):
                return _TRUTHS[value.upper()]
            return int(value, 0) if isinstance(default, int) else type(default)(value)
        except KeyError, ValueError:
            wanted = {bool: "T or F", int: "a whole number", float: "a number"}[type(default)]
            raise HtkError(5072, f"{place}: {name} must be {wanted}, not {value}") from None

    def set(self, name: str, value: str | None, place: str) -> None:
        """Override a setting, unless the value is None. `place` names its source in errors."""
        if value is not None:
            self.settings[name] = value, place


def _settings(file: str, depth: int = 0) -> Iterator[tuple[str, str, str, str]]:
    for place, line in lines_of(file, 5010):
        if included := _INCLUDE.match(line):
            check(depth < 15, 5050, f"{place}: files include each other without end")
            yield from _settings(file_name(included[1]), depth + 1)
        elif not line.startswith("#"):
            if not (found := _SETTING.fullmatch(line)):
                raise HtkError(5050, f"{place}: should read NAME = VALUE")
            yield (found[1] or "").upper(), found[2].upper(), found[3].strip("\"'"), place
