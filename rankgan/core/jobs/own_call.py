"""Calling a user's metric or reward with the parts that its signature asks for."""

import inspect
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self

from rankgan.core.kinds import ExperimentKind


class OwnCall(NamedTuple):
    function: Callable[..., Any]
    positional: list[str]  # each is "texts", "prompts" or "references"
    by_keyword: list[str]
    takes_messages: bool  # as in TRL, the `completions` of a chat are messages too

    @classmethod
    def of(
        cls, function: Callable[..., Any], kind: ExperimentKind, options: bool = False
    ) -> Self | None:
        """A parameter named for a part gets it. The others get the texts, then what is left.

        Only with `options` does what is left go to parameters that need no value. The result is
        None if the function cannot be called with what this kind has.
        """
        has = {"prompts": kind.has_prompts, "references": kind.has_references}
        known = [part for part in has if has[part]]
        try:
            signature = inspect.signature(function)
        except ValueError:  # a built-in that does not tell
            return cls(function, ["texts"], [], False)
        left = ["texts", *(part for part in known if part not in signature.parameters)]
        positional: list[str] = []
        for name, parameter in signature.parameters.items():
            if parameter.kind == parameter.VAR_POSITIONAL:
                positional += left[: max(0, 1 + options - len(positional))]
            if parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
                break
            is_option = parameter.default is not parameter.empty and "texts" in positional
            if name not in known and (not left or (is_option and not options)):
                break
            positional.append(name if name in known else left.pop(0))
        by_keyword = [name for name in known if name in signature.parameters.keys() - positional]
        try:
            signature.bind(*positional, **dict.fromkeys(by_keyword))
        except TypeError:
            return None
        if "texts" not in positional:
            return None
        return cls(function, positional, by_keyword, "completions" in signature.parameters)

    def __call__(
        self, texts: Sequence[str], references: Sequence[Any] = (), prompts: Sequence[Any] = ()
    ) -> Any:
        """It gets copies, which it may change."""
        written: Sequence[Any] = texts
        if self.takes_messages and prompts:
            written = [
                text if isinstance(prompt, str) else [{"role": "assistant", "content": text}]
                for text, prompt in zip(texts, prompts, strict=True)
            ]
        given = {"texts": written, "references": references, "prompts": prompts}
        return self.function(
            *([*map(deepcopy, given[part])] for part in self.positional),
            **{part: [*map(deepcopy, given[part])] for part in self.by_keyword},
        )
