"""One run of one stage: what it read, where it keeps checkpoints, and how it publishes."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankgan import __version__
from rankgan.core.config.overrides import Block
from rankgan.core.config.params import Params
from rankgan.core.config.runs import RunSettings, expanded, list_key, runs_of
from rankgan.core.console import is_first_rank
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, digest, exclusive_lock, remove, sha256, tracked_files
from rankgan.core.jobs.authorship import Code
from rankgan.core.jobs.local_models import local_models
from rankgan.core.jobs.receipt import Receipt
from rankgan.core.jobs.sources import package_name, source_files, stage_sources, version_line
from rankgan.core.jobs.timings import Timing, keep_timing
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.layout import WORK, Layout
from rankgan.core.settings import S

if TYPE_CHECKING:
    from rankgan.core.runtime import Runtime

_SEEDED = ("pretrain", "adversarial", "evaluate")  # whose outputs a publication pools


class Job:
    """Records the params, inputs and code that a stage uses, as it asks for them.

    The record is the provenance in its outputs, the key of its checkpoints, and the check
    that nothing changed while it ran.
    """

    def __init__(
        self, experiment: str, stage: str, method: str = "", params: Params | None = None
    ) -> None:
        self.experiment, self.stage, self.method = experiment, stage, method
        self.paths = Layout(experiment)
        self.params = params or Params()
        self.kind = self.params.kind(experiment)
        self.require_kind(*(name for name, kind in KINDS.items() if stage in kind.stages))
        self._since = time.monotonic()
        self._receipt = Receipt()
        self.used: dict[str, Any] = {}
        self.inputs: dict[str, str] = {}
        self._own_data: list[Path] = []
        self.resumed = False
        self._lasting: dict[Path, Path] = {}
        self.uses_code(source_files(*stage_sources(stage)))

    def require_kind(self, *kinds: Kind) -> None:
        if self.kind not in kinds:
            raise UserError(
                f"'{self.experiment}' is of kind {self.kind}; this needs {' or '.join(kinds)}"
            )

    def uses_code(self, files: Iterable[Path]) -> None:
        for file in files:
            self._receipt.add_code(file)

    def uses_own_data(self, path: Path) -> None:
        """A file or folder that the user's code opens. Like that code, no model file names it."""
        self._own_data.append(self.watch(path))

    def own_files(self) -> dict[str, str]:
        """The SHA-256 of each of the user's files that takes part, by its path."""
        code = {f: hashed for f, hashed in self._receipt.code.items() if not package_name(Path(f))}
        data = {str(file): sha256(file) for path in self._own_data for file in tracked_files(path)}
        return {Path(file).as_posix(): hashed for file, hashed in sorted((code | data).items())}

    def blocks(self, *sections: str) -> list[Block]:
        """Each section's shared block, then the experiment's override."""
        blocks = self.params.blocks(self.experiment, *sections)
        for block in blocks:
            self._receipt.add_setting(self.params, block.key)
        return blocks

    def settings(self, model: type[S], section: str, blocks: list[Block] | None = None) -> S:
        settings = self.params.settings(model, blocks or self.blocks(section))
        self.used[section] = settings.model_dump(mode="json")
        for folder in local_models(self.used[section]):
            self.uses_own_data(folder)
        return settings

    def value(self, key: str) -> Any:
        """One key of a section, so that the stage depends on no other key there."""
        for each in (key, *self.params.overrides(self.experiment, key)):
            self._receipt.add_setting(self.params, each)
        section, _, name = key.rpartition(".")
        return self.params.merged(self.experiment, section).get(name)

    def covers(self, methods: list[str] | None, seeds: list[int] | None) -> RunSettings:
        """For the stages that gather many runs: those named, or else the listed ones."""
        for name in ("methods", "variants", "seeds"):
            if key := list_key(self.params, self.experiment, name):
                self._receipt.add_setting(self.params, key)
        listed = runs_of(self.params, self.experiment)
        seeds = [*dict.fromkeys(seeds or listed.seeds)]
        names = expanded(self.params, self.experiment, methods or listed.trained)
        return RunSettings.parse("options", {"methods": names, "seeds": seeds})

    def watch(self, path: Path, made_by: str = "") -> Path:
        """Fail at the end if the file or folder changes from now on."""
        self._receipt.add_data(require_output(path, made_by))
        return path

    def raw(self, name: str = ".") -> Path:
        """A raw file or folder, which must be there."""
        path = self.paths.raw / name
        if not path.exists():
            raise UserError(
                f"{path}: no such file or folder. Put it there, or for a public data set or a "
                f"demo run `rankgan download {self.experiment}` or `rankgan demo`"
            )
        return path

    def read(self, path: Path, made_by: str = "") -> Path:
        """Watch an input, and record its hash."""
        self.inputs |= {str(f): sha256(f) for f in tracked_files(self.watch(path, made_by))}
        return path

    def provenance(self, **more: Any) -> dict[str, Any]:
        """No time, machine or code hash, so that equal runs write equal bytes."""
        # Nor the runtime section, which is about the machine.
        settings = {name: value for name, value in self.used.items() if name != "runtime"}
        return {
            "package_version": __version__,
            "experiment": self.experiment,
            **more,
            "settings": settings,
            "inputs": self.inputs,
        }

    def checkpoint(self, target: Path, *more: Any, inputs: bool = True) -> Path:
        """Where work toward `target` is kept, under a name that only the same work would get."""
        path = WORK / target / f"{self.work_key(self.used, *more, inputs=inputs)}.checkpoint"
        self.resumed = path.exists()
        return path

    def work_key(self, settings: Any, *more: Any, inputs: bool = True) -> str:
        """Of all that decides the work. Each hash goes with its file's name, so a swap shows."""
        ours = {package_name(Path(file)): hashed for file, hashed in self._receipt.code.items()}
        ours.pop("", None)
        return digest([settings, ours, self.own_files(), inputs and self.inputs, more])[:20]

    def keep(self, checkpoint: Path, kept: Path) -> None:
        """Once the outputs are written, rename the checkpoint so, and do not delete it."""
        self._lasting[checkpoint] = kept

    def reuse(self, checkpoint: Path) -> Path:
        """Make a checkpoint outlast this run, and go on from the last run's if the data changed.

        With the same data, the run was forced, and it should do all of its work again.
        """
        sizes = [(file, size) for files in self._receipt.data.values() for file, size, _ in files]
        same = checkpoint.with_suffix(f".{digest([self.inputs, sizes])[:20]}.kept")
        self.keep(checkpoint, same)
        for kept in checkpoint.parent.glob(f"{checkpoint.stem}*.kept"):
            if is_first_rank() and kept != same and not checkpoint.exists():
                kept.rename(checkpoint)
                self.resumed = True
        return checkpoint

    @contextmanager
    def publish(self, *targets: Path, on: "Runtime | None" = None) -> Iterator[list[Path]]:
        """Yield a hidden path for each output; they take the outputs' places on success.

        Only the first rank gets paths, and so only it writes. What is read inside the block is
        an input of these outputs alone.
        """
        if not is_first_rank():
            yield []
            return
        work, shared = WORK / targets[0], (dict(self.inputs), dict(self._receipt.data))
        package = version_line()
        with exclusive_lock(work / "lock", f"another run is writing {targets[0]}"):
            with ExitStack() as stack:
                partials = [stack.enter_context(atomic(target)) for target in targets]
                yield partials
                for folder in partials if self.stage in _SEEDED else ():
                    Code(package, self.own_files()).save(folder)
                self._require_unchanged()
                self._receipt.save(targets[0])
            seconds = (time.monotonic() - self._since) / len(targets)
            hardware = on.hardware() if on else {}
            for target in targets:
                keep_timing(
                    target, Timing(seconds=seconds, resumed=self.resumed, hardware=hardware)
                )
            # Or `dvc repro -f` would only resume.
            for checkpoint in [*work.glob("*.kept"), *work.glob("*.checkpoint")]:
                if checkpoint in self._lasting:
                    checkpoint.rename(self._lasting[checkpoint])
                else:
                    remove(checkpoint)
        (self.inputs, self._receipt.data), self._since = shared, time.monotonic()

    def _require_unchanged(self) -> None:
        if changed := self._receipt.changed():
            raise UserError(
                f"{some(changed)} changed while the stage ran, so its output was not written. "
                "Run it again; if you undo the change first, it resumes from its checkpoint"
            )


def require_output(path: Path, made_by: str) -> Path:
    if not path.exists():
        raise UserError(f"{path} is missing; run `dvc repro`, or `rankgan {made_by}`")
    return path
