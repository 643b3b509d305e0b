"""The `vocabulary` stage: from a user's files to encoded splits."""
