"""The networks that turn image files into pooled features, and into a grid if asked."""

import hashlib
import math
import pickle
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
import torchvision
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.transforms import functional as transforms

from rankgan.core import hub
from rankgan.core.devices import cpu_path, has_bfloat16
from rankgan.core.errors import UserError
from rankgan.core.files import require_file
from rankgan.core.products import replace_linear_layers, widen
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.image_files import open_image
from rankgan.features.settings import CROP, WEIGHT_SUFFIXES, Extractor

Prepare = Callable[[Image.Image], Tensor]
BLANK = Image.new("RGB", (CROP, CROP))
_UNREADABLE = (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, AttributeError)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # ImageNet's


class Backbone(ABC):
    def __init__(
        self, extractor: Extractor, network: nn.Module, prepare: Prepare, runtime: Runtime
    ) -> None:
        # Of the numbers and not the file, so that the same weights match in either file format.
        hashed = hashlib.sha256()
        for weight in network.parameters():
            hashed.update(weight.detach().float().contiguous().numpy().data)
        self.extractor = extractor.model_copy(update={"weights_sha256": hashed.hexdigest()})
        self.prepare, self.runtime = prepare, runtime

    @abstractmethod
    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, height, width) -> pooled features (B, F), and their map (B, F, rows, columns)."""

    @torch.no_grad()
    def __call__(
        self, paths: Sequence[Path], batches: Sequence[list[int]], workers: int = 0
    ) -> Iterator[tuple[Tensor, Sequence[str]]]:
        """For each batch of positions in `paths`: (B, (1 + cells) * F), and each file's error."""
        last = None
        # Threads, since forking a threaded process can deadlock. Pillow releases the GIL.
        with ThreadPoolExecutor(max(1, workers)) as pool:
            each = pool.map if workers else map
            for batch in batches:
                # The filters are the whole process's, so `open_image`'s own would race.
                with CPU, warnings.catch_warnings():
                    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
                    pixels, errors = zip(*each(self._load, [paths[i] for i in batch]), strict=True)
                if last:  # only now, so that a GPU worked on it while this batch was loaded
                    yield last
                last = self._features(torch.stack(pixels)), errors
        if last:
            yield last

    @torch.no_grad()
    def of_blank(self) -> Tensor:
        """((1 + cells) * F,), of a black image."""
        with CPU:
            pixels = self.prepare(BLANK)
        return self._features(pixels[None])[0]

    def _load(self, path: Path) -> tuple[Tensor, str]:
        """An image's pixels and '', or blank ones and what is wrong with the file."""
        try:
            image = open_image(path)
        except UserError as error:
            return self.prepare(BLANK), str(error)
        if self.extractor.crop and max(image.size) > 20 * (side := min(image.size)):
            # Resizing all of a thin strip could take gigabytes, and only its middle is kept.
            left, top = (round((length - side) / 2) for length in image.size)
            image = image.crop((left, top, left + side, top + side))
        return self.prepare(image), ""

    def _features(self, pixels: Tensor) -> Tensor:
        with self.runtime.autocast():
            features, maps = self.see(pixels.to(self.runtime.device))
        if self.extractor.grid:
            features = torch.cat([features, *_cells(maps.float(), self.extractor.grid)], 1)
        return features.float()


def _cells(maps: Tensor, grid: int) -> list[Tensor]:
    """(B, F, rows, columns) -> each cell's mean (B, F), row by row.

    This is `adaptive_avg_pool2d`, which on MPS takes only sides that the grid divides.
    """
    rows, columns = (
        [slice(cell * side // grid, math.ceil((cell + 1) * side / grid)) for cell in range(grid)]
        for side in maps.shape[2:]
    )
    return [maps[:, :, row, column].mean((2, 3)) for row in rows for column in columns]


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
        file, revision = (hub.repository(name), "model.safetensors"), name.partition("@")[2] or None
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
    except _UNREADABLE as error:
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


def _resnet_pixels(extractor: Extractor, image: Image.Image) -> Tensor:
    """(3, 224, 224) bytes."""
    size = [extractor.resize] * (1 if extractor.crop else 2)
    mode = torchvision.transforms.InterpolationMode(extractor.interpolation)
    image = transforms.center_crop(transforms.resize(image, size, mode), [CROP])
    return torch.from_numpy(np.array(image)).permute(2, 0, 1)


class ResNet(Backbone):
    """torchvision's, up to its pooling layer, with pretrained weights or not at all."""

    def __init__(self, extractor: Extractor, weights: Path, runtime: Runtime) -> None:
        network = load_resnet(extractor.backbone, weights)
        super().__init__(extractor, network, partial(_resnet_pixels, extractor), runtime)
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


def _hub_pixels(processor: Any, squeeze_to: int, image: Image.Image) -> Tensor:
    """With 0, as the model's own preprocessing has it."""
    whole = {"do_center_crop": False, "size": {"height": squeeze_to, "width": squeeze_to}}
    if squeeze_to and type(processor).__name__.startswith("ConvNext"):  # it crops as it resizes
        image = image.resize((squeeze_to, squeeze_to), processor.resample)
        whole = {"do_resize": False}
    options = whole if squeeze_to else {}
    pixels: Tensor = processor(image, return_tensors="pt", **options).pixel_values
    return pixels[0]


class HubVision(Backbone):
    """A vision model from the hub, with its own preprocessing."""

    def __init__(self, extractor: Extractor, name: str, folder: Path, runtime: Runtime) -> None:
        with CPU:
            network = hub.pretrained_network("AutoModel", name, folder)
            self.network = getattr(network, "vision_model", network)  # CLIP has two towers
            if self.network.main_input_name != "pixel_values":
                raise UserError(f"{name} is not a vision model")
            replace_linear_layers(self.network)
            processor = hub.open_pretrained("AutoImageProcessor", name, folder)
            try:
                side = _hub_pixels(processor, 0, BLANK).shape[-1]
                prepare = partial(_hub_pixels, processor, 0 if extractor.crop else side)
                pixels = prepare(BLANK)
                with torch.no_grad():
                    once, again = (self.see(pixels[None])[0] for _ in range(2))
            except Exception as error:  # an architecture that wants more than pixels, in any way
                cause = " ".join(str(error).split())[:160]
                raise UserError(f"{name} cannot be a backbone ({cause})") from None
        if not torch.allclose(once, again):
            raise UserError(f"{name} cannot be a backbone: its features of a picture are random")
        smooth = "bilinear" if processor.resample == Image.Resampling.BILINEAR else "bicubic"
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


def _tile(processor: Any, image: Image.Image) -> Tensor:
    pixels: Tensor = processor([image], return_tensors="pt").pixel_values
    return pixels[0, 0]


class VisionTower(Backbone):
    """A pretrained captioner's own. The grid's cells are the vectors that it reads as tokens."""

    def __init__(self, extractor: Extractor, name: str, folder: Path, runtime: Runtime) -> None:
        with CPU:
            opened = hub.CAPTIONER_CLASS, name, folder, "text_config"
            whole = hub.pretrained_network(*opened, mapped=has_bfloat16(runtime.device)).model
        self.network = nn.ModuleList([whole.vision_model, whole.connector])
        replace_linear_layers(self.network)
        widen(self.network, (x.weight for x in self.network.modules() if isinstance(x, nn.Linear)))
        found = {"crop": False, "interpolation": "bicubic", "grid": math.isqrt(whole.image_seq_len)}
        found["width"] = whole.config.text_config.hidden_size
        found["resize"] = whole.config.vision_config.image_size
        prepare = partial(_tile, hub.open_processor(name, folder).image_processor)
        super().__init__(extractor.model_copy(update=found), self.network, prepare, runtime)
        self.network.to(runtime.device)

    def see(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        tower, connector = self.network
        tiles = pixels.split(1 if cpu_path(pixels) else len(pixels))  # one fills a CPU's cache
        with torch.autocast(pixels.device.type, torch.bfloat16, has_bfloat16(pixels.device)):
            tokens = torch.cat([connector(tower(tile).last_hidden_state) for tile in tiles]).float()
        return tokens.mean(1), tokens.mT.unflatten(2, (self.extractor.grid, -1))


def open_backbone(
    extractor: Extractor, folder: Path, remedy: str, runtime: Runtime, copy: Path | None = None
) -> Backbone:
    """With the weights that it names, from `folder` or the hub; or with a local `copy` of them."""
    if extractor.from_hub:
        if extractor.local and not (copy or (folder / str(extractor.weights)).is_dir()):
            raise UserError(f"{folder / str(extractor.weights)}: no such backbone folder. {remedy}")
        name = str(copy or hub.pinned(str(extractor.weights), folder))
        kind = VisionTower if hub.is_captioner(name, folder) else HubVision
        return kind(extractor.model_copy(update={"weights": name}), name, folder, runtime)
    file = copy or find_weights(extractor, folder, remedy)
    if not (copy or extractor.local):  # the cache's folder is named by its commit
        name = f"{hub.repository(str(extractor.weights))}@{file.parent.name}"
        extractor = extractor.model_copy(update={"weights": name})
    return ResNet(extractor, file, runtime)
