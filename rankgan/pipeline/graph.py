"""The pipeline, described once: each stage's settings, inputs and outputs.

vocabulary - [features] -+- pretrain - METHOD - evaluate - [compare] - report
oracle ------------------+  [encoder]                        [for captions only]
"""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rankgan.core.config.params import Params, check_name
from rankgan.core.config.runs import HUMAN, RunSettings, baselines, is_compared
from rankgan.core.jobs.local_models import local_models
from rankgan.core.jobs.own_code import files_used
from rankgan.core.jobs.sources import package_name, stage_sources
from rankgan.core.kinds import KINDS
from rankgan.core.layout import DEMOS, PIPELINE_FILE, RESERVED, Layout
from rankgan.methods.registry import METHODS, Method, Methods
from rankgan.metrics.own import SECTION, OwnMetric, own_metrics
from rankgan.pipeline.stage import CHECK, EACH_METHOD, EACH_SEED, Stage, StageId
from rankgan.report.outputs import cached_files

# Stands for the code in a project that has none of ours.
PIN_FILE = Path("rankgan-version.txt")
MARKER = ".params-checked"
# The rest of `runtime` decides nothing that is computed.
_RUNTIME = tuple(
    f"runtime.{key}" for key in ("device", "processes", "threads", "precision", "deterministic")
)
_START = ("pretrain.start_from", "pretrain.generator.network")  # they may bring a vocabulary
SINGLE_KEYS = (*_RUNTIME, *_START)  # every other section is a block
DESCRIPTIONS = {
    CHECK: "Check params.yaml, and keep this file in step with it.",
    "demo": "Generate the demos' raw data.",
    "oracle": "Draw the splits from the oracle, an LSTM that stands for real text.",
    "vocabulary": "Split the raw data, build the vocabulary and encode the splits.",
    "features": "Extract the images' features to HDF5.",
    "encoder": "Train the encoders that measure diversity and recall.",
    "pretrain": "Train by maximum likelihood. For text, mle is the last epoch, mle_best the best.",
    "adversarial": "Train on from MLE.",
    "baselines": "Score human text and the MLE generator on the held-out splits.",
    "evaluate": "Score each method's generator on the held-out splits.",
    "compare": "Measure diversity and recall in the CAL paper's protocol.",
    "report": "Write the verdict and scores for git, and the page, tables and figures for DVC.",
}
_IN_GIT = {"cache": False}


def experiment_stages(
    params: Params,
    experiment: str,
    runs: RunSettings,
    file: Path = PIPELINE_FILE,
    unlisted: Collection[Path] = (),
) -> list[Stage]:
    """`unlisted` are the outputs of runs that params.yaml no longer lists."""
    check_name(experiment, taken=RESERVED)
    graph = _Graph(params, experiment, runs, marker(file), unlisted)
    builders = {
        "oracle": graph.oracle,
        "vocabulary": graph.vocabulary,
        "features": graph.features,
        "encoder": graph.encoder,
        "pretrain": graph.pretrain,
        "adversarial": graph.adversarial,
        "evaluate": graph.evaluate,
        "compare": graph.compare,
        "report": graph.report,
    }
    return [stage for name in graph.kind.stages for stage in builders[name]()]


class _Graph:
    """One experiment's stages. Each method below gives the entries of the stage of its name."""

    def __init__(
        self,
        params: Params,
        experiment: str,
        runs: RunSettings,
        checked: Path,
        unlisted: Collection[Path],
    ) -> None:
        self.params, self.experiment, self.runs = params, experiment, runs
        self.checked, self.unlisted = checked, unlisted
        self.kind_name = params.kind(experiment)
        self.kind, self.paths = KINDS[self.kind_name], Layout(experiment)
        self.methods, paths = Methods(params, experiment), self.paths
        self.raw = [paths.raw, *_linked_folders(paths.raw)]
        self.data = [paths.prepared, paths.features] if self.has("features") else [paths.prepared]
        self.judges = [paths.encoder] if self.has("encoder") else []
        self.pretrained = [paths.model(name, EACH_SEED) for name in self.kind.pretrained]

    def has(self, stage: str) -> bool:
        return stage in self.kind.stages and (
            stage != "compare" or is_compared(self.kind_name, self.runs.trained)
        )

    def oracle(self) -> Iterable[Stage]:
        raw = self.raw if self.params.merged(self.experiment, "oracle").get("weights") else []
        yield self._stage("oracle", ["oracle"], [self.checked, *raw], [self.paths.prepared])

    def vocabulary(self) -> Iterable[Stage]:
        sections, deps = ["data", "vocabulary", *_START], [self.checked, *self.raw]
        yield self._stage("vocabulary", sections, deps, [self.paths.prepared])

    def features(self) -> Iterable[Stage]:
        deps = [*self.raw, self.paths.prepared / "images.json"]
        yield self._stage("features", ["features"], deps, [self.paths.features])

    def encoder(self) -> Iterable[Stage]:
        yield self._stage("encoder", ["encoder"], [*self.raw, *self.data], self.judges)

    def pretrain(self) -> Iterable[Stage]:
        yield self._stage("pretrain", ["pretrain"], self.data, self.pretrained, seeded=True)

    def adversarial(self) -> Iterable[Stage]:
        for run in self.runs.trained:
            name = self.methods.name_of(run)
            used = [name, *self.methods.followed(name, self.kind_name)]
            sections = ["adversarial", *(f"methods.{method}" for method in used)]
            if run in self.methods.variants:
                sections.append(f"variants.{self.params.grid_of(self.experiment, run)}")
            sources = sorted({file for method in used for file in self.methods.sources(method)})
            point = self.params.variant(self.experiment, run)[1].values
            deps = [*self.data, *self.pretrained, *self.methods[name].deps, *local_models(point)]
            outs = [self.paths.model(run, EACH_SEED)]
            stage = self._stage("adversarial", sections, [*deps, *sources], outs, (run,), True)
            yield replace(self._choosing(stage), desc=_description(self.methods[name]))

    def evaluate(self) -> Iterable[Stage]:
        own = own_metrics(self.params, self.experiment).values()
        own_files = [*(path for metric in own for path in metric.deps), *_metric_sources(own)]
        groups = [baselines(self.kind_name), *([(EACH_METHOD,)] if self.runs.trained else [])]
        for names in groups:
            models = [self.paths.model(name, EACH_SEED) for name in names if name != HUMAN]
            deps = [*self.data, *self.judges, *models, *own_files]
            if self.kind.has_prompts and HUMAN not in names:  # it may reuse what MLE wrote
                deps.append(self.paths.scores("mle", EACH_SEED))
            outs = [self.paths.scores(name, EACH_SEED) for name in names]
            sections = [self.kind.evaluation, SECTION]
            yield self._stage("evaluate", sections, deps, outs, names, seeded=True)

    def compare(self) -> Iterable[Stage]:
        if self.has("compare"):
            deps = [*self.data, *self.judges, *self._gathered(models=True), *self._gathered()]
            sections = ["compare", self.kind.evaluation]
            yield self._listing(self._stage("compare", sections, deps, [self.paths.comparison]))

    def report(self) -> Iterable[Stage]:
        paths, deps = self.paths, self._gathered()
        deps += [paths.comparison] if self.has("compare") else []
        deps += [paths.prepared, *self.raw] if self.kind.has_images else []  # for the gallery
        stage = self._listing(self._stage("report", ["report", SECTION], deps, []))
        outs = dict.fromkeys(paths.tracked_report(self.kind_name), _IN_GIT)
        outs[paths.about] = _IN_GIT | {"persist": True}  # it lists the files to replace
        cached = cached_files(self.params, self.experiment, self.runs)
        yield replace(stage, outs=outs | {paths.report / name: {} for name in cached})

    def _stage(
        self,
        stage: str,
        sections: Sequence[str],
        deps: Iterable[Path],
        outs: Iterable[Path],
        methods: tuple[str, ...] = (),
        seeded: bool = False,
    ) -> Stage:
        which = StageId(stage, self.experiment, methods, EACH_SEED if seeded else "")
        blocks = (name for name in sections if name not in SINGLE_KEYS)
        settings = {name: self.params.merged(self.experiment, name) for name in blocks}
        files = [*dict.fromkeys([*deps, *local_models(settings)])]
        sections = [*sections, *(_RUNTIME if which.uses_device else ())]
        matrix: dict[str, Sequence[str | int]] = {}
        if EACH_METHOD in methods:
            matrix["method"] = self.runs.trained
        if seeded:
            matrix["seed"] = self.runs.seeds
        return Stage(
            id=which,
            desc=DESCRIPTIONS["baselines" if HUMAN in methods else stage],
            sections=sections,
            keys=self._keys(sections),
            deps=[file for file in files if not package_name(file)],
            code=_code(stage, filter(package_name, files)),
            outs={out: {} for out in outs},
            matrix=matrix,
        )

    def _keys(self, sections: Sequence[str]) -> list[str]:
        """Each section, and every block that could override it, even one that is empty now.

        DVC watches only the keys that it is given, so it would miss a block that came later.
        """
        shared = [section for section in sections if not section.startswith("variants.")]
        blocks = (s.partition(".")[0] if s in SINGLE_KEYS else s for s in sections)
        keys = (self.params.overrides(self.experiment, block) for block in dict.fromkeys(blocks))
        own = (key for overrides in keys for key in overrides)
        # An empty variant would be a run with no method, in an experiment that this one extends.
        own = (key for key in own if ".variants." not in key or self.params.has(key))
        parents = filter(self.params.has, self.params.overrides(self.experiment, "extends"))
        return [*shared, *parents, *own]

    def _choosing(self, stage: Stage) -> Stage:
        """For a stage that reads `report.objective`, and that one metric's settings and files."""
        params, experiment = self.params, self.experiment
        name = params.merged(experiment, "report").get("objective")
        sections, files = ["report.objective"] if name else [], []
        if own := own_metrics(params, experiment).get(str(name)):
            sections.append(f"{SECTION}.{name}")
            files = [*own.deps, *_metric_sources([own])]
        elif name == "lm_nll" or params.merged(experiment, "data").get("label_column"):
            sections.append(judge := f"{self.kind.evaluation}.judge")
            files = local_models({"judge": params.merged(experiment, judge)})
        # Only those that are written: an empty block would be a metric with no file.
        keys = (key for s in sections for key in (s, *params.overrides(experiment, s)))
        deps = [*dict.fromkeys([*stage.deps, *files])]
        return replace(stage, keys=[*stage.keys, *filter(params.has, keys)], deps=deps)

    def _listing(self, stage: Stage) -> Stage:
        """For a stage that reads which runs there are."""
        shared = [f"run.{self.kind_name}.{name}" for name in ("methods", "variants", "seeds")]
        own = [self.params.overrides(self.experiment, name) for name in ("run", "variants")]
        keys = [*filter(self.params.has, shared), *own[0], *own[1]]
        return replace(stage, keys=[*stage.keys, *keys])

    def _gathered(self, models: bool = False) -> list[Path]:
        """Every listed run's scores or models, by the fewest folders that hold no other run's."""
        place = self.paths.model if models else self.paths.scores
        rows = [row for row in self.runs.rows(self.kind_name) if not (models and row == HUMAN)]

        def widest(run: Path) -> Path:
            folders = (run.parent.parent, run.parent)
            clean = (f for f in folders if not any(f in other.parents for other in self.unlisted))
            return next(clean, run)

        return [*dict.fromkeys(widest(place(r, seed)) for r in rows for seed in self.runs.seeds)]


def check_stage(params: Params, file: Path, experiments: Sequence[str]) -> Stage:
    """It reads all that decides the shape of `file`, and so runs after any edit."""
    files = {params.path}
    for experiment in experiments:
        methods = Methods(params, experiment)
        files.update(params.place(f"experiments.{e}")[0] for e in params.lineage(experiment))
        files.update(file for name in methods.own for file in methods.sources(name))
        files.update(_metric_sources(own_metrics(params, experiment).values()))
    which = StageId(CHECK, "" if file == PIPELINE_FILE else file.parent.name)
    deps = sorted(file for file in files if not package_name(file))
    outs = {marker(file): _IN_GIT | {"persist": True}}
    return Stage(which, DESCRIPTIONS[CHECK], [], [], deps, [], outs)


def demo_stage() -> Stage:
    # They persist, since a user may have put images of her own among them.
    outs = {Layout(demo).raw / name: {"persist": True} for demo in DEMOS for name in DEMOS[demo]}
    return Stage(StageId("demo"), DESCRIPTIONS["demo"], ["demo"], ["demo"], [], _code("demo"), outs)


def is_our_description(text: object) -> bool:
    return text in (*DESCRIPTIONS.values(), *map(_description, METHODS.values()))


def _description(method: Method) -> str:
    general = DESCRIPTIONS["adversarial"]
    return f"{general} {method.meaning.replace(':', ',')}." if method.meaning else general


def in_checkout() -> bool:
    return Path("rankgan/core/jobs/sources.py").exists()


def is_demo(params: Params, experiment: str) -> bool:
    return experiment in DEMOS and params.has("demo")


def marker(file: Path) -> Path:
    """The constant output through which a pipeline's first stages wait for its check."""
    return file.with_name(MARKER)


def _linked_folders(folder: Path) -> list[Path]:
    """At any depth. DVC does not look inside one, unless that is a dependency itself."""
    found, seen = [], {folder.resolve()}
    for parent, names, _ in os.walk(folder, followlinks=True):
        for path in [Path(parent, name) for name in sorted(names)]:
            if path.resolve() in seen:  # a link that leads back
                names.remove(path.name)
            elif path.is_symlink():
                found.append(path)
            seen.add(path.resolve())
    return sorted(found)


def _metric_sources(metrics: Iterable[OwnMetric]) -> list[Path]:
    return sorted({file for metric in metrics for file in files_used(metric.module)})


def _code(stage: str, methods: Iterable[Path] = ()) -> list[Path]:
    """Our files in a checkout, or else the pin of their version."""
    if not in_checkout():
        return [PIN_FILE]
    own, *shared = stage_sources(stage)
    return [*dict.fromkeys(Path(package_name(file)) for file in (own, *methods, *shared))]
