"""The Python API, which the commands call too. `rankgan/__init__.py` lists what is public."""

import os

PathLike = str | os.PathLike[str]
