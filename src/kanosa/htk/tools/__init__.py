"""One module for each tool, with its NUMBER for errors, its ARGUMENTS and OPTIONS, and `run`.

A module's docstring is printed as part of the tool's usage.
"""
