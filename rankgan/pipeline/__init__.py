"""The DVC pipeline: its stages, its files, and running it."""
