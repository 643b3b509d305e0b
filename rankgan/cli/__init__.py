"""The commands that are not pipeline stages, and what all commands share."""
