"""A caller's own reward for `train`: a class, or a plain function that scores sentences."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rankgan.core.errors import UserError
from rankgan.data.corpus import Corpus
from rankgan.methods.base import FunctionReward, Reward

Builder = Callable[[Corpus], Reward]
Scores = Callable[..., Sequence[float]]
OwnMethod = Builder | Scores
_WANTED = (
    "a function that takes a list of sentences and returns a number for each, or a class (or a "
    "function of `corpus`) that makes a reward from a corpus"
)


def reward_builder(method: Any) -> Builder:
    if isinstance(method, Reward) or not callable(method):
        raise UserError(f"method: give a name, {_WANTED}")
    builder: Builder = method if _takes_a_corpus(method) else partial(FunctionReward, method)
    return builder


def _takes_a_corpus(method: Any) -> bool:
    if inspect.isclass(method.func if isinstance(method, partial) else method):
        return True
    try:
        first = next(iter(inspect.signature(method).parameters.values()))
    except (StopIteration, ValueError):  # no parameters, or a built-in that does not tell
        return False
    return first.name == "corpus" or str(first.annotation).rstrip("'>").endswith("Corpus")
