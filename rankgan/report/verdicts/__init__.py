"""What the scores mean. `rule` decides each claim, and `findings` gathers all for the pages."""
