"""Pictures and feature files, through a real pretrained ResNet-18."""

import json
import os
import shutil
import struct
import zlib

import h5py
import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageOps
from safetensors.torch import load_file

import rankgan
from benchmarks import synthetic, textbook
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import initialising
from rankgan.data.feature_store import FeatureFile, FeatureStore
from rankgan.data.image_files import find_images, open_image
from rankgan.features import backbones
from rankgan.features.backbones import open_backbone
from rankgan.features.settings import FeatureSettings
from tests.helpers import HUB_SIZES, RUNTIME, cli, edit_params, refused, use_pictures

EXTRACTOR = FeatureSettings(backbone="resnet18").extractor()


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return backbones.find_weights(EXTRACTOR, tmp_path_factory.mktemp("none"), "")


def save_variant(kind, grey, path):
    rgb = grey.convert("RGB")
    if kind == "16-bit":
        Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(path, "PNG")
    elif kind == "rotated":
        exif = Image.Exif()
        exif[0x0112] = 6
        rgb.rotate(90, expand=True).save(path, "JPEG", exif=exif, quality=98)
    elif kind == "transparent":  # black ink on nothing
        Image.merge("LA", [grey.point(lambda _: 0), grey.point(lambda v: 255 - v)]).convert(
            "RGBA"
        ).save(path, "PNG")
    else:
        mode, form = kind.split()
        grey.convert(mode).save(path, form, quality=98)


@pytest.mark.parametrize(
    "kind",
    [
        "L JPEG",
        "CMYK JPEG",
        "P PNG",
        "P GIF",
        "RGB WEBP",
        "RGB PNG",
        "16-bit",
        "rotated",
        "transparent",
    ],
)
def test_a_picture_opens_as_a_viewer_shows_it(tmp_path, kind):
    grey = Image.linear_gradient("L").resize((48, 32))
    save_variant(kind, grey, tmp_path / "x.JPG")
    opened = np.asarray(open_image(tmp_path / "x.JPG"), float)
    np.testing.assert_allclose(opened, np.asarray(grey.convert("RGB")), atol=4)


def test_clutter_is_ignored(tmp_path):
    for name in (
        ".DS_Store",
        "._x.jpg",
        "Thumbs.db",
        "a/x.jpg",
        "b/x.jpg",
        "Y.JPG",
        ".git/z.png",
        "__MACOSX/x.jpg",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == ["Y.JPG", "a/x.jpg", "b/x.jpg"]


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "x.png")
    data = bytearray((tmp_path / "x.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "x.png").write_bytes(data)
    with pytest.raises(UserError, match="limit of 120,000,000 pixels"):
        open_image(tmp_path / "x.png")


@pytest.mark.parametrize("workers", [0, 2])
def test_features_equal_a_plain_torchvision_loop(tmp_path, weights, workers, monkeypatch):
    monkeypatch.delattr(os, "fork")  # it can deadlock a process that has threads
    paths = synthetic.photographs(tmp_path, 3)
    found = backbones.ResNet(EXTRACTOR, weights, RUNTIME)(paths, [[0, 1], [2]], workers)
    blocks, errors = zip(*found, strict=True)
    theirs = textbook.extract(
        backbones.load_resnet("resnet18", weights), EXTRACTOR, paths, tmp_path / "h5", 3
    )
    assert errors == (("", ""), ("",))
    torch.testing.assert_close(torch.cat(blocks), theirs, atol=1e-3, rtol=0)


def test_the_default_is_resnet152_with_torchvisions_preprocessing():
    how = FeatureSettings().extractor()
    assert (how.weights, how.resize, how.interpolation) == (
        "timm/resnet152.tv_in1k",
        256,
        "bilinear",
    )


@pytest.mark.parametrize(
    ("weights", "resize"), [("model.safetensors", 235), ("resnet50-0676ba61.pth", 256)]
)
def test_a_local_copy_keeps_its_weights_preprocessing(weights, resize):
    assert FeatureSettings(backbone="resnet50", weights=weights).extractor().resize == resize


def test_precomputed_features_of_unknown_origin_are_not_called_resnet152(tmp_path):
    with h5py.File(tmp_path / "f.h5", "w") as file:
        file["names"], file["features"] = ["a"], np.ones((1, 2048))
    with pytest.raises(UserError, match="unnamed weights"):
        FeatureSettings().describe(FeatureFile(tmp_path / "f.h5"))


def test_broken_pictures_are_named_and_the_rest_is_kept(project):
    folder = use_pictures(project)
    whole = (folder / "0003.png").read_bytes()
    (folder / "0003.png").write_bytes(whole[:200])
    (folder / "0005.png").write_bytes(b"")
    cli(project, "vocabulary", "c")
    message = refused(project, "features", "c")
    assert "0003.png: cannot be read" in message and "0005.png: empty" in message
    assert not (project / "data/features/c.h5").exists()
    (folder / "0003.png").write_bytes(whole)
    (folder / "0005.png").unlink()
    cli(project, "vocabulary", "c")
    assert "resuming with 10 of 11" in cli(project, "features", "c").stderr
    store = FeatureStore(project / "data/features/c.h5")
    assert store.read(np.arange(11)).any(1).all()
    assert store.extractor["weights"].startswith("timm/resnet18.a1_in1k@")


def test_features_serve_an_experiment_with_no_pictures_though_two_were_equal(project):
    folder = use_pictures(project)
    shutil.copy(folder / "0003.png", folder / "0005.png")
    assert "merged with an equal file: 1" in cli(project, "vocabulary", "c").stderr
    cli(project, "features", "c")
    shutil.copy(project / "data/features/c.h5", project / "data/raw/c/taken.h5")
    shutil.rmtree(folder)
    edit_params(project, {"experiments": {"c": {"data": {"precomputed": "taken.h5"}}}})
    cli(project, "vocabulary", "c")
    cli(project, "features", "c")
    store = FeatureStore(project / "data/features/c.h5")
    first, copy, other = store.pooled(["0003.png", "0005.png", "0004.png"])
    assert len(store.names) == 12
    assert first == pytest.approx(copy, abs=0.01) and first != pytest.approx(other, abs=0.01)


@pytest.mark.usefixtures("any_adversary")
def test_a_model_copied_alone_captions_pictures(project, tmp_path, weights):
    folder = use_pictures(project)
    torch.save(load_file(weights), project / "data/raw/c/mine.a1.pth")
    edit_params(project, {"experiments": {"c": {"features": {"weights": "mine.a1.pth"}}}})
    for command in (
        "vocabulary c",
        "features c",
        "pretrain c",
        "adversarial c cal",
        "encoder c",
        "evaluate c cal",
    ):
        cli(project, *command.split())
    model = shutil.copy(
        project / "runs/c/models/cal/0/model.safetensors", tmp_path / "alone.safetensors"
    )
    assert "Pass it as --weights" in refused(tmp_path, "caption", model, folder)

    lines = cli(
        tmp_path,
        "caption",
        model,
        folder,
        "-n",
        2,
        "--candidates",
        3,
        "--weights",
        weights,
        "--coco",
        "r.json",
    )
    captions = rankgan.caption(model, folder, 2, candidates=3, weights=weights)
    assert len(captions) == 12
    assert lines.stdout.splitlines() == [
        f"{path}\t{text}" for path, texts in captions.items() for text in texts
    ]
    # A picture may have fewer than two different captions.
    assert len(json.loads((tmp_path / "r.json").read_text())) == len(lines.stdout.splitlines()) > 12

    state = load_file(weights)
    state["bn1.bias"] += 1
    torch.save(state, tmp_path / "other.pth")
    assert "holds other weights" in refused(
        tmp_path, "caption", model, folder, "--weights", "other.pth"
    )


def test_unreachable_weights_say_how_to_use_a_local_file(project, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    use_pictures(project)
    monkeypatch.setattr(backbones, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(backbones, "hf_hub_download", unreachable)
    cli(project, "vocabulary", "c")
    assert "set features.weights" in refused(project, "features", "c")


def test_weights_of_another_network_are_refused(weights):
    with pytest.raises(UserError, match="not the weights of a resnet50"):
        backbones.load_resnet("resnet50", weights)


@pytest.mark.parametrize("value", [np.nan, 0, 1e6])
def test_unusable_precomputed_rows_are_named(project, value):
    with h5py.File(project / "data/raw/c/features.h5", "r+") as file:
        file["features"][17] = value
    before = (project / "data/features/c.h5").read_bytes()
    assert "17.jpg" in refused(project, "features", "c")
    assert (project / "data/features/c.h5").read_bytes() == before


def test_features_that_do_not_fit_name_both_sides(project):
    edit_params(project, {"experiments": {"c": {"features": {"backbone": "resnet50"}}}})
    message = refused(project, "features", "c")
    assert "holds 8 features" in message and "2048 from timm/resnet50" in message

    edit_params(
        project, {"experiments": {"c": {"features": {"backbone": "other", "weights": "vit"}}}}
    )
    cli(project, "features", "c")
    message = refused(project, "adversarial", "c", "cal")
    assert "'weights': None" in message and "'weights': 'vit'" in message


SHADES = np.linspace(0, 1, 48 * 32).reshape(32, 48)


def opened_tiff(path, values, **tags):
    Image.fromarray(values).save(path, "TIFF", **tags)
    return np.asarray(open_image(path), float)[..., 0]


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        *((np.float32, 0, high) for high in (0.001, 1, 1.02, 255, 1000, 65535)),
        *((np.int32, 0, high) for high in (255, 4095, 65535, 2**31 - 1)),
        (np.float32, -1, 1),
        (np.int32, -1000, 3000),
    ],
)
def test_a_deep_tiff_runs_from_black_to_white(tmp_path, dtype, low, high):
    opened = opened_tiff(tmp_path / "x", (low + (high - low) * SHADES).astype(dtype))
    np.testing.assert_allclose(opened, 255 * SHADES, atol=1.5)


def test_a_deep_tiff_keeps_its_shades_and_heeds_its_tags(tmp_path):
    path, floats = tmp_path / "x", SHADES.astype(np.float32)
    for white in (1, 255):
        np.testing.assert_allclose(opened_tiff(path, 0.6 * white * floats), 153 * SHADES, atol=1)
    assert not opened_tiff(path, 0 * floats).any()
    inverted = opened_tiff(path, floats, tiffinfo={262: 0})
    np.testing.assert_allclose(inverted, 255 * (1 - SHADES), atol=1)
    floats[0, 0], floats[-1, -1] = np.nan, np.inf
    np.testing.assert_allclose(opened_tiff(path, floats), 255 * SHADES, atol=1)

    # Pillow writes only signed samples, so its SampleFormat tag is changed afterwards.
    opened_tiff(path, (SHADES * (2**32 - 1)).astype(np.uint32).view(np.int32))
    signed, unsigned = (struct.pack("<HHIH", 339, 3, 1, form) for form in (2, 1))
    path.write_bytes(path.read_bytes().replace(signed, unsigned))
    np.testing.assert_allclose(np.asarray(open_image(path))[..., 0], 255 * SHADES, atol=1)


@pytest.mark.parametrize("grid", [1, 3, 4, 7])
def test_a_grid_is_adaptive_pooling_with_no_call_that_mps_lacks(
    tmp_path, weights, monkeypatch, grid
):
    def as_on_mps(maps, size, pool=torch.nn.functional.adaptive_avg_pool2d):
        assert maps.shape[-1] % size == 0
        return pool(maps, size)

    backbone = backbones.ResNet(EXTRACTOR.model_copy(update={"grid": grid}), weights, RUNTIME)
    (path,) = synthetic.photographs(tmp_path, 1)
    maps = backbone.see(backbone.prepare(open_image(path))[None])[1].detach()
    expected = torch.nn.functional.adaptive_avg_pool2d(maps, grid).flatten(2).mT
    monkeypatch.setattr(torch.nn.functional, "adaptive_avg_pool2d", as_on_mps)
    ((features, _),) = backbone([path], [[0]])
    torch.testing.assert_close(features.view(1, -1, 512)[:, 1:], expected)


def hub_backbone(folder, network, processor, **settings):
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    extractor = FeatureSettings(backbone=str(folder), **settings).extractor()
    return open_backbone(extractor, folder, "", RUNTIME)


VIT = HUB_SIZES | {"image_size": 32, "patch_size": 8}


@torch.no_grad()
def test_vit_mae_sees_every_patch_in_its_place(tmp_path):
    with initialising(Key(0)):
        mae = transformers.ViTMAEModel(transformers.ViTMAEConfig(**VIT)).eval()
        pixels = torch.rand(2, 3, 32, 32)
        backbone = hub_backbone(tmp_path, mae, transformers.ViTImageProcessor(size=32))
        mae.config.mask_ratio = 0.0
        shuffled = mae(pixels)
    patches = shuffled.last_hidden_state[:, 1:].take_along_dim(shuffled.ids_restore[..., None], 1)
    pooled, maps = backbone.see(pixels)
    torch.testing.assert_close(pooled, shuffled.last_hidden_state[:, 0])
    torch.testing.assert_close(maps.flatten(2).mT, patches)


def test_a_backbone_that_is_random_or_cannot_see_is_refused(tmp_path, monkeypatch):
    vit = transformers.ViTModel(transformers.ViTConfig(**VIT, hidden_dropout_prob=0.5))
    with pytest.raises(UserError, match="cannot be a backbone"):
        hub_backbone(tmp_path, vit, transformers.ViTImageProcessor(size=48))
    monkeypatch.setattr(transformers.ViTModel, "eval", lambda network: network.train())
    with initialising(Key(0)), pytest.raises(UserError, match="random"):
        hub_backbone(tmp_path, vit, transformers.ViTImageProcessor(size=32))


def test_convnext_without_a_crop_sees_the_whole_picture(tmp_path):
    config = transformers.ConvNextConfig(hidden_sizes=[4] * 4, depths=[1] * 4)
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 64})
    backbone = hub_backbone(tmp_path, transformers.ConvNextModel(config), processor, crop=False)
    framed = ImageOps.expand(Image.new("RGB", (240, 120)), (8, 4), "white")
    pixels = backbone.prepare(framed)[0]
    assert pixels.shape == (64, 64)
    edges = pixels[[0, -1, 32, 32], [32, 32, 0, -1]]
    torch.testing.assert_close(edges, torch.ones(4), atol=0.05, rtol=0)
    assert pixels[32, 32] == -1
