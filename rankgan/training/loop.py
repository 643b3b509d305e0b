"""A numbered sequence of updates that can stop anywhere and resume to the same bytes."""

import copy
import io
import math
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from rankgan.core.console import progress, say
from rankgan.core.devices import cpu_path
from rankgan.core.errors import UserError
from rankgan.core.files import atomic, remove, usable_archive, write_json
from rankgan.core.layout import CURVE_FILE, MODEL_FILE
from rankgan.core.parallel import agreed, gathered, rank
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime, seed_dropout
from rankgan.models.model_file import ModelParts
from rankgan.training.step import Learner, Logged, Step, Update
from rankgan.training.workspace import Workspace

Curve = list[dict[str, Any]]


class Loop:
    def __init__(
        self,
        learners: list[Learner],
        key: Key,
        runtime: Runtime,
        workspace: Workspace | None,
        done: Callable[[int], str] = "{} steps".format,
    ) -> None:
        """`done` puts a count of steps in the units that params.yaml has, for messages."""
        self.learners, self.key, self.runtime = learners, key, runtime
        self.checkpoint = workspace.checkpoint if workspace else None
        self.step = self._saved_step = 0
        self._stopped, self._done = False, done
        self.curve: Curve = []
        self._logged: dict[str, list[float]] = {}
        self._unread: list[tuple[int, Tensor, Logged]] = []
        self._updates: dict[Step[Any], Update[Any]] = {}
        self._unmarked: dict[str, int] = {}  # where the values since the last point begin
        self.best: dict[str, Any] = {}  # on validation data; checkpoints hold it
        self._events: Any = None
        if workspace:
            states = (workspace.checkpoint, workspace.shorter, workspace.pretraining)
            if state := next((path for path in states if path and usable_archive(path)), None):
                self._restore(state)
            if workspace.events and not rank():
                self._open_events(workspace.events)
        if not agreed(self.step):
            raise UserError(
                "the ranks see different checkpoints; they must share the project's folder"
            )

    def steps(self, label: str, total: int, first: int = 0) -> Iterator[int]:
        """The steps still to do below `total`. It checkpoints between them, and after the last.

        Progress counts from step `first`.
        """
        if self.step >= total:
            return
        saved_at = time.monotonic()
        with progress(label, total - first, self.step - first) as advance:
            while self.step < total and not self._stopped:
                seed_dropout(self.key / "dropout" / self.step / rank(), self.runtime.device)
                yield self.step
                self.step += 1
                advance(1)
                due = time.monotonic() - saved_at >= self.runtime.settings.checkpoint_seconds
                if due or self._stopped or self.step == total:
                    self._save()
                    saved_at = time.monotonic()
        self._updates.clear()  # nothing else can use the memory of their records

    def stop_if(self, verdict: bool) -> None:
        """Make this step the last, if the first rank says so. Every rank must call it."""
        self._stopped = bool(gathered(verdict)[0])

    def update(self, step: Step[Any], key: Key, number: int) -> None:
        """On an accelerator, its results stay there until the next point or checkpoint."""
        if step not in self._updates:
            self._updates[step] = step.replayed()
        check, logged = self._updates[step](step.prepare(key, number))
        self._unread.append((self.step, check, logged))
        if cpu_path(check):
            self._read_updates()

    def _read_updates(self) -> None:
        """With one wait for the device. A failure is named by the update where it began."""
        unread, self._unread = self._unread, []
        tensors = [value for _, check, logged in unread for value in (check, *logged.values())]
        numbers = iter(torch.stack(tensors).tolist() if tensors else ())
        for step, _, logged in unread:
            self._require_finite("the loss or its gradient", [next(numbers)], step)
            for name in logged:
                (values := self._logged.setdefault(name, [])).append(next(numbers))
                self._plot("updates", len(values), {name: values[-1]})

    def mark(self, phase: str, step: int, measured: dict[str, float]) -> None:
        """Add a point to the learning curve."""
        self._read_updates()
        recent = {name: v[self._unmarked.get(name, 0) :] for name, v in self._logged.items()}
        values = {name: sum(v) / len(v) for name, v in recent.items() if v} | measured
        self._require_finite("a measurement", values.values(), self.step)
        self.curve.append({"phase": phase, "step": step, **values})
        self._unmarked = {name: len(v) for name, v in self._logged.items()}
        self._plot(phase, step, values)
        say(f"{phase} {step}: " + ", ".join(f"{name} {v:.4g}" for name, v in values.items()))

    def keep_if_best(self, score: list[float], network: nn.Module) -> None:
        if not self.best or score > self.best["score"]:
            self.best = {"score": score, "weights": copy.deepcopy(network.state_dict())}

    def load_best(self, network: nn.Module) -> None:
        """Give it the weights that scored highest. Only the first rank scores."""
        if self.best:
            network.load_state_dict(self.best["weights"])

    def _open_events(self, folder: Path) -> None:
        """Afresh, so that no other run's are left. A resumed run writes its past again."""
        from tensorboard.summary import Writer

        remove(folder)
        self._events = Writer(str(folder))
        weakref.finalize(self, self._events.close)
        for name, values in self._logged.items():
            for number, value in enumerate(values, 1):
                self._plot("updates", number, {name: value})
        for point in map(dict, self.curve):
            self._plot(point.pop("phase"), point.pop("step"), point)

    def _plot(self, group: str, step: int, values: dict[str, float]) -> None:
        for name, value in values.items() if self._events else ():
            self._events.add_scalar(f"{group}/{name}", value, step)
        if self._events and group != "updates":
            self._events.flush()

    def _require_finite(self, what: str, values: Iterable[float], step: int) -> None:
        if not all(map(math.isfinite, values)):
            last = "No checkpoint was written yet"
            if self._saved_step:
                saved = self._done(self._saved_step)
                last = f"The last good checkpoint, after {saved}, is {self.checkpoint}"
            raise UserError(f"{what} is not finite after {self._done(step)}; lower lr. {last}")

    def _save(self) -> None:
        self._read_updates()
        if self.checkpoint:
            self.write_state(self.checkpoint)
            self._saved_step = self.step

    def write_state(self, path: Path, first: int = 0) -> None:
        """With the learners from the `first` on."""
        if rank():
            return
        for learner in self.learners:
            largest = [p.detach().abs().max() for p in learner.network.parameters()]
            self._require_finite("a weight", torch.stack(largest).tolist(), self.step)
        state = {
            "step": self.step,
            "stopped": self._stopped,
            "curve": self.curve,
            "logged": self._logged,
            "unmarked": self._unmarked,
            "best": self.best,
            "learners": [(x.network.state_dict(), x.moments) for x in self.learners[first:]],
        }
        buffer = io.BytesIO()  # torch's own writer hides why a write failed
        torch.save(state, buffer)
        with atomic(path) as partial:
            partial.write_bytes(buffer.getbuffer())

    def _restore(self, path: Path) -> None:
        state = torch.load(path, map_location=CPU, weights_only=True)
        stored = self.learners[-len(state["learners"]) :]
        for learner, (weights, moments) in zip(stored, state["learners"], strict=True):
            learner.network.load_state_dict(weights)
            learner.restore(moments)
        self.step, self._stopped, self._unmarked = (
            state["step"],
            state["stopped"],
            state["unmarked"],
        )
        self._saved_step = self.step if path == self.checkpoint else 0
        self.curve, self._logged, self.best = state["curve"], state["logged"], state["best"]
        say(f"resuming after {self._done(self.step)} from {path}")


def save_run(folder: Path, model: ModelParts, curve: Curve) -> None:
    folder.mkdir(exist_ok=True)
    model.save(folder / MODEL_FILE)
    write_json(folder / CURVE_FILE, curve)
