"""The timed jobs of a hub model: a network of SmolLM2-135M's shape, with random weights."""

import copy
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F

from benchmarks import stand_ins, synthetic, textbook
from benchmarks.harness import Comparison
from benchmarks.training import ENDLESS, updates
from rankgan.core import hub
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.sequences import Space
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.hub.policy import CAUSAL_CLASS, HubPolicy
from rankgan.models.generators.policy import GeneratorSettings
from rankgan.training.likelihood import LikelihoodStep, PretrainSettings

WORDS, LENGTH, RANK = 49_152, 32, 16


def _networks(space: Space, device: torch.device) -> tuple[HubPolicy, Any, dict[str, Any]]:
    """Ours with an adapter, transformers' own in the same precision, and what a record says."""
    config = {"model_type": "llama", "vocab_size": WORDS, "tie_word_embeddings": True}
    settings = GeneratorSettings(network="llama", adapter_rank=RANK)
    with initialising(Key(0)):
        theirs = hub.blank_network(CAUSAL_CLASS, config | stand_ins.SMOLLM)
        ours = HubPolicy(settings, space, copy.deepcopy(theirs), {"first": 0, "base": "random"})
    ours.bfloat16_error = 0.0  # or `place` would fetch a tokenizer to measure it
    dtype = torch.bfloat16 if ours.place(device).in_bfloat16 else torch.float32
    about = {"network": "SmolLM2-135M's shape", "weights": "random", "dtype": str(dtype)}
    return ours, theirs.to(device, dtype), about


def _adapted(network: Any) -> Any:
    from peft import LoraConfig, get_peft_model

    return get_peft_model(network, LoraConfig(r=RANK, target_modules="all-linear"))


def adapter(runtime: Runtime, scratch: Path) -> Comparison:
    """Updates of an adapter of rank 16 by likelihood, each on 16 rows of 32 tokens."""
    count, rows = 2 if runtime.device.type == "cpu" else 20, 16
    space = Space(WORDS, LENGTH, has_end=False)  # so that neither side has padding
    ours, theirs, about = _networks(space, runtime.device)
    train, theirs = synthetic.split(count * rows, space, runtime.device), _adapted(theirs)
    settings = PretrainSettings(epochs=ENDLESS, batch_size=rows, lr=1e-4)
    optimiser = torch.optim.Adam([p for p in theirs.parameters() if p.requires_grad], settings.lr)

    def plain() -> None:
        for batch in train.batches(rows):
            logits = theirs(F.pad(batch.tokens[:, :-1], (1, 0)), use_cache=False).logits
            loss = F.cross_entropy(logits.flatten(0, 1).float(), batch.tokens.flatten())
            textbook.update(theirs, optimiser, loss)

    return Comparison(
        updates([LikelihoodStep(ours, train, settings, runtime)] * count, runtime),
        plain,
        "peft",
        extra=lambda result: about | {"seconds_an_update": result["seconds"] / count},
    )


def hub_sample(runtime: Runtime, scratch: Path) -> Comparison:
    """64 samples of 32 tokens, at temperature 1 from the whole vocabulary. Hardly any ends early.

    Ours runs its adapter too. `generate` has the plain network, as after merging one.
    """
    count = 64
    ours, theirs, about = _networks(Space(WORDS, LENGTH, has_end=True), runtime.device)
    first = torch.zeros(count, 1, dtype=torch.long, device=runtime.device)
    options = {"do_sample": True, "top_k": 0, "eos_token_id": 0, "pad_token_id": 0}
    options |= {"max_new_tokens": LENGTH}
    return Comparison(
        lambda: sample(ours, count, Key(0)),
        lambda: theirs.generate(first, attention_mask=torch.ones_like(first), **options),
        "generate",
        extra=lambda _: about,
    )
