"""A pretrained causal language model as the generator: tuned in full, or through an adapter."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, Self, cast

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from rankgan.core import hub
from rankgan.core.devices import cpu_path, has_bfloat16
from rankgan.core.errors import UserError
from rankgan.core.products import widen
from rankgan.data.condition import NO_CONDITION, NO_TOKEN, Condition
from rankgan.data.sequences import Space
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import BOUNDARY
from rankgan.models.generators import packing
from rankgan.models.generators.cached import Cache, CachedPolicy
from rankgan.models.generators.hub import adapters
from rankgan.models.generators.hub.layers import as_hub_cache, speed_up, use_our_attention
from rankgan.models.generators.hub.prefix import embedded, prefixes_of
from rankgan.models.generators.hub.stepping import Stepper
from rankgan.models.generators.packing import Block, Layout, Tokens
from rankgan.models.generators.policy import GeneratorSettings, State

CAUSAL_CLASS = "AutoModelForCausalLM"
_PACKABLE = ("gpt2", "llama")  # others may have windows or biases, which a plain mask would undo
_PREFIX_TOKENS = 1024  # in one pass on a CPU, so that a layer's activations stay in its cache
_USUAL_RESPONSE = 128  # tokens; the cache grows only as far as responses do
_MOST_BFLOAT16_ERROR = 0.05  # nats a token
# Not cuDNN's, which plans anew for every shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_PROBE = (
    "The committee said on Tuesday that it would publish its report before the end of the year. "
    "A brown dog runs along the beach, and two children in red coats watch it from the rocks. "
    "I don't know why you're asking me; we haven't spoken since 2019, have we?"
)


class HubPolicy(CachedPolicy):
    """The cache has tables of each layer's keys and values. Its rows of weights follow our ids.

    `facts` go into the model file. `first` is what it reads for our start token. An adapter on a
    model from the hub has that model's pinned name as `base`, and its tokenizer's `end`.
    One that reads images has `before`, `cells` and `after`, for its prefix. A prompt is a prefix
    too, and its last token takes the place of `first`.
    """

    auto_class, unused_tower = CAUSAL_CLASS, ""
    shares_prefixes = replays_steps = True
    floats_at_once = 3 * 2**27  # each step reads all its weights, however few rows are left

    def __init__(
        self, settings: GeneratorSettings, space: Space, network: Any, facts: dict[str, Any]
    ) -> None:
        super().__init__(settings, space)
        self.body, self.output = language_part(network), network.get_output_embeddings()
        self.facts, self.in_bfloat16, self.cells = facts, False, facts.get("cells", 0)
        self.feature_size = self.output.in_features if self.cells else 0
        self.bfloat16_error: float | None = None  # once it is measured
        self.body.get_input_embeddings().padding_idx = None  # that row may be any token's now
        self.body.config.tie_word_embeddings = network.config.tie_word_embeddings
        if settings.adapter_rank:
            adapters.add_adapter(self.body, settings.adapter_rank)
            adapters.freeze(self, stored="base" not in facts)
        speed_up(self.body)
        widen(self, adapters.frozen_products(self.body))
        self.body.config.dtype = torch.float32  # as a model file has it, however it was loaded
        self.packable = self.body.config.model_type in _PACKABLE
        use_our_attention(self.body)
        # If not, it may count a token's position from the first column, padding and all.
        self.takes_positions = "position_ids" in signature(self.body.forward).parameters
        self._stepper = Stepper()
        self.positions = limit = getattr(self.body.config, "max_position_embeddings", None)
        if limit and space.max_length > limit:
            raise UserError(
                f"vocabulary.max_length: {settings.network} reads at most {limit} tokens"
            )

    @classmethod
    def blank(cls, settings: GeneratorSettings, space: Space, stored: dict[str, Any]) -> Self:
        """For a model file's weights."""
        if "base" not in stored:
            return cls(settings, space, hub.blank_network(CAUSAL_CLASS, stored["config"]), stored)
        hub.require_base(stored["base"])
        network = cls._opened(stored["base"], Path(), space, stored["end"], mapped=True)
        return cls(settings, space, network, stored)

    @classmethod
    def pretrained(
        cls, settings: GeneratorSettings, space: Space, vocabulary: Subwords, folder: Path
    ) -> Self:
        # A folder has no name that another machine could fetch, so its weights are all stored.
        on_base = bool(settings.adapter_rank) and not hub.is_folder(settings.network, folder)
        network = cls._opened(settings.network, folder, space, vocabulary.end, mapped=on_base)
        facts = cls._facts(network, vocabulary, settings, folder)
        if on_base:
            facts |= {"base": hub.pinned(settings.network), "end": vocabulary.end}
        return cls.checked(settings, space, network, facts)

    @classmethod
    def checked(
        cls, settings: GeneratorSettings, space: Space, network: Any, facts: dict[str, Any]
    ) -> Self:
        policy = cls(settings, space, network, facts)
        policy._require_equal_to(network)
        return policy

    @classmethod
    def _opened(cls, name: str, folder: Path, space: Space, end: int, mapped: bool) -> Any:
        network = hub.pretrained_network(cls.auto_class, name, folder, cls.unused_tower, mapped)
        if len(network.get_output_embeddings().weight) < space.size:
            raise UserError(f"{name} has no weights for some of its tokenizer's tokens")
        network.resize_token_embeddings(space.size)  # drops the rows that only pad the matrix
        swap_end(network, end)
        return network

    @classmethod
    def _facts(
        cls, network: Any, vocabulary: Subwords, settings: GeneratorSettings, folder: Path
    ) -> dict[str, Any]:
        if settings.instruction is not None:
            raise UserError("pretrain.generator.instruction is for a captioner, and not for text")
        first = network.config.bos_token_id
        known = first is not None and first < len(vocabulary)
        return {"first": vocabulary.swapped([first])[0] if known else BOUNDARY}

    @torch.no_grad()
    def _require_equal_to(self, network: Any) -> None:
        """Stepping through our cache must give the model's own logits."""
        tokens = torch.tensor([[self.facts["first"], 1, 2]], device=self.device)
        try:
            state = self.prefixes(tokens[:, 1:], self.begin(1))
            ours = self.step(tokens[0, 2:], self.select(state, slice(1)))[0]
            equal = torch.allclose(ours, network(tokens).logits[:, -1], rtol=1e-3, atol=1e-3)
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            equal = False
        if not equal:
            raise UserError(
                f"{self.settings.network} cannot be a generator: that takes a causal model with a "
                "key-value cache, whose logits are a linear function of its last layer"
            )

    def require_prompts(self) -> None:
        if not self.takes_positions:
            raise UserError(
                f"{self.settings.network} cannot read prompts of several lengths together: "
                f"a {self.body.config.model_type} takes no positions for its tokens"
            )

    def architecture(self) -> dict[str, Any]:
        return self.facts | {"config": hub.configuration(self.body)}

    def place(self, device: torch.device) -> Self:
        super().place(device)
        if "base" in self.facts and self.settings.bfloat16 and has_bfloat16(device):
            if self.bfloat16_error is None:
                self.bfloat16_error = self._error_in_bfloat16()
            self.in_bfloat16 = self.bfloat16_error <= _MOST_BFLOAT16_ERROR
        if self.in_bfloat16:
            adapters.cast_to_bfloat16(self.body)
        else:
            widen(self)
        return self

    @torch.no_grad()
    def _error_in_bfloat16(self) -> float:
        """The mean change of a token's log-probability, over a few sentences.

        It is of the base alone, so a model has one precision before, in and after its training.
        """
        tokenizer, end = hub.open_pretrained("AutoTokenizer", self.facts["base"]), self.facts["end"]
        ids = tokenizer(_PROBE, add_special_tokens=False).input_ids
        ids = [BOUNDARY, *(end if token == BOUNDARY else token for token in ids)]
        tokens = torch.tensor(ids[: self.positions], device=self.device)
        vectors = self._embed(tokens[None, :-1], self.facts["first"])

        def log_probs(rounded: bool) -> Tensor:
            with torch.autocast(self.device.type, torch.bfloat16, rounded):
                hidden = self._run(vectors)[0]
            logits: Tensor = self.output(hidden)
            return logits.log_softmax(1).gather(1, tokens[1:, None])

        with adapters.base_alone(self.body):
            return float((log_probs(True) - log_probs(False)).abs().mean())

    def copy(self) -> Self:
        """It shares what an adapter leaves frozen."""
        return deepcopy(self, {id(frozen): frozen for frozen in self.buffers()})

    @property
    def longest(self) -> int:
        request = sum(len(self.facts.get(part, ())) for part in ("before", "after"))
        return request + self.cells + self.space.max_length

    def rows_at_once(self, most: int, condition: Condition = NO_CONDITION) -> int:
        if condition.prompt is None:
            return super().rows_at_once(most)
        prompts = condition.prompt.cpu().unique(dim=0)
        tokens = int((prompts != NO_TOKEN).sum()) // condition.rows
        tokens += min(self.space.max_length, _USUAL_RESPONSE)
        return self._fitting(most, self._floats_for(tokens))

    def start(self, count: int, condition: Condition) -> State:
        hidden = self.output.weight.new_zeros(count, self.output.in_features)
        if condition.is_empty:
            first = torch.full((count,), self.facts["first"], device=self.device)
            return hidden, Cache.empty(count, self.device, (first,))
        prefixes, firsts = prefixes_of(condition, count, self.facts)
        numbers = {prefix: number for number, prefix in enumerate(dict.fromkeys(prefixes))}
        read = self._cache_of(list(numbers), condition, count)
        owners, first = torch.tensor([[numbers[p] for p in prefixes], firsts], device=self.device)
        cache = Cache.empty(count, self.device, (first,))
        return hidden, cache._replace(entries=read.entries[owners], store=read.store)

    def _cache_of(self, prefixes: list[Tokens], condition: Condition, count: int) -> Cache:
        """A row for each prefix, with room for `count` sentences.

        A CPU first reads what they all begin with. Anywhere else, one more pass costs more.
        """
        on_cpu = cpu_path(self.output.weight)
        shared = packing.shared_length(prefixes) if on_cpu else 0
        lengths = [len(prefix) - shared for prefix in prefixes]
        limits = (_PREFIX_TOKENS, 0.75) if on_cpu else (32 * _PREFIX_TOKENS, 0.25)
        groups = packing.of_like_length(lengths, *limits)
        room = shared + sum(len(group) * lengths[group[0]] for group in groups)
        stem = Cache.empty(1, self.device).with_room(room + count * self.steps_ahead)

        def read_on(cache: Cache, rows: list[Tokens]) -> Cache:
            if not (width := len(rows[0])):
                return cache
            padded = [row + (BOUNDARY,) * (width - len(row)) for row in rows]
            tokens, cache = torch.tensor(padded, device=self.device), cache.extended(width)
            self._attend(embedded(tokens, self.body.get_input_embeddings(), condition), cache)
            return cache

        stem = read_on(stem, [prefixes[0][:shared]])
        entries = stem.entries.new_zeros(len(prefixes), shared + max(lengths))
        for group in groups:
            copies = stem.rows(stem.ancestors.expand(len(group)))
            cache = read_on(copies, [prefixes[number][shared:] for number in group])
            # The padding moves from the right, where it changed nothing, to the left.
            shifts = entries.new_tensor([entries.shape[1] - len(prefixes[n]) for n in group])
            columns = torch.arange(entries.shape[1], device=self.device) - shifts[:, None]
            entries[group] = F.pad(cache.entries, (1, 0)).gather(1, (columns + 1).clamp(min=0))
        return stem._replace(entries=entries, ancestors=stem.ancestors.expand(len(prefixes)))

    def advance(self, token: Tensor, state: State) -> State:
        if cpu_path(token):
            return self._advance_each_once(token, state)
        if torch.is_grad_enabled() or not self.takes_positions:
            return super().advance(token, state)
        return self._stepper(self, token, state[1])

    def _advance_each_once(self, token: Tensor, state: State) -> State:
        """Rows that have read the same share their entries, as a prompt's cool samples long do."""
        cache: Cache = state[1]
        last = F.pad(cache.entries[:, -1:], (1, 0))[:, -1]  # it stands for all before it
        read = torch.stack([last, cache.fixed[0][cache.ancestors], token], 1)
        different, places = read.unique(dim=0, return_inverse=True)
        numbers = torch.arange(len(token), device=token.device)
        rows = torch.empty_like(different[:, 0]).scatter_(0, places, numbers)
        return self.select(super().advance(token[rows], self.select(state, rows)), places)

    def attend(self, tokens: Tensor, cache: Cache) -> Tensor:
        return self._attend(self._embed(tokens, cache.fixed[0][cache.ancestors, None]), cache)

    def _attend(self, vectors: Tensor, cache: Cache) -> Tensor:
        steps, mask = vectors.shape[1], cache.visible
        if steps == 1 and self.packable:
            # transformers would drop a plain mask that hides nothing, and then attend with one
            # head at a time. With this one, the heads that share keys go together, 5 times as fast.
            mask = mask[:, None, None]
        ours = as_hub_cache(cache, self.layers(), steps)
        return self._run(vectors, mask, cache.positions(steps), ours)

    def laid_out(self, inputs: Tensor, condition: Condition) -> Condition:
        prefixes, firsts = prefixes_of(condition, len(inputs), self.facts)
        lengths = self._live(inputs).sum(1).tolist()
        rows = zip(firsts, inputs[:, : max(lengths)].tolist(), lengths, strict=True)
        sentences = [(first, *row[1:length]) for first, row, length in rows]
        if not self.packable:
            layout = packing.apart(prefixes, sentences, inputs, self.positions)
        elif cpu_path(inputs):
            layout = packing.in_streams(prefixes, sentences, inputs.device)
        else:
            layout = packing.in_rows(prefixes, sentences, inputs.device)
        return replace(condition, layout=layout)

    def read(self, inputs: Tensor, condition: Condition, dropout: float) -> Tensor:
        """Any dropout turns the model's own on too, at its own rates."""
        layout: Layout = condition.layout
        if layout is None and condition.is_empty and not cpu_path(inputs):
            layout = packing.as_given(inputs.masked_fill(inputs == BOUNDARY, self.facts["first"]))
        elif layout is None:
            layout = self.laid_out(inputs, condition).layout
        rerun = layout.rerun if torch.is_grad_enabled() else 0
        # A record cannot save the state of the random generator, which only dropout needs.
        again = partial(checkpoint, self._read, use_reentrant=False, preserve_rng_state=dropout > 0)
        hidden = [again(block, condition, dropout) for block in layout.blocks[:rerun]]
        hidden += [self._read(block, condition, dropout) for block in layout.blocks[rerun:]]
        places = F.pad(layout.places, (0, inputs.shape[1] - layout.places.shape[1]))
        return F.embedding(places, torch.cat(hidden))

    def _read(self, block: Block, condition: Condition, dropout: float) -> Tensor:
        """(R * W, H)."""
        vectors = embedded(block.tokens, self.body.get_input_embeddings(), condition)
        if not self.packable:
            return self._run(vectors, dropout=dropout).flatten(0, 1)
        if not cpu_path(vectors):
            return self._run(vectors, block.mask(), block.positions, dropout=dropout).flatten(0, 1)
        unread = vectors.new_empty(1, 1, 0, 0)  # or transformers would make a mask of its own
        return self._run(vectors, unread, block.positions, None, dropout, chunks=block.chunks())[0]

    def _embed(self, tokens: Tensor, first: Tensor | int) -> Tensor:
        ids = torch.where(tokens == BOUNDARY, first, tokens)
        return cast(Tensor, self.body.get_input_embeddings()(ids))

    def _run(
        self,
        vectors: Tensor,
        mask: Tensor | None = None,
        positions: Tensor | None = None,
        cache: Any = None,
        dropout: float = 0.0,
        **for_attention: Any,
    ) -> Tensor:
        """(N, S, H) -> (N, S, H)."""
        if self.body.training != (dropout > 0):  # it visits every layer
            self.body.train(dropout > 0)
        kind = vectors.device.type
        enabled = self.in_bfloat16 or torch.is_autocast_enabled(kind)
        with torch.autocast(kind, torch.bfloat16, enabled), sdpa_kernel(_ATTENTION):
            result = self.body(
                inputs_embeds=vectors,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=cache is not None,
                **for_attention,
            )
        return cast(Tensor, result.last_hidden_state.float())

    def layers(self) -> int:
        return int(self.body.config.num_hidden_layers)

    def key_width(self) -> int:
        heads = getattr(self.body.config, "num_attention_heads", 1)
        shared = getattr(self.body.config, "num_key_value_heads", heads)
        return super().key_width() * shared // heads // (2 if self.in_bfloat16 else 1)


def language_part(network: Any) -> Any:
    """Without the output layer, and without a captioner's vision tower."""
    return getattr(network.base_model, "text_model", network.base_model)


def swap_end(network: Any, end: int) -> None:
    """From the tokenizer's order of rows to ours, or back."""
    layers = network.get_input_embeddings(), network.get_output_embeddings()
    pair = [BOUNDARY, end]
    for weight in {parameter for layer in layers for parameter in layer.parameters()}:
        weight.data[pair] = weight.data[pair[::-1]]
