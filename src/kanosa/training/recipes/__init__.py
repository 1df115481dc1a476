"""The recipes. Each is a frozen configuration, whose fields give their reasons, and its stages."""
