"""One run of one stage: what it read, where it keeps checkpoints, and how it publishes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rankgan import __version__
from rankgan.core.console import is_first_rank
from rankgan.core.errors import UserError, some
from rankgan.core.files import atomic, digest, files_under, remove, sha256
from rankgan.core.layout import WORK, Layout
from rankgan.core.params import Kind, Params
from rankgan.core.settings import S
from rankgan.core.sources import closure


class Job:
    """Records the params, inputs and code that a stage uses, as it asks for them.

    The record is the provenance in its outputs, the key of its checkpoints, and the check that
    nothing changed while it ran: DVC hashes dependencies only after a stage ends.
    """

    def __init__(self, experiment: str, stage_file: str) -> None:
        self.experiment = experiment
        self.paths = Layout(experiment)
        self.params = Params()
        self.kind = self.params.kind(experiment)
        self._raw: dict[str, Any] = {}
        self._settings: dict[str, Any] = {}
        self._inputs: dict[str, str] = {}
        self._stats: dict[Path, Any] = {}
        self._code: dict[Path, str] = {}
        self._checkpoint: Path | None = None
        self.uses_code(Path(stage_file))

    def require_kind(self, *kinds: Kind) -> None:
        if self.kind not in kinds:
            raise UserError(
                f"'{self.experiment}' is of kind {self.kind}; this needs {' or '.join(kinds)}"
            )

    def uses_code(self, path: Path) -> None:
        self._code |= {file: sha256(file) for file in closure([path])}

    def keys(self, *sections: str) -> list[str]:
        """Each section's shared default, then the experiment's override."""
        return [key for s in sections for key in (s, f"experiments.{self.experiment}.{s}")]

    def settings(self, model: type[S], *sections: str, without: tuple[str, ...] = ()) -> S:
        keys = self.keys(*sections)
        settings = self.params.settings(model, keys, without)
        self._raw |= {key: self.params.get(key) for key in keys}
        self._settings[sections[0]] = settings.model_dump(mode="json")
        return settings

    def watch(self, path: Path, made_by: str = "") -> Path:
        """Fail at the end if the file or folder changes from now on."""
        if not path.exists():
            raise UserError(f"{path} is missing; run `dvc repro`, or `rankgan {made_by}`")
        self._stats.setdefault(path, _stat(path))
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
        self._inputs |= {str(f): sha256(f) for f in files_under(self.watch(path, made_by))}
        return path

    def provenance(self, **more: Any) -> dict[str, Any]:
        """No time, machine or code hash, so that equal runs write equal bytes."""
        # Nor the runtime section, which is about the machine.
        settings = {name: value for name, value in self._settings.items() if name != "runtime"}
        return {
            "package_version": __version__,
            "experiment": self.experiment,
            **more,
            "settings": settings,
            "inputs": self._inputs,
        }

    def checkpoint(self, target: Path, *more: Any, inputs: bool = True) -> Path:
        """Where work toward `target` is kept, under a name that only the same work would get.

        It outlives the stage, since DVC deletes an output that it had no time to record.
        """
        key = digest([self._settings, inputs and self._inputs, sorted(self._code.values()), more])
        self._checkpoint = WORK / target / f"{key[:20]}.checkpoint"
        return self._checkpoint

    @contextmanager
    def publish(self, *targets: Path) -> Iterator[list[Path]]:
        """Yield a hidden path for each output; they take the outputs' places on success.

        Only the first rank gets paths, and so only it writes.
        """
        if not is_first_rank():
            yield []
            return
        with ExitStack() as stack:
            work = WORK / targets[0]
            work.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(work / "lock", timeout=2))
            except Timeout:
                raise UserError(f"another run is writing {targets[0]}; wait or stop it") from None
            yield [stack.enter_context(atomic(target)) for target in targets]
            self._require_unchanged()
            for outdated in set(work.glob("*.checkpoint")) - {self._checkpoint}:
                remove(outdated)

    def _require_unchanged(self) -> None:
        now = Params()
        changed = [key for key, value in self._raw.items() if now.get(key) != value]
        changed += [str(p) for p, old in self._stats.items() if not p.exists() or _stat(p) != old]
        changed += [str(p) for p, old in self._code.items() if not p.exists() or sha256(p) != old]
        if changed:
            raise UserError(
                f"{some(changed)} changed while the stage ran, so its output was not written. "
                "Run it again; if you undo the change first, it resumes from its checkpoint"
            )


def _stat(path: Path) -> list[tuple[Path, int, int]]:
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files_under(path)]
