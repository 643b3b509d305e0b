"""The runs' scores, and the intervals of their differences."""
