"""The methods by name. Nothing here imports torch until a method's code is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import Field

from rankgan.core.config.overrides import Block
from rankgan.core.config.params import Params, check_name
from rankgan.core.config.runs import baselines
from rankgan.core.errors import UserError, some, suggest
from rankgan.core.jobs.own_code import files_used, import_file
from rankgan.core.kinds import Kind
from rankgan.core.layout import Layout
from rankgan.core.settings import Settings


class OwnFiles(Settings):
    """The keys of a block that name the files of a user's own method."""

    module: Path
    deps: list[Path] = Field([], description="the files and folders that it opens")


@dataclass(frozen=True)
class Method:
    """The fields are what is known without running it. The rest is read from its module."""

    name: str
    label: str = ""
    meaning: str = ""
    # For a control, by kind: its field that takes another method's settings, and that method.
    follows: dict[Kind, tuple[str, str]] = field(default_factory=dict)
    own: OwnFiles | None = None
    function: Callable[[Any], Any] | None = None  # from a corpus to a reward, in a module's place

    @property
    def deps(self) -> list[Path]:
        return self.own.deps if self.own else []

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(self._defined.get("KINDS", get_args(Kind)))

    @property
    def settings(self) -> type[Settings]:
        return cast(type[Settings], self._defined.get("MethodSettings", Settings))

    @property
    def loop(self) -> dict[str, Any]:
        """Its own defaults for the adversarial loop."""
        return dict(self._defined.get("LOOP", {}))

    @property
    def generator(self) -> str | None:
        """The only network that it can train."""
        return self._defined.get("NEEDS_NETWORK")

    @property
    def plain_reward(self) -> Callable[..., Any] | None:
        """The function that scores text, in a module that has no `build`."""
        return None if "build" in self._defined else self._defined.get("reward")

    @property
    def returns(self) -> Any:
        """What the annotation of `build` says that it returns, if it has one."""
        return getattr(self._defined.get("build"), "__annotations__", {}).get("return")

    def check_settings(self, settings: Settings, loop: Settings) -> None:
        if check := self._defined.get("check_settings"):
            check(settings, loop)

    def build(self, settings: Settings, corpus: Any) -> Any:
        return self.function(corpus) if self.function else self._defined["build"](settings, corpus)

    @cached_property
    def _defined(self) -> dict[str, Any]:
        if not self.own:
            return {} if self.function else vars(import_module(f"{__package__}.{self.name}"))
        defined = vars(import_file(path := self.own.module))
        if not callable(defined.get("build", defined.get("reward"))):
            raise UserError(f"{path} must define build(settings, corpus), or reward(sentences)")
        if not issubclass(settings := defined.get("MethodSettings", Settings), Settings):
            raise UserError(f"{path}: MethodSettings must be a subclass of rankgan.Settings")
        if taken := settings.model_fields.keys() & {"adversarial", *OwnFiles.model_fields}:
            raise UserError(f"{path}: rankgan reads the key {min(taken)}; rename that setting")
        return defined


_RANKGAN, _CAL = ("text", "rankgan"), ("captions", "cal")
# Each is the file of its name in this folder (docs/architecture.md).
_BUILT_IN = (
    Method("cal", "CAL", "Rewarded for fitting a picture better than other captions"),
    Method("cal_cider", "CAL + CIDEr", "Rewarded by CAL's score and by CIDEr"),
    Method("constant_reward", "Constant reward", "A control: every token earns the same"),
    Method("cot", "CoT", "Drawn toward a model of its own and human text"),
    Method("ggan", "G-GAN", "Rewarded by a binary classifier"),
    Method("ggan_no_reg", "G-GAN (no regulariser)", "Never shown mismatched captions"),
    Method("leakgan", "LeakGAN", "Steered by a binary classifier's own features"),
    Method("maligan", "MaliGAN", "Samples weighted by a binary classifier's odds"),
    Method("pg_bleu", "PG-BLEU", "Rewarded by BLEU, with no adversary"),
    Method("rankgan", "RankGAN", "Rewarded by a ranker, as in the paper's equations"),
    Method("rankgan_authors", "RankGAN (authors' code)", "As its authors ran it"),
    Method("rankgan_ngrams", "RankGAN (n-grams)", "With a bag-of-n-grams ranker"),
    Method("rankgan_self", "RankGAN (own network)", "Ranked by a copy of the generator"),
    Method(
        "rankgan_self_shuffled",
        "Shuffled reward (own network)",
        "A control: each sentence gets another's reward from that ranker",
        follows=dict.fromkeys(("text", "responses", "captions"), ("ranker", "rankgan_self")),
    ),
    Method("relgan", "RelGAN", "Follows a discriminator's gradient"),
    Method("scst", "Self-critical", "Rewarded by CIDEr, with no adversary"),
    Method("seqgan", "SeqGAN", "Rewarded by a binary classifier"),
    Method(
        "shuffled_reward",
        "Shuffled reward",
        "A control: each sentence gets another's rewards",
        follows={"oracle": _RANKGAN, "text": _RANKGAN, "captions": _CAL},
    ),
    Method("untrained", "No training", "A control: the pretrained model as it came"),
)
METHODS = {method.name: method for method in _BUILT_IN}


class Methods:
    """The names that an experiment can run: built-in methods, its own, and variants of either."""

    def __init__(self, params: Params, experiment: str) -> None:
        taken = (*baselines("text"), *METHODS)
        blocks = params.blocks(experiment, "methods")
        # An empty block may be there for another experiment's own method.
        named = [str(name) for block in blocks for name, own in block.values.items() if own != {}]
        self.own: dict[str, Method] = {}
        for name in named:
            if params.merged(experiment, f"methods.{name}").get("module") is not None:
                check_name(name, "your own method", taken)
                self.own[name] = Method(name, name, own=_own_files(params, experiment, name))
        self.names, self.variants = [*METHODS, *self.own], params.variants(experiment)
        self.grids = params.grids(experiment)
        for name in (*self.grids, *self.variants):
            check_name(name, "a variant", (*taken, *self.own))
        for name in named:  # a misspelt block would be ignored in silence
            _require(name, self.names)

    def __getitem__(self, name: str) -> Method:
        return (METHODS | self.own)[_require(name, self.names)]

    def require(self, run: str, also: Iterable[str] = ()) -> str:
        if run in self.grids:
            raise UserError(f"{run} is a grid; name one of its runs: {some([*self.grids[run]])}")
        return _require(run, [*self.names, *self.variants, *also])

    def name_of(self, run: str) -> str:
        """The method that a run uses: its own name, unless that is a variant's."""
        return _require(self.variants.get(self.require(run), run), self.names)

    def sources(self, name: str) -> set[Path]:
        """Its file, and the other methods' and the user's that it imports. Nothing is run."""
        own = self[name].own
        return files_used(own.module if own else Path(__file__).with_name(f"{name}.py"))

    def followed(self, name: str, kind: Kind) -> list[str]:
        """The methods whose settings it takes."""
        follows = self[name].follows
        return [follows[kind][1]] if kind in follows else []


def _own_files(params: Params, experiment: str, name: str) -> OwnFiles:
    blocks = [
        Block(key, {k: v for k, v in values.items() if k in OwnFiles.model_fields})
        for key, values in params.blocks(experiment, f"methods.{name}")
    ]
    files, output = params.settings(OwnFiles, blocks), Layout(experiment).model(name, 0)
    for path in files.deps:
        if output.resolve().is_relative_to(path.resolve()):
            raise UserError(f"methods.{name}.deps: '{path}' would hold the method's own models")
    return files


def _require(name: str, known: list[str]) -> str:
    if name not in known:
        raise UserError(
            f"unknown method '{name}'; {suggest(name, known)} "
            f"(a method of your own needs methods.{name}.module in params.yaml)"
        )
    return name
