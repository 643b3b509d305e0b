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
from rankgan.vision.backbone import Extractor
from rankgan.vision.network import BLANK, Backbone


def _prepare(processor: Any, squeeze_to: int, picture: Image) -> Tensor:
    """With 0, as the model's own preprocessing has it."""
    whole = {"do_center_crop": False, "size": {"height": squeeze_to, "width": squeeze_to}}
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
            side = _prepare(processor, 0, BLANK).shape[-1]
            prepare = partial(_prepare, processor, 0 if extractor.crop else side)
            with torch.no_grad():
                pixels = prepare(BLANK)
                width = self.see(pixels[None])[0].shape[1]
        smooth = "bilinear" if processor.resample == Resampling.BILINEAR else "bicubic"
        found = {"width": width, "resize": pixels.shape[-1], "interpolation": smooth}
        super().__init__(extractor.model_copy(update=found), self.network, prepare, runtime)
        self.network.to(runtime.device)

    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Pooled is the class token where there is one, and otherwise the mean."""
        hidden = self.network(pixel_values=pixels).last_hidden_state
        if hidden.dim() == 4:
            return hidden.mean((2, 3)), hidden
        side = math.isqrt(hidden.shape[1])  # the patches come last
        patches = hidden[:, -(side**2) :]
        pooled = hidden[:, 0] if hidden.shape[1] > side**2 else patches.mean(1)
        return pooled, patches.mT.unflatten(2, (side, side))
