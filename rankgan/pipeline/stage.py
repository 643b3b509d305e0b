"""A stage of the pipeline: which one it is, and what it reads and writes."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from rankgan.core.config.runs import HUMAN
from rankgan.core.jobs.sources import STAGE_CODE

CHECK = "pipeline"  # the first stage of every dvc.yaml, which checks params.yaml
GATHERING = ("compare", "report")  # they read every run, and train nothing
# Until `Stage.instances` fills them in, these stand for each value of a matrix.
EACH_SEED, EACH_METHOD = "${item.seed}", "${item.method}"
_COMMAND = re.compile(
    rf"rankgan (?P<stage>{'|'.join(STAGE_CODE)}|{CHECK})(?: (?P<experiment>\w[\w-]*))?"
    r"(?P<methods>(?: [^\s-]\S*)*)(?: --seed (?P<seed>\S+)| --check)?"
)


@dataclass(frozen=True)
class StageId:
    stage: str
    experiment: str = ""
    methods: tuple[str, ...] = ()  # `adversarial` has one, and `evaluate` may have several
    seed: str = ""

    @property
    def method(self) -> str:
        """The method or variant that it trains, if it trains one."""
        return self.methods[0] if self.stage == "adversarial" and self.methods else ""

    @property
    def command(self) -> str:
        words = ["rankgan", self.stage, self.experiment, *self.methods]
        words += ["--seed", self.seed] if self.seed else []
        words += ["--check"] if self.stage == CHECK else []
        return " ".join(filter(None, words))

    @property
    def name(self) -> str:
        """In dvc.yaml. A stage under any other name is the user's."""
        stage = "baselines" if HUMAN in self.methods else self.method or self.stage
        return "_".join(filter(None, [self.experiment, stage]))

    @property
    def uses_device(self) -> bool:
        return self.stage not in (CHECK, "demo", "vocabulary", "report")

    @property
    def is_distributed(self) -> bool:
        """Whether it spreads over `runtime.processes`."""
        return self.stage in ("features", "pretrain", "adversarial")

    @classmethod
    def read(cls, command: object) -> Self | None:
        """From a file of DVC's, which keeps only the command. None if that is not one of ours."""
        if not (found := isinstance(command, str) and _COMMAND.fullmatch(command)):
            return None
        methods = tuple(found["methods"].split())
        return cls(found["stage"], found["experiment"] or "", methods, found["seed"] or "")


@dataclass(frozen=True)
class Stage:
    """An entry of dvc.yaml. With a `matrix`, it stands for one run of each combination."""

    id: StageId
    desc: str
    sections: Sequence[str]  # the settings that decide its result, as dotted keys
    keys: Sequence[str]  # the blocks of params that may hold those, as `Params` names them
    deps: Sequence[Path]  # data, and the user's own code
    code: Sequence[Path]  # ours
    outs: dict[Path, dict[str, bool]]  # each with its flags for DVC
    matrix: dict[str, Sequence[str | int]] = field(default_factory=dict)

    def instances(self) -> Iterator[tuple[str, Self]]:
        """Each run, under the name that DVC gives it."""
        for values in itertools.product(*self.matrix.values()):
            item = dict(zip(self.matrix, map(str, values), strict=True))
            name = f"{self.id.name}@{'-'.join(item.values())}" if item else self.id.name
            yield name, self._filled(item.get("method", ""), item.get("seed", ""))

    def _filled(self, method: str, seed: str) -> Self:
        def fill(text: object) -> str:
            return str(text).replace(EACH_METHOD, method).replace(EACH_SEED, seed)

        return replace(
            self,
            id=replace(self.id, methods=tuple(map(fill, self.id.methods)), seed=seed),
            deps=[Path(fill(dep)) for dep in self.deps],
            outs={Path(fill(out)): flags for out, flags in self.outs.items()},
            matrix={},
        )
