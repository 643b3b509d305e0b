"""A tiny random captioner of SmolVLM's family, and plain transformers' use of one."""

import torch
import transformers
from PIL import Image

from benchmarks import stand_ins
from rankgan.models.generators.hub.captioner import request
from tests.helpers import HUB_SIZES, sentences

VISION = HUB_SIZES | {"image_size": 32, "patch_size": 8}


def write_captioner(folder):
    reader = stand_ins.tokenizer(sentences(50), 290)
    return stand_ins.write_captioner(folder, reader, HUB_SIZES, VISION, 2)


@torch.no_grad()
def log_probability(folder, picture, caption, instruction=None):
    """Of the caption and the end of the turn."""
    processor = transformers.AutoProcessor.from_pretrained(folder)
    network = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype="float32")
    asked = processor.apply_chat_template(request(instruction), add_generation_prompt=True)
    one_tile = {"do_image_splitting": False, "do_resize": False, "return_tensors": "pt"}
    given = processor(text=asked, images=[Image.open(picture)], **one_tile)
    answer = torch.tensor(processor.tokenizer.encode(f" {caption}<end_of_utterance>"))
    ids = torch.cat([given.input_ids[0], answer[:-1]])
    logits = network(input_ids=ids[None], pixel_values=given.pixel_values).logits[0, -len(answer) :]
    return logits.log_softmax(1).gather(1, answer[:, None]).sum().item()
