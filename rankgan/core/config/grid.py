"""A variant's `grid`: one run for each combination of its values."""

import itertools
import json
import math
import re
from functools import reduce
from typing import Any

from rankgan.core.config.overrides import leaves, merge, nested
from rankgan.core.errors import UserError
from rankgan.core.files import digest

MAX_RUNS = 100
_MAX_NAME = 160  # it goes into file names, with the experiment's and a seed


def combinations(name: str, variant: dict[str, Any], where: str) -> dict[str, dict[str, Any]]:
    """Each run's name, and the settings that the grid gives it."""
    grid, fixed = variant["grid"], leaves(variant)
    if not isinstance(grid, dict) or not (lists := leaves(grid)):
        raise UserError(f"{where}: needs settings and their values, such as {{gamma: [1, 8]}}")
    for key, values in lists.items():
        if key in ("seed", "seeds", "method"):
            raise UserError(f"{where}.{key}: list seeds and methods under `run`, not in a grid")
        if key == "adversarial":
            raise UserError(f"{where}.{key}: name one of its settings, such as adversarial.lr")
        if key in fixed:
            raise UserError(f"{where}.{key}: the variant also sets it outside the grid; keep one")
        if not isinstance(values, list) or not values:
            raise UserError(f"{where}.{key}: must be a list of values (got {values!r:.60})")
    if (count := math.prod(map(len, lists.values()))) > MAX_RUNS:
        raise UserError(f"{where}: {count:,} combinations are over the limit of {MAX_RUNS}")
    for key, values in lists.items():
        parts = [name_part(key, value).lower() for value in values]
        if twice := [v for v, part in zip(values, parts, strict=True) if parts.count(part) > 1]:
            raise UserError(f"{where}.{key}: {twice[0]!r:.60} is there twice")
    runs = {}
    for values in itertools.product(*lists.values()):
        point = dict(zip(lists, values, strict=True))
        run = "_".join([name, *(name_part(key, point[key]) for key in sorted(point))])
        run = run if len(run) <= _MAX_NAME else f"{name}_{digest(run)[:12]}"
        runs[run] = reduce(merge, itertools.starmap(nested, point.items()))
    return runs


def name_part(key: str, value: Any) -> str:
    """`adversarial_lr-0p01`. DVC knows a run's values only by its name, so each has its own."""
    text = as_written(value)
    if isinstance(value, float):
        text = text.replace(".", "p").replace("+", "")
    if not re.fullmatch(r"[\w-]{1,24}", text, re.ASCII):
        text = digest(text)[:8]
    return re.sub(r"\W", "_", key) + f"-{text}"


def as_written(value: Any) -> str:
    """As YAML would have it, with 8 and 8.0 alike."""
    return value if isinstance(value, str) else json.dumps(value, default=str).removesuffix(".0")
