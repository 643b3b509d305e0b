"""The page, the README and the tables."""
