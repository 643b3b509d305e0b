"""A tiny random captioner of SmolVLM's family, and plain transformers' use of one."""

import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, pre_tokenizers

from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import VocabularySettings
from rankgan.models.hub_captioner import REQUEST
from tests.helpers import HUB_SIZES, sentences

_TEMPLATE = (
    "<|end|>User:{% for part in messages[0].content %}"
    "{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end_of_utterance>\nIt:"
)


def write_captioner(folder):
    inner = Tokenizer.from_str(
        Subwords.train(sentences(50), VocabularySettings(size=290)).definition
    )
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, pad_token="<|end|>")
    marks = ["<global-img>", "<fake_token_around_image>", "<image>", "<end_of_utterance>"]
    tokenizer.add_tokens(marks, special_tokens=True)
    tokenizer.eos_token = marks[-1]
    pictures = transformers.Idefics3ImageProcessor(max_image_size={"longest_edge": 32})
    processor = transformers.Idefics3Processor(pictures, tokenizer, 4, chat_template=_TEMPLATE)
    config = transformers.Idefics3Config(
        text_config=HUB_SIZES | {"model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config=HUB_SIZES | {"image_size": 32, "patch_size": 8},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        scale_factor=2,
        pad_token_id=0,
    )
    with initialising(Key(0)):
        transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


@torch.no_grad()
def log_probability(folder, picture, caption):
    """Of the caption and the end of the turn."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    network = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype="float32")
    request = processor.apply_chat_template(REQUEST, add_generation_prompt=True)
    one_tile = {"do_image_splitting": False, "do_resize": False, "return_tensors": "pt"}
    given = processor(text=request, images=[Image.open(picture)], **one_tile)
    answer = torch.tensor(processor.tokenizer.encode(f" {caption}<end_of_utterance>"))
    ids = torch.cat([given.input_ids[0], answer[:-1]])
    logits = network(input_ids=ids[None], pixel_values=given.pixel_values).logits[0, -len(answer) :]
    return logits.log_softmax(1).gather(1, answer[:, None]).sum().item()
