"""Networks of the hub's architectures with random weights, for timing and for tests."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, pre_tokenizers

from rankgan.core import hub
from rankgan.core.files import write_text
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import VocabularySettings

Sizes = dict[str, Any]
_COMMIT = "0" * 40
_TEMPLATE = (
    "<|end|>User:{% for part in messages[0].content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>\nIt:"
)


def layers(width: int, inner: int, count: int, heads: int, **more: int) -> Sizes:
    sizes = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": count}
    return sizes | {"num_attention_heads": heads, **more}


SMOLLM = layers(576, 1536, 30, 9, num_key_value_heads=3)  # SmolLM2-135M's, and SmolVLM-256M's text


def in_cache(cache: Path, name: str) -> Path:
    """The folder that the hub's client takes for this model, when `cache` is its cache."""
    folder = cache / f"models--{name.replace('/', '--')}"
    (folder / "refs").mkdir(parents=True)
    write_text(folder / "refs/main", _COMMIT)
    return folder / "snapshots" / _COMMIT


def tokenizer(texts: list[str], learned: int, size: int = 0) -> Any:
    """Subwords from `texts`. Words that no text is cut into fill it up to `size`."""
    definition = json.loads(Subwords.train(texts, VocabularySettings(size=learned)).definition)
    known = definition["model"]["vocab"]
    known |= {f"Ġfiller{number}": number for number in range(len(known), size)}
    inner = Tokenizer.from_str(json.dumps(definition))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return hub.transformers().PreTrainedTokenizerFast(tokenizer_object=inner, pad_token="<|end|>")


def write_captioner(folder: Path, reader: Any, text: Sizes, vision: Sizes, scale: int) -> Path:
    """Of SmolVLM's family. A token stands for `scale` x `scale` of an image's patches."""
    library, side = hub.transformers(), vision["image_size"]
    marks = ["<global-img>", "<fake_token_around_image>", "<image>", "<end_of_utterance>"]
    reader.add_tokens(marks, special_tokens=True)
    reader.eos_token = marks[-1]
    images = library.Idefics3ImageProcessor(max_image_size={"longest_edge": side})
    cells = (side // vision["patch_size"] // scale) ** 2
    processor = library.Idefics3Processor(images, reader, cells, chat_template=_TEMPLATE)
    config = library.Idefics3Config(
        text_config=text | {"model_type": "llama", "vocab_size": len(reader)},
        vision_config=vision,
        image_token_id=reader.convert_tokens_to_ids("<image>"),
        scale_factor=scale,
        pad_token_id=0,
    )
    with initialising(Key(0)):
        library.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def write_encoder(folder: Path, reader: Any, sizes: Sizes) -> Path:
    """A BERT."""
    library = hub.transformers()
    config = library.BertConfig(vocab_size=len(reader), **sizes)
    with initialising(Key(0)):
        library.BertModel(config).save_pretrained(folder)
    reader.save_pretrained(folder)
    return folder
