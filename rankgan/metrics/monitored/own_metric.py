"""One metric of the user's: its settings, and calling it so that a fault is named as its own."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

from pydantic import Field

from rankgan.core.errors import UserError
from rankgan.core.jobs.job import Job
from rankgan.core.jobs.own_call import OwnCall
from rankgan.core.jobs.own_code import files_used, import_file, raised_in
from rankgan.core.kinds import KINDS
from rankgan.core.settings import Settings

SECTION = "evaluate.metrics"


class OwnMetric(Settings):
    module: Path
    better: Literal["higher", "lower", "neither"] = "neither"
    deps: list[Path] = Field([], description="the files and folders that it opens")

    def watch_deps(self, job: Job, name: str) -> None:
        """Not before the stage runs, since a stage of the user's may make these files."""
        for path in self.deps:
            if not path.exists():
                raise UserError(f"{SECTION}.{name}.deps: {path}: no such file or folder")
            job.uses_own_data(path)


class OwnScore(NamedTuple):
    value: float
    each: list[float] | None  # if it gave a number for each text; NaN where it gave None


class OwnFunction(NamedTuple):
    name: str
    module: Path
    call: OwnCall

    @classmethod
    def open(cls, job: Job, name: str, settings: OwnMetric) -> "OwnFunction":
        job.uses_code(files_used(path := settings.module))
        if not callable(score := getattr(import_file(path), "score", None)):
            raise UserError(f"{SECTION}.{name}: {path} must define score(sentences)")
        kind = KINDS[job.kind]
        if not (call := OwnCall.of(score, kind, options=not kind.has_prompts)):
            raise UserError(
                f"{SECTION}.{name}: {path} must define score(sentences), or for captions "
                "score(captions, references), or for responses score(responses, prompts); "
                f"{job.experiment} is of kind {job.kind}"
            )
        return cls(name, path, call)

    def __call__(
        self, texts: Sequence[str], references: Sequence[Any] = (), prompts: Sequence[Any] = ()
    ) -> OwnScore:
        where = f"{SECTION}.{self.name}"
        try:
            value = self.call(texts, references, prompts)
        except Exception as error:  # it is the user's code, and can raise anything
            raise UserError(f"{where}: {raised_in(self.module, error)}") from None
        with suppress(TypeError, ValueError, RuntimeError):
            plain = value.tolist() if hasattr(value, "tolist") else value
            if not isinstance(plain, list | tuple) or len(plain) != len(texts):
                return OwnScore(_number(value), None)
            each = [math.nan if number is None else _number(number) for number in plain]
            return OwnScore(fmean([n for n in each if not math.isnan(n)] or [math.nan]), each)
        raise UserError(
            f"{where}: `score` in {self.module} must return one number, or one for each of the "
            f"{len(texts):,} texts (got {value!r:.60})"
        )


def _number(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError
    return float(value)
