"""The demos' data: drawn images of coloured shapes, with captions from a small grammar."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from pydantic import PositiveInt

from rankgan.core.console import tracked
from rankgan.core.files import write_text
from rankgan.core.randomness import Key
from rankgan.core.settings import Seed, Settings

COLOURS = {
    "red": (220, 35, 35),
    "green": (30, 165, 60),
    "blue": (35, 80, 225),
    "yellow": (245, 215, 30),
    "purple": (150, 50, 190),
}
BACKGROUNDS = {"white": (245, 245, 245), "grey": (135, 135, 135), "black": (15, 15, 15)}
# The distance of each corner from the centre, going round.
SHAPES = {"circle": [1.0] * 48, "square": [1.15] * 4, "triangle": [1.2] * 3, "star": [1.2, 0.5] * 5}
CAPTIONS_EACH = 5
_SIDE = 128
_FRAMES = (
    "{things} {on} a {background} {ground}",
    "{there} {things} {on} a {background} {ground}",
    "a {background} {ground} with {things}",
    "a {picture} of {things} {on} a {background} {ground}",
    "this {picture} shows {things}",
    "{things} {verb} {on} a {background} {ground}",
    "{on} a {background} {ground} we see {things}",
)


class DemoSettings(Settings):
    pictures: PositiveInt = 500
    seed: Seed = 0


@dataclass(frozen=True)
class Scene:
    shape: str
    colour: str
    background: str
    count: int
    large: bool


def _pick(rng: np.random.Generator, *options: str) -> str:
    return options[rng.integers(len(options))]


def _random_scene(rng: np.random.Generator) -> Scene:
    names = _pick(rng, *SHAPES), _pick(rng, *COLOURS), _pick(rng, *BACKGROUNDS)
    return Scene(*names, count=int(rng.integers(1, 4)), large=bool(rng.integers(2)))


def _draw(scene: Scene, rng: np.random.Generator) -> Image.Image:
    side = _SIDE * 2  # drawn large and reduced, for smooth edges
    image = Image.new("RGB", (side, side), BACKGROUNDS[scene.background])
    corners = SHAPES[scene.shape]
    for quarter in rng.permutation(4)[: scene.count]:
        x, y = side * (0.28 + 0.44 * np.array(divmod(quarter, 2)) + rng.uniform(-0.03, 0.03, 2))
        radius = side * (0.17 if scene.large else 0.09) * rng.uniform(0.92, 1.08)
        angles = (np.arange(len(corners)) + 0.5) * math.tau / len(corners) + rng.uniform(-0.2, 0.2)
        points = [
            (x + radius * reach * math.sin(angle), y + radius * reach * math.cos(angle))
            for reach, angle in zip(corners, angles, strict=True)
        ]
        ImageDraw.Draw(image).polygon(points, fill=COLOURS[scene.colour])
    return image.reduce(2)


def _describe(scene: Scene, frame: str, rng: np.random.Generator) -> str:
    one = scene.count == 1
    number = _pick(rng, "a", "one", "a single") if one else ("two", "three")[scene.count - 2]
    size = _pick(rng, "", *(("large", "big") if scene.large else ("small", "little")))
    sentence = frame.format(
        things=f"{number} {size} {scene.colour} {scene.shape}{'' if one else 's'}",
        background=scene.background,
        on=_pick(rng, "on", "against", "over"),
        ground=_pick(rng, "background", "surface", "canvas", "backdrop"),
        there="there is" if one else "there are",
        picture=_pick(rng, "picture", "drawing", "sketch"),
        verb=_pick(rng, "drawn", "painted", "placed", "floating"),
    )
    return " ".join(sentence.split())


def write_scenes(folder: Path, count: int, seed: int) -> list[str]:
    """Write `images/` and `captions.csv`, and return the captions."""
    (folder / "images").mkdir(parents=True)
    rows = []
    for index in tracked("pictures", range(count)):
        rng = (Key(seed) / "scene" / index).rng()
        scene, name = _random_scene(rng), f"{index:04d}.png"
        _draw(scene, rng).save(folder / "images" / name)
        frames = rng.permutation(len(_FRAMES))[:CAPTIONS_EACH]
        rows += [(name, _describe(scene, _FRAMES[frame], rng)) for frame in frames]
    with (folder / "captions.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("image", "caption"), *rows])
    return [caption for _, caption in rows]


def write_demos(text: Path, scenes: Path, settings: DemoSettings) -> None:
    """The raw folders of the two demos that have any."""
    captions = write_scenes(scenes, settings.pictures, settings.seed)
    text.mkdir()
    write_text(text / "sentences.txt", "\n".join(captions) + "\n")
