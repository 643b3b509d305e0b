"""The pipeline, described once: each stage's command, settings, inputs and outputs.

vocabulary - [features] -+- pretrain - METHOD - evaluate - [compare] - report
oracle ------------------+  [encoder]                        [for captions only]
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from rankgan.core.kinds import KINDS
from rankgan.core.layout import DEMOS, PIPELINE_FILE, RESERVED, Layout
from rankgan.core.params import Params, check_name
from rankgan.core.runs import HUMAN, RunSettings, baselines, list_key
from rankgan.core.sources import LAYERS, PACKAGE, STAGES, stage_sources
from rankgan.methods.own import files_used
from rankgan.methods.registry import Methods
from rankgan.metrics.own import SECTION, own_metrics

# Stands for the code in a project that has none of ours.
PIN_FILE = Path("rankgan-version.txt")
MARKER = ".params-checked"
SEED, METHOD = "${item.seed}", "${item.method}"
# The rest of `runtime` decides nothing that is computed.
_RUNTIME = tuple(
    f"runtime.{key}" for key in ("device", "processes", "threads", "precision", "deterministic")
)
_COMMAND = re.compile(rf"rankgan ({'|'.join(LAYERS)}|pipeline)(?: (\w[\w-]*))?(?: (\S+))?(?: .*)?")


@dataclass(frozen=True)
class Stage:
    """An entry of dvc.yaml. With a `matrix`, it stands for one run of each combination."""

    cmd: str
    keys: Sequence[str]  # of params, as `Params` names them
    deps: Sequence[str]
    outs: Sequence[str]
    flags: dict[str, bool] = field(default_factory=dict)  # of every output
    matrix: dict[str, Sequence[str | int]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return name_of(self.cmd)

    def instances(self) -> Iterator[tuple[str, Self]]:
        """Each run, under the name that DVC gives it."""
        for values in itertools.product(*self.matrix.values()):
            item = dict(zip(self.matrix, map(str, values), strict=True))

            def filled(text: str, item: dict[str, str] = item) -> str:
                return re.sub(r"\$\{item\.(\w+)\}", lambda found: item[found[1]], text)

            name = "@".join(filter(None, [self.name, "-".join(item.values())]))
            paths = {"deps": [*map(filled, self.deps)], "outs": [*map(filled, self.outs)]}
            yield name, replace(self, cmd=filled(self.cmd), matrix={}, **paths)  # type: ignore[arg-type]


def parts_of(cmd: object) -> tuple[str, str, str]:
    """A command's stage, experiment and first argument; empty if it runs no stage of ours."""
    found = _COMMAND.fullmatch(cmd) if isinstance(cmd, str) else None
    return (found[1], found[2] or "", found[3] or "") if found else ("", "", "")


def name_of(cmd: object) -> str:
    """The name of our stage with this command. A stage under any other name is the user's."""
    stage, experiment, first = parts_of(cmd)
    stage = first if stage == "adversarial" else stage
    stage = "baselines" if (stage, first) == ("evaluate", HUMAN) else stage
    return "_".join(filter(None, [experiment, stage]))


def uses_device(cmd: object) -> bool:
    return parts_of(cmd)[0] not in ("", "pipeline", "demo", "vocabulary", "report")


def in_checkout() -> bool:
    return Path("rankgan/core/sources.py").exists()


def is_demo(params: Params, experiment: str) -> bool:
    return experiment in DEMOS and params.has("demo")


def marker(file: Path) -> Path:
    """The constant output through which a pipeline's first stages wait for its check."""
    return file.with_name(MARKER)


def check_stage(params: Params, file: Path, experiments: Sequence[str]) -> Stage:
    """It reads all that decides the shape of `file`, and so runs after any edit."""
    files = {params.path}
    for experiment in experiments:
        methods = Methods(params, experiment)
        files.add(params.place(f"experiments.{experiment}")[0])
        files |= {f for name in methods.own for f in methods.sources(name) if not _is_ours(f)}
        files |= {f for f in _metric_sources(params, experiment) if not _is_ours(f)}
    cmd = f"rankgan pipeline {'' if file == PIPELINE_FILE else f'{file.parent.name} '}--check"
    flags = {"cache": False, "persist": True}
    return Stage(cmd, [], _posix(sorted(files)), _posix([marker(file)]), flags)


def demo_stage() -> Stage:
    outs = [Layout(demo).raw / name for demo, names in DEMOS.items() for name in names]
    # They persist, since a user may have put pictures of her own among them.
    return Stage("rankgan demo", ["demo"], _code("demo"), _posix(outs), {"persist": True})


def experiment_stages(
    params: Params,
    experiment: str,
    runs: RunSettings,
    file: Path = PIPELINE_FILE,
    by_seed: bool = False,
) -> list[Stage]:
    """`by_seed` is for folders that also hold seeds which are not listed."""
    check_name(experiment, taken=RESERVED)
    kind, paths, methods = params.kind(experiment), Layout(experiment), Methods(params, experiment)
    needed = KINDS[kind].stages
    stages: list[Stage] = []

    def add(
        command: str,
        sections: Iterable[str],
        deps: Iterable[Path],
        outs: Iterable[Path],
        sources: Iterable[Path] = (),
    ) -> None:
        stage, _, arguments = command.partition(" ")
        cmd = f"rankgan {stage} {experiment} {arguments}".strip()
        keys = [key for s in sections for key in (s, f"experiments.{experiment}.{s}")]
        lists = {"method": runs.trained, "seed": runs.seeds}
        matrix = {name: values for name, values in lists.items() if f"${{item.{name}}}" in cmd}
        inputs = [*_posix(deps), *_code(stage, sources)]
        stages.append(Stage(cmd, [*filter(params.has, keys)], inputs, _posix(outs), {}, matrix))  # type: ignore[arg-type]

    # DVC does not look inside a link to a folder, unless that is a dependency itself.
    raw = [paths.raw, *sorted(p for p in paths.raw.glob("*") if p.is_symlink() and p.is_dir())]
    data, encoder = [paths.prepared], []
    if "oracle" in needed:
        raw = raw if params.merged(experiment, "oracle").get("weights") else []
        add("oracle", ["oracle", *_RUNTIME], [marker(file), *raw], data)
    else:
        origin = ["pretrain.start_from", "pretrain.generator.network"]
        add("vocabulary", ["data", "vocabulary", *origin], [marker(file), *raw], data)
    if "features" in needed:
        listing = paths.prepared / "images.json"
        add("features", ["features", *_RUNTIME], [*raw, listing], [paths.features])
        data = [*data, paths.features]
    if "encoder" in needed:
        encoder = [paths.encoder]
        add("encoder", ["encoder", *_RUNTIME], [*raw, *data], encoder)

    pretrained = [paths.model(name, SEED) for name in KINDS[kind].pretrained]
    add(f"pretrain --seed {SEED}", ["pretrain", *_RUNTIME], data, pretrained)
    for run in runs.trained:
        used = [name := methods.name_of(run), *methods.followed(name, kind)]
        varied = _variant_keys(params, experiment, run)
        add(
            f"adversarial {run} --seed {SEED}",
            ["adversarial", *(f"methods.{m}" for m in used), *varied, *_RUNTIME],
            [*data, *pretrained, *methods[name].deps],
            [paths.model(run, SEED)],
            sorted({source for method in used for source in methods.sources(method)}),
        )

    scoring, shared = [KINDS[kind].evaluation, *_RUNTIME], [*data, *encoder]
    own = own_metrics(params, experiment)
    measured, opened = [SECTION] if own else [], [path for m in own.values() for path in m.deps]
    for names in (baselines(kind), *([(METHOD,)] if runs.trained else [])):
        models = [paths.model(name, SEED) for name in names if name != HUMAN]
        scores = [paths.scores(name, SEED) for name in names]
        add(
            f"evaluate {' '.join(names)} --seed {SEED}",
            [*scoring, *measured],
            [*shared, *models, *dict.fromkeys(opened)],
            scores,
            _metric_sources(params, experiment),
        )

    gathered = [
        (row, seed) for row in runs.rows(kind) for seed in (runs.seeds if by_seed else [""])
    ]
    scores = [paths.scores(*run) for run in gathered]
    first = len(stages)
    if "compare" in needed and runs.trained:
        models = [paths.model(*run) for run in gathered if run[0] != HUMAN]
        add("compare", ["compare", *scoring], [*shared, *models, *scores], [paths.comparison])
        scores.append(paths.comparison)
    if KINDS[kind].has_pictures:  # for the gallery
        scores += [paths.prepared, *raw]
    add("report", ["report", *measured], scores, paths.tracked_report(kind))
    stages[-1] = replace(stages[-1], flags={"cache": False})
    lists = (list_key(params, experiment, name) for name in ("methods", "variants", "seeds"))
    listed = [*filter(None, lists)]
    return stages[:first] + [replace(s, keys=[*s.keys, *listed]) for s in stages[first:]]


def _variant_keys(params: Params, experiment: str, run: str) -> list[str]:
    """Not a grid's lists, or a new value would make its other runs stale."""
    name = params.grid_of(experiment, run)
    if name == run:
        return [f"variants.{run}"]
    return [f"variants.{name}.{key}" for key in params.variant(experiment, run)[0].values]


def _metric_sources(params: Params, experiment: str) -> list[Path]:
    return sorted(
        {f for m in own_metrics(params, experiment).values() for f in files_used(m.module)}
    )


def _code(stage: str, more: Iterable[Path] = ()) -> list[str]:
    """A user's own files; and ours in a checkout, or else the pin of their version."""
    sources = dict.fromkeys([*more, *stage_sources(stage)])
    own = _posix(source for source in sources if not _is_ours(source))
    if not in_checkout():
        return [*own, PIN_FILE.name]
    stage_file = f"stages/{stage}.py"
    inside = (s.relative_to(PACKAGE) for s in sources if _is_ours(s) and s.parent != STAGES)
    return [*own, stage_file, *_posix("rankgan" / source for source in inside)]


def _is_ours(source: Path) -> bool:
    return source.is_relative_to(PACKAGE) or source.is_relative_to(STAGES)


def _posix(paths: Iterable[Path]) -> list[str]:
    return [path.as_posix() for path in paths]
