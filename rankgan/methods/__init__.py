"""One file a method: its settings, its score and its loss. `registry.py` lists them."""
