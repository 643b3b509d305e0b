"""The networks that score a text, alone or against an image."""
