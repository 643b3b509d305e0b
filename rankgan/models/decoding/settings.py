"""How a caption or a response is decoded, and a model's own way of doing it."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from rankgan.core.console import say
from rankgan.core.settings import Settings
from rankgan.models.model_file import ModelParts

Strategy = Literal["greedy", "sample", "beam"]
Chooser = Literal["ranker", "likelihood"]
_READ_BY = {"beam": "beam", "length_power": "beam"}
_READ_BY |= dict.fromkeys(("temperature", "top_k", "top_p"), "sample")
# A ranker chooses among so many samples. Any objective would pick the coldest, so their temperature
# is fixed: one where a single answer is wanted, and one for texts that should vary.
CANDIDATES, ONE_ANSWER, VARIED = 8, 0.4, 0.7
_DISTINCT_GUIDANCE = 1.0
# For a captioner that is too costly to try every decoding on.
UNSEARCHED = {
    "one": {"strategy": "beam", "beam": 3, "length_power": 0.5},
    "several": {"strategy": "sample", "temperature": 0.5},
}


class Decoding(Settings):
    strategy: Strategy = "greedy"
    temperature: PositiveFloat = 1.0
    top_k: PositiveInt | None = Field(None, repr=False)
    top_p: float | None = Field(None, gt=0, le=1, repr=False)
    beam: PositiveInt = 3
    noise: bool = False  # only an image has any
    candidates: PositiveInt = 1  # more than one: `chosen_by` picks the best
    chosen_by: Chooser = Field("ranker", repr=False)  # likelihood: a token's mean log-probability
    length_power: NonNegativeFloat = 0.0  # 1 ranks beams by their mean log-probability
    no_repeat: NonNegativeInt = 0  # a search bars a second run of so many tokens
    guidance: float | None = Field(None, ge=0, le=10, repr=False)  # g in generators/guided.py
    distinct: bool = Field(False, repr=False)  # guided, and no two images share a caption
    prompt: str = Field("", repr=False)  # what is written begins with this
    # For a reader, a caption that the limit cut loses to a whole one. Scores count it as it is.
    whole: bool = Field(False, repr=False, exclude=True)

    @property
    def search(self) -> tuple[float, int]:
        return self.length_power, self.no_repeat

    @property
    def needs_ranker(self) -> bool:
        return self.candidates > 1 and self.chosen_by == "ranker"

    @model_validator(mode="before")
    @classmethod
    def _distinct_is_guided(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("distinct") and values.get("guidance") is None:
            return values | {"guidance": _DISTINCT_GUIDANCE}
        return values

    @model_validator(mode="after")
    def _candidates_differ(self) -> Self:
        if self.candidates > 1 and self.strategy != "sample" and not self.noise:
            raise ValueError("candidates would all be the same; sample them or turn noise on")
        return self


def decoding_with(
    model: ModelParts, count: int, given: dict[str, Any], where: str = "caption"
) -> Decoding:
    """The model's own decoding for `count` texts, with only the `given` settings changed.

    Noise and candidates belong to a strategy, so another strategy starts from its own. A
    response is then sampled at the temperature that the model has for several.
    """
    given = {name: value for name, value in given.items() if value is not None}
    usual = {"strategy": "beam"} if count == 1 else {"strategy": "sample", "noise": True}
    own = model.decodings["one" if count == 1 else "several"] if model.decodings else usual
    needed = "sample" if given.get("candidates", 1) > 1 else own["strategy"]
    if (strategy := given.get("strategy", needed)) != own["strategy"]:
        own = own | {"strategy": strategy, "noise": strategy == "sample", "candidates": 1}
        if strategy == "sample" and model.vocabulary.has_prompts and model.decodings:
            own["temperature"] = model.decodings["several"].get("temperature", 1.0)
    how = Decoding.parse(where, own | given | {"whole": True})
    for name, reader in _READ_BY.items():
        if name in given and reader != strategy:
            say(f"note: {name} is for the strategy {reader}, and this decoding's is {strategy}")
    return how


def options_for(model: ModelParts, how: Decoding) -> dict[str, Any]:
    """The fewest that make `decoding_with` give `how` for one text."""
    same = decoding_with(model, 1, {}).strategy == how.strategy
    same &= how.candidates == 1 or how.strategy == "sample"  # candidates alone would be sampled
    given: dict[str, Any] = {} if same else {"strategy": how.strategy}
    given |= {"distinct": True} if how.distinct else {}
    usual = decoding_with(model, 1, given).model_dump()
    read = (name for name in usual if _READ_BY.get(name, how.strategy) == how.strategy)
    return given | {name: value for name in read if (value := getattr(how, name)) != usual[name]}
