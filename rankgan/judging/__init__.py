"""The captions' independent judge: making it, and checking it against people's grades."""
