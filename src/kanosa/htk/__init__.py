"""HTK's files and tools, as translations onto the core."""

TOOLS = (
    *("HCopy", "HList", "HParse", "HBuild", "HLStats", "HSGen", "HDMan", "HLEd"),
    *("HQuant", "HCompV", "HInit", "HRest", "HERest", "HHEd", "HVite", "HResults"),
)
