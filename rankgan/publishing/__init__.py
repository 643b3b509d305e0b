"""Keeping a finished experiment for good, in reports/published."""
