"""HTK's files and tools, as translations onto the core."""

TOOLS = (
    *("HCopy", "HList", "HParse", "HBuild", "HLStats", "HSGen", "HDMan", "HLEd"),
    *("HQuant", "HCompV", "HInit", "HRest", "HERest", "HHEd", "HVite", "HResults"),
)


def tool_named(name: str) -> str | None:
    """Return the tool that a name means, whatever its capitals and with or without .exe."""
    return next((tool for tool in TOOLS if tool.lower() == name.lower().removesuffix(".exe")), None)
