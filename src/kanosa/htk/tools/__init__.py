"""One module a tool: its NUMBER for errors, its ARGUMENTS and OPTIONS, and `run`."""
