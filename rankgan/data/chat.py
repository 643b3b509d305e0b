"""A hub model's subwords with its chat template, for prompts and their responses."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from tokenizers import Tokenizer

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.data.prompts import Message, Prompt, messages_of
from rankgan.data.subwords import Subwords
from rankgan.data.tokenizer import as_typed
from rankgan.data.vocabulary import MAX_TOKENS, VocabularySettings

# For a model that has none: "User: ...\nAssistant: ...", and then its end token.
PLAIN_TEMPLATE = (
    "{{ bos_token }}{% for message in messages %}"
    "{{ message.role | capitalize }}: {{ message.content }}"
    "{{ eos_token if message.role == 'assistant' }}{{ '\\n' }}{% endfor %}"
    "{{ 'Assistant:' if add_generation_prompt }}"
)
_DAY = datetime(2024, 7, 26)  # every day is this one to a template; Llama 3's falls back on it
_CLOCK = "".join(f" | replace('%{c}', '{_DAY:%{c}}')" for c in "YymdbBaAHMS")
_STOPPED_CLOCK = "{% macro strftime_now(form) %}{{ form" + _CLOCK + " }}{% endmacro %}"
_MARK = "\ufdd0"  # a noncharacter, put inside what only looks like a special token
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]")


@dataclass(frozen=True)
class ChatSubwords(Subwords):
    """Its `end` is the token that the template ends a reply with. Text keeps its line breaks."""

    template: str = PLAIN_TEMPLATE  # Jinja, which runs in transformers' sandbox
    special_tokens: dict[str, str] = field(default_factory=dict)  # as the template names them
    opening: str = ""  # what the template puts between its generation prompt and a reply
    positions: int | None = None  # the most tokens that the model reads
    has_prompts = True

    @classmethod
    def of(cls, tokenizer: Any, settings: VocabularySettings, positions: int | None) -> Self:
        """From one of transformers' tokenizers."""
        template = tokenizer.get_chat_template() if tokenizer.chat_template else PLAIN_TEMPLATE
        named = tokenizer.special_tokens_map.items()
        chat = cls(
            (),
            settings,
            definition=tokenizer.backend_tokenizer.to_str(),
            template=_STOPPED_CLOCK + template if "strftime_now" in template else template,
            special_tokens={name: token for name, token in named if isinstance(token, str)},
            positions=positions,
        )
        question, reply = messages_of("Why?"), {"role": "assistant", "content": "Because"}
        asked = chat._rendered(question)
        before, _, after = chat._rendered([*question, reply], False).rpartition(reply["content"])
        ends = [token for token in chat._encoded(after) if token in chat._specials]
        return replace(
            chat,
            end=ends[0] if ends else tokenizer.eos_token_id,
            opening=before.removeprefix(asked) if before.startswith(asked) else "",
        )

    @property
    def longest_prompt(self) -> int:
        """It leaves room for a response, and for the longest one within the model's positions."""
        room = self.positions - self.settings.max_length if self.positions else MAX_TOKENS
        return min(MAX_TOKENS - 1, room)

    def spell(self, text: str) -> list[int]:
        return self.swapped(self._encoded(self.opening + self._marked(as_typed(text))))

    def spell_prompt(self, prompt: Prompt) -> list[int]:
        """All that comes before the response, however long."""
        turns = [{k: self._marked(v) for k, v in turn.items()} for turn in messages_of(prompt)]
        return self.swapped(self._encoded(self._rendered(turns)))

    def texts(self, tokens: Iterable[list[int]]) -> list[str]:
        rows = [self._encoded(self.opening), *(self.swapped(self._until_end(r)) for r in tokens)]
        opening, *texts = self._tokenizer.decode_batch(rows)
        return [as_typed(_UNPRINTABLE.sub("", text.removeprefix(opening))) for text in texts]

    def summary(self, sentences: Sequence[Sequence[str]], texts: Sequence[str]) -> list[str]:
        form = "a plain form" if self.template == PLAIN_TEMPLATE else "the model's chat template"
        return [f"vocabulary: {len(self):,} subwords, with {form} for prompts"]

    def to_dict(self) -> dict[str, Any]:
        names = "template", "special_tokens", "opening", "positions"
        return super().to_dict() | {"chat": {name: getattr(self, name) for name in names}}

    @cached_property
    def _with_specials(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self._tokenizer.to_str())
        tokenizer.encode_special_tokens = False
        return tokenizer

    @cached_property
    def _specials(self) -> dict[int, str]:
        added = self._tokenizer.get_added_tokens_decoder().items()
        return {index: token.content for index, token in added if token.special}

    @cached_property
    def _special(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self._specials.values())) or "(?!)")

    def _marked(self, text: str) -> str:
        return self._special.sub(lambda found: _MARK.join(found[0]), text)

    def _encoded(self, marked: str) -> list[int]:
        """The tokenizer's ids for the text without its marks. A marked token is spelled out."""
        marks = {found.start() - n for n, found in enumerate(re.finditer(_MARK, marked))}
        text = marked.replace(_MARK, "")
        encoding, ids = self._with_specials.encode(text, add_special_tokens=False), []
        for token, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if token in self._specials and marks.intersection(range(start + 1, end)):
                ids += self._tokenizer.encode(text[start:end], add_special_tokens=False).ids
            else:
                ids.append(token)
        return ids

    def _rendered(self, turns: list[Message], add_generation_prompt: bool = True) -> str:
        render = hub.transformers().utils.chat_template_utils.render_jinja_template
        try:
            texts, _ = render(
                [turns],
                chat_template=self.template,
                add_generation_prompt=add_generation_prompt,
                **self.special_tokens,
            )
        except Exception as error:  # a template can raise anything
            roles = ", ".join(turn["role"] for turn in turns)
            raise UserError(
                f"the model's chat template refuses the turns {roles:.80} ({error!s:.160})"
            ) from None
        return str(texts[0])
