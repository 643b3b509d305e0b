"""A vision model from the hub as the backbone, with its own preprocessing."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image, Resampling
from torch import Tensor

from rankgan.core import hub
from rankgan.core.errors import UserError
from rankgan.core.products import replace_linear_layers
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.images.backbone import BLANK, Backbone
from rankgan.data.images.extractor import Extractor


def _prepare(processor: Any, squeeze_to: int, picture: Image) -> Tensor:
    """With 0, as the model's own preprocessing has it."""
    whole = {"do_center_crop": False, "size": {"height": squeeze_to, "width": squeeze_to}}
    if squeeze_to and type(processor).__name__.startswith("ConvNext"):  # it crops as it resizes
        picture = picture.resize((squeeze_to, squeeze_to), processor.resample)
        whole = {"do_resize": False}
    pixels: Tensor = processor(
        picture, return_tensors="pt", **(whole if squeeze_to else {})
    ).pixel_values
    return pixels[0]


class HubVision(Backbone):
    def __init__(self, extractor: Extractor, name: str, folder: Path, runtime: Runtime) -> None:
        with CPU:
            network = hub.pretrained_network("AutoModel", name, folder)
            self.network = getattr(network, "vision_model", network)  # CLIP has two towers
            if self.network.main_input_name != "pixel_values":
                raise UserError(f"{name} is not a vision model")
            replace_linear_layers(self.network)
            processor = hub.open_pretrained("AutoImageProcessor", name, folder)
            try:
                side = _prepare(processor, 0, BLANK).shape[-1]
                prepare = partial(_prepare, processor, 0 if extractor.crop else side)
                pixels = prepare(BLANK)
                with torch.no_grad():
                    once, again = (self.see(pixels[None])[0] for _ in range(2))
            except Exception as error:  # an architecture that wants more than pixels, in any way
                cause = " ".join(str(error).split())[:160]
                raise UserError(f"{name} cannot be a backbone ({cause})") from None
        if not torch.allclose(once, again):
            raise UserError(f"{name} cannot be a backbone: its features of a picture are random")
        smooth = "bilinear" if processor.resample == Resampling.BILINEAR else "bicubic"
        found = {"width": once.shape[1], "resize": pixels.shape[-1], "interpolation": smooth}
        super().__init__(extractor.model_copy(update=found), self.network, prepare, runtime)
        self.network.to(runtime.device)

    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Pooled is the class token where there is one, and otherwise the mean."""
        given = {"pixel_values": pixels}
        if self.network.config.model_type == "vit_mae":  # it would hide and shuffle patches
            self.network.config.mask_ratio = 0.0
            count = self.network.embeddings.patch_embeddings.num_patches
            given["noise"] = torch.arange(count, device=pixels.device).expand(len(pixels), -1)
        hidden = self.network(**given).last_hidden_state
        if hidden.dim() == 4:
            return hidden.mean((2, 3)), hidden
        side = math.isqrt(hidden.shape[1])  # the patches come last
        patches = hidden[:, -(side**2) :]
        pooled = hidden[:, 0] if hidden.shape[1] > side**2 else patches.mean(1)
        return pooled, patches.mT.unflatten(2, (side, side))
