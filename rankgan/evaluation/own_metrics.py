"""Calling a project's own metrics, so that a fault in one is named as its own."""

import inspect
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.core.jobs.own_code import files_used, import_file, raised_in
from rankgan.core.kinds import KINDS
from rankgan.evaluation.text_parts import BLOCKS
from rankgan.metrics.own import SECTION, OwnMetric, own_metrics

References = Sequence[Sequence[str]]


class _Function(NamedTuple):
    name: str
    module: Path
    score: Any
    takes_references: bool

    def __call__(self, texts: Sequence[str], references: References) -> float:
        where = f"{SECTION}.{self.name}"
        copies = [list(texts), [list(group) for group in references]]  # it may change them
        try:
            value = self.score(*copies[: 1 + self.takes_references])
        except Exception as error:  # it is the user's code, and can raise anything
            raise UserError(f"{where}: {raised_in(self.module, error)}") from None
        with suppress(TypeError, ValueError, RuntimeError):
            if not isinstance(value, str | bytes):
                return float(value)
        raise UserError(
            f"{where}: `score` in {self.module} must return one number (got {value!r:.60})"
        )


class OwnScores(NamedTuple):
    values: dict[str, float | None]
    reasons: dict[str, str]  # why a value is null
    parts: dict[str, list[float]]


class OwnMetrics(NamedTuple):
    functions: tuple[_Function, ...] = ()

    def __call__(
        self, texts: Sequence[str], references: References = (), parts: bool = False
    ) -> OwnScores:
        """`parts` also scores the texts in blocks, whose variance gives one seed its interval."""
        found, blocks = OwnScores({}, {}, {}), min(BLOCKS, len(texts))
        for function in self.functions:
            name, value = function.name, function(texts, references)
            found.values[name] = value if math.isfinite(value) else None
            if not math.isfinite(value):
                found.reasons[name] = f"`score` gave {value}"
            elif parts:
                with suppress(UserError):  # a block may be too small for it
                    each = [
                        function(texts[n::blocks], references[n::blocks]) for n in range(blocks)
                    ]
                    if all(map(math.isfinite, each)):
                        found.parts[name] = [part - fmean(each) + value for part in each]
        return found

    @property
    def signatures(self) -> dict[str, str]:
        return {function.name: f"own|{function.module.name}" for function in self.functions}


def open_own_metrics(job: Job) -> OwnMetrics:
    """Their files are imported now, so that a mistake there shows before anything trains."""
    functions = []
    job.blocks(SECTION)
    for name in own_metrics(job.params, job.experiment):
        settings = job.settings(OwnMetric, section := f"{SECTION}.{name}")
        job.uses_code(files_used(path := settings.module))
        if not callable(score := getattr(import_file(path), "score", None)):
            raise UserError(f"{section}: {path} must define score(sentences)")
        takes_references = KINDS[job.kind].has_references and _takes(score, 2)
        if not takes_references and not _takes(score, 1):
            raise UserError(
                f"{section}: {path} must define score(sentences), or for captions "
                f"score(captions, references); {job.experiment} is of kind {job.kind}"
            )
        functions.append(_Function(name, path, score, takes_references))
    return OwnMetrics(tuple(functions))


def watch_own_metrics(job: Job) -> None:
    """Not before the stage runs, since a stage of the user's may make these files."""
    for name, settings in own_metrics(job.params, job.experiment).items():
        for path in settings.deps:
            if not path.exists():
                raise UserError(f"{SECTION}.{name}.deps: {path}: no such file or folder")
            job.watch(path)


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True
