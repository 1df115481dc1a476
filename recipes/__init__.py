"""Scripts that make the data which Kanosa bundles."""
