"""The params of a new project on a user's own data."""

import textwrap
from pathlib import Path
from typing import Any

from rankgan.core.config.params import PARAMS_FILE, UNLISTED_METHODS
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.settings import BUILT_IN_GENERATORS
from rankgan.methods.registry import METHODS
from rankgan.pipeline.files.yaml_text import dumped, laid_out
from rankgan.pipeline.sections import CLASSES
from rankgan.project.defaults import shared_sections

_ABOUT_EXPERIMENTS = """\
# ---- An experiment's block may override any setting above, under the same keys. ----
# Leave the empty blocks: DVC watches only keys that are written, and so sees what you add to them.
"""
_ABOUT_UNLISTED = """\
# Settings for the methods that this project has not listed, sized for its data.
# When you list one, rankgan moves its block to params.yaml.
"""


def default_methods(kind: Kind, sized: dict[str, Any]) -> tuple[str, ...]:
    """A pretrained captioner's adversaries take longer than all else, and run only on request."""
    if sized["pretrain"]["generator"]["network"] in BUILT_IN_GENERATORS:
        return KINDS[kind].default_methods
    if KINDS[kind].has_images:
        return ("untrained",) if sized["pretrain"]["generator"]["adapter_rank"] else ()
    has_rounds = sized["methods"]["rankgan_self"]["adversarial"]["rounds"]
    return ("rankgan_self", "rankgan_self_shuffled") if has_rounds else ("rankgan_self",)


def params_files(
    kind: Kind, name: str, data: dict[str, Any], sized: dict[str, Any]
) -> dict[Path, str]:
    """Each setting stands once, at the top level, where `-S adversarial.rounds=5` reaches it."""
    listed = default_methods(kind, sized)
    known = [method.name for method in METHODS.values() if kind in method.kinds]
    about = f"What the pipeline runs, besides MLE. The methods are: {', '.join(known)}"
    run = {kind: {"experiments": [name], "methods": listed, "seeds": [0]}}
    unused = ["cluster", *(f"methods.{method}" for method in known if method not in listed)]
    unused += [f"data.{key}" for key in (*data, "added")]  # these are the experiment's
    parts = [
        textwrap.fill(about, 100, initial_indent="# ", subsequent_indent="# "),
        dumped(laid_out({"run": run}, {})),
        "# ---- Settings, sized for this data. ----\n",
        shared_sections(kind, sized, unused),
        _ABOUT_EXPERIMENTS,
        dumped(laid_out({"experiments": {name: {"kind": kind, "data": data}}}, {})),
    ]
    unlisted = shared_sections(kind, sized, [*CLASSES, *(f"methods.{m}" for m in listed)])
    return {PARAMS_FILE: "\n".join(parts), UNLISTED_METHODS: _ABOUT_UNLISTED + unlisted}
