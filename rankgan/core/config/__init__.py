"""Reading params.yaml: its blocks, their overrides, and the runs that it lists."""
