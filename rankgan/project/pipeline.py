"""The one source of dvc.yaml, for the repository and for projects made by `rankgan init`."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from ruamel.yaml import YAML

from rankgan.core.files import atomic, write_text
from rankgan.core.layout import Layout
from rankgan.core.params import Kind
from rankgan.core.runs import PRETRAINED, baselines
from rankgan.core.runtime import RuntimeSettings
from rankgan.core.sources import PACKAGE, closure
from rankgan.preparation.scenes import DEMOS
from rankgan.rewards.registry import load_method, method_files

STAMP = "package-version.txt"
PLOT_TEMPLATE = Path("reports/curves.vl.json")
_HEADER = """\
# Written by `rankgan pipeline`; do not edit. `run` in params.yaml chooses what runs.
"""
_AXES = ("experiment", "method", "variant", "seed")
_EXPERIMENT, _METHOD, _VARIANT, _SEED = (f"${{item.{axis}}}" for axis in _AXES)
_RUNTIME = [f"runtime.{key}" for key in RuntimeSettings().model_dump()]


@dataclass
class _Stage:
    """A matrix of stages. Its axes are the `${item...}` names in its arguments."""

    command: str
    arguments: str
    sections: list[str]  # each is tracked as a default and as the experiment's override
    deps: list[Path]
    outs: list[Path]
    keys: list[str] = field(default_factory=_RUNTIME.copy)
    name: str = ""


def _stages(kind: Kind) -> Iterator[_Stage]:
    paths, captions = Layout(_EXPERIMENT), kind == "captions"
    data = [paths.prepared, paths.features] if captions else [paths.prepared]
    judged = [*data, paths.encoder] if captions else data
    pretrained = [paths.model(method, _SEED) for method in PRETRAINED[kind]]
    all_scores = paths.scores("", "")
    seed, own = f"--seed {_SEED}", f"experiments.{_EXPERIMENT}"
    listed = [f"run.{kind}.{axis}" for axis in ("methods", "variants", "seeds")]
    judging = [*_RUNTIME, f"evaluate.{'captions' if captions else 'text'}", f"{own}.evaluate"]

    if kind == "oracle":
        yield _Stage("oracle", "", ["oracle"], [paths.raw], [paths.prepared], name="oracle")
    else:
        yield _Stage("vocabulary", "", ["data", "vocabulary"], [paths.raw], [paths.prepared], [])
    if captions:
        images = [paths.raw, paths.prepared / "images.json"]
        yield _Stage("features", "", ["features"], images, [paths.features], name="features")
    yield _Stage("pretrain", seed, ["pretrain"], data, pretrained)
    if captions:
        yield _Stage("encoder", "", ["encoder"], data, [paths.encoder], name="encoder")
    yield _Stage(
        "evaluate",
        f"{' '.join(baselines(kind))} {seed}",
        [],
        [*judged, *pretrained],
        [paths.scores(method, _SEED) for method in baselines(kind)],
        judging,
        f"evaluate_baselines_{kind}",
    )
    # DVC cannot look up a variant's method, so a variant tracks every method.
    for run, suffix, methods, keys in (
        (_METHOD, kind, f"methods.{_METHOD}", _RUNTIME),
        (_VARIANT, f"variant_{kind}", "methods", [*_RUNTIME, f"{own}.variants.{_VARIANT}"]),
    ):
        arguments, trained = f"{run} {seed}", paths.model(run, _SEED)
        sections, deps = ["adversarial", methods], [*data, *pretrained]
        yield _Stage(
            "adversarial", arguments, sections, deps, [trained], keys, f"adversarial_{suffix}"
        )
        deps, scores = [*judged, trained], [paths.scores(run, _SEED)]
        yield _Stage("evaluate", arguments, [], deps, scores, judging, f"evaluate_{suffix}")
    if captions:
        deps, keys = [*judged, paths.model("", ""), all_scores], [*_RUNTIME, *listed]
        yield _Stage(
            "compare", "", ["compare", "evaluate"], deps, [paths.comparison], keys, "compare"
        )
    pictures = [paths.comparison, paths.prepared, paths.raw] if captions else []
    yield _Stage("report", "", ["report"], [all_scores, *pictures], [paths.report], listed)


def _code(command: str, kind: Kind | None = None, arguments: str = "") -> list[str]:
    """The files that a stage imports.

    A folder stands for its files when two thirds are used: DVC parses and rewrites all of
    dvc.lock after each stage, and dependencies are most of that file.
    """
    files = set(closure([PACKAGE.parent / "stages" / f"{command}.py"]))
    more = []
    if command == "adversarial" and _VARIANT in arguments:
        files |= set(closure(method_files().values()))
    elif command == "adversarial":
        # DVC can name a method's own file, but not what that file imports.
        for name, file in method_files().items():
            if kind in load_method(name).KINDS:
                files |= set(closure([file])) - {file}
        more = [f"rankgan/rewards/{_METHOD}.py"]
    for folder in {file.parent for file in files} - {PACKAGE}:
        used = {file for file in files if file.parent == folder}
        if 3 * len(used) >= 2 * len(list(folder.glob("*.py"))):
            files = (files - used) | {folder}
    return sorted(file.relative_to(PACKAGE.parent).as_posix() for file in files) + more


def pipeline(checkout: bool, demos: bool) -> dict[str, Any]:
    """In a checkout, stages depend on source files; elsewhere, on the installed version."""
    program = "python -m stages." if checkout else "rankgan "
    stages: dict[str, Any] = {}
    if not checkout:
        stages["version"] = {
            "cmd": f"rankgan version --output {STAMP}",
            "outs": [{STAMP: {"cache": False}}],
            "always_changed": True,
        }
    if demos:
        stages["demo"] = {
            "cmd": f"{program}demo",
            "params": ["demo"],
            "deps": _code("demo") if checkout else [STAMP],
            "outs": [Layout(name).raw.as_posix() for name in DEMOS],
        }
    for kind in get_args(Kind):
        for stage in _stages(kind):
            arguments = f"{_EXPERIMENT} {stage.arguments}".strip()
            axes = [axis for axis in _AXES if f"item.{axis}" in arguments]
            overrides = [f"experiments.{_EXPERIMENT}.{section}" for section in stage.sections]
            code = _code(stage.command, kind, arguments) if checkout else [STAMP]
            body: dict[str, Any] = {
                "matrix": {axis: f"${{run.{kind}.{axis}s}}" for axis in axes},
                "cmd": f"{program}{stage.command} {arguments}",
                "params": [*stage.keys, *stage.sections, *overrides],
                "deps": [path.as_posix() for path in stage.deps] + code,
                "outs": [path.as_posix() for path in stage.outs],
            }
            if stage.command == "report":  # small, and kept in git
                paths = Layout(_EXPERIMENT)
                outs = (*stage.outs, paths.metrics, paths.curves)
                body["outs"] = [{path.as_posix(): {"cache": False}} for path in outs]
            stages[stage.name or f"{stage.command}_{kind}"] = body
    curves = {"template": PLOT_TEMPLATE.as_posix(), "x": "step", "y": "value"}
    return {"stages": stages, "metrics": ["reports/metrics"], "plots": [{"reports/curves": curves}]}


def render(checkout: bool, demos: bool) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.default_flow_style, yaml.width = False, 200
    yaml.dump(pipeline(checkout, demos), text)
    return _HEADER + text.getvalue()


def write_pipeline(root: Path, checkout: bool, demos: bool) -> None:
    template = Path(__file__).with_name(PLOT_TEMPLATE.name).read_text(encoding="utf-8")
    for path, text in ((Path("dvc.yaml"), render(checkout, demos)), (PLOT_TEMPLATE, template)):
        with atomic(root / path) as partial:
            write_text(partial, text)
