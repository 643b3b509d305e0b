"""torchvision's ResNet up to its pooling layer, with pretrained weights or not at all."""

import pickle
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from PIL.Image import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.transforms import functional as transforms

from rankgan.core.errors import UserError
from rankgan.core.files import require_file
from rankgan.core.hub import repository
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.images.backbone import Backbone
from rankgan.data.images.extractor import CROP, WEIGHT_SUFFIXES, Extractor

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's


def find_weights(extractor: Extractor, folder: Path, remedy: str) -> Path:
    """The weights file: one in `folder`, or one from the model hub or its cache."""
    name = extractor.weights
    if extractor.backbone == "other" or name is None:
        raise UserError("features from backbone 'other' can only be given precomputed")
    if name.endswith(WEIGHT_SUFFIXES):
        if not (folder / name).is_file():
            raise UserError(f"{folder / name}: no such weights file. {remedy}")
        return folder / name
    try:
        file, revision = (repository(name), "model.safetensors"), name.partition("@")[2] or None
        cached = try_to_load_from_cache(*file, revision=revision)
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(*file, revision=revision)
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise UserError(
            f"cannot get the weights {name} from huggingface.co ({type(error).__name__}). "
            f"Download its model.safetensors elsewhere. {remedy}"
        ) from None


def load_resnet(backbone: str, weights: Path) -> nn.Module:
    """The plain network, with the classifier taken off."""
    require_file(weights)
    with CPU, torch.random.fork_rng(devices=[]):
        network: nn.Module = torchvision.models.get_model(backbone)
    network.fc = nn.Identity()
    try:
        if weights.suffix == ".safetensors":
            state = load_file(weights)
        else:
            state = torch.load(weights, map_location=CPU, weights_only=True)
        network.load_state_dict({k: v for k, v in state.items() if not k.startswith("fc.")})
    except (
        SafetensorError,
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        AttributeError,
    ) as error:
        cause = " ".join(str(error).split())[:160]
        raise UserError(f"{weights}: not the weights of a {backbone} ({cause})") from None
    return network.eval()


def _fold_batch_norm(module: nn.Module) -> None:
    children = list(module.named_children())
    for (name, layer), (next_name, after) in pairwise(children):
        if isinstance(layer, nn.Conv2d) and isinstance(after, nn.BatchNorm2d):
            setattr(module, name, fuse_conv_bn_eval(layer, after))
            setattr(module, next_name, nn.Identity())
    for _, child in children:
        _fold_batch_norm(child)


def _prepare(extractor: Extractor, picture: Image) -> Tensor:
    """(3, 224, 224) bytes."""
    size = [extractor.resize] * (1 if extractor.crop else 2)
    mode = torchvision.transforms.InterpolationMode(extractor.interpolation)
    picture = transforms.center_crop(transforms.resize(picture, size, mode), [CROP])
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


class ResNet(Backbone):
    def __init__(self, extractor: Extractor, weights: Path, runtime: Runtime) -> None:
        network = load_resnet(extractor.backbone, weights)
        super().__init__(extractor, network, partial(_prepare, extractor), runtime)
        _fold_batch_norm(network)
        network.to(runtime.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.body = nn.Sequential(*list(network.children())[:-2])  # up to the pooling
        self.mean, self.std = (
            255 * torch.tensor([MEAN, STD], device=runtime.device)[..., None, None]
        )

    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pixels = pixels.contiguous(memory_format=torch.channels_last)
        maps = self.body((pixels - self.mean) / self.std)
        return F.adaptive_avg_pool2d(maps, 1).flatten(1), maps
