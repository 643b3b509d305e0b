"""A model that came from the hub, as a folder that plain transformers loads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import torch
from tokenizers import Tokenizer, processors

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.core.files import write_text
from rankgan.data.chat import ChatSubwords
from rankgan.data.subwords import Subwords
from rankgan.models.generators.hub.adapters import merged
from rankgan.models.generators.hub.captioner import HubCaptioner, request
from rankgan.models.generators.hub.policy import CAUSAL_CLASS, HubPolicy, language_part, swap_end
from rankgan.models.model_file import ModelParts

_README = """Fine-tuned from `{base}`, whose licence applies. In this folder:

```python
from transformers import pipeline

{usage}
```
"""
_FOR_TEXT = 'print(pipeline("text-generation", ".")("The")[0]["generated_text"])'
_FOR_LABELS = "labels = {labels!r}  # the only prompts that it has learned\n"
_FOR_CHAT = """chat = [{{"role": "user", "content": {prompt}}}]
print(pipeline("text-generation", ".")(chat)[0]["generated_text"][-1]["content"])"""
_FOR_IMAGES = """request = {request}
request[0]["content"][0]["url"] = "picture.jpg"
captioner = pipeline("image-text-to-text", ".")
print(captioner(text=request, return_full_text=False)[0]["generated_text"])"""


def require_exportable(model: ModelParts, name: str) -> HubPolicy:
    if not isinstance(generator := model.require_generator(), HubPolicy):
        raise UserError(
            f"{name} is a network of rankgan's own ({generator.settings.network}), which "
            "transformers does not have; only a model that started from the hub can be exported"
        )
    return generator


@torch.no_grad()
def write_export(
    folder: Path, generator: HubPolicy, vocabulary: Subwords, tower: str, labels: Sequence[str] = ()
) -> None:
    """The adapter is merged in. `tower` names a captioner's base, for its vision tower."""
    if isinstance(generator, HubCaptioner):
        usage = _FOR_IMAGES.format(request=request(generator.settings.instruction))
        network, reader = (
            hub.pretrained_network(generator.auto_class, tower),
            hub.open_processor(tower),
        )
        network.resize_token_embeddings(len(vocabulary))
    else:
        network = hub.blank_network(CAUSAL_CLASS, generator.architecture()["config"])
        if isinstance(vocabulary, ChatSubwords):
            usage, reader = _chat_usage(labels), _chat_tokenizer(vocabulary)
        else:
            (first,) = vocabulary.swapped([generator.facts["first"]])
            usage, reader = _FOR_TEXT, _tokenizer(vocabulary, first)
    parts = {
        language_part(network): generator.body,
        network.get_output_embeddings(): generator.output,
    }
    for plain, ours in parts.items():
        for key, weight in plain.named_parameters():
            weight.copy_(merged(ours, key))
    swap_end(network, vocabulary.end)
    network.generation_config = hub.transformers().GenerationConfig(
        do_sample=usage == _FOR_TEXT,
        eos_token_id=vocabulary.end,
        pad_token_id=vocabulary.end,
        max_new_tokens=generator.space.max_length,
    )
    network.save_pretrained(folder)
    reader.save_pretrained(folder)
    base = generator.facts.get("base") or Path(generator.settings.network).name
    write_text(folder / "README.md", _README.format(base=base, usage=usage))


def _chat_usage(labels: Sequence[str]) -> str:
    if not labels:
        return _FOR_CHAT.format(prompt='"Your prompt"')
    return _FOR_LABELS.format(labels=list(labels)) + _FOR_CHAT.format(prompt="labels[0]")


def _chat_tokenizer(vocabulary: ChatSubwords) -> Any:
    """Its special tokens stay the model's own, since the template may name them."""
    inner = Tokenizer.from_str(vocabulary.definition)
    return hub.transformers().PreTrainedTokenizerFast(
        tokenizer_object=inner,
        chat_template=vocabulary.template,
        padding_side="left",
        **{"pad_token": inner.id_to_token(vocabulary.end)} | vocabulary.special_tokens,
    )


def _tokenizer(vocabulary: Subwords, first: int) -> Any:
    """It begins each text with the token that began every training sentence."""
    inner = Tokenizer.from_str(vocabulary.definition)
    start, end = (cast(str, inner.id_to_token(token)) for token in (first, vocabulary.end))
    inner.post_processor = processors.TemplateProcessing([start, "$A"], None, [(start, first)])
    return hub.transformers().PreTrainedTokenizerFast(
        tokenizer_object=inner, bos_token=start, eos_token=end, pad_token=end, padding_side="left"
    )
