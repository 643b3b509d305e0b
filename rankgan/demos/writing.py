"""Writing the demos' generated data, and leaving all else in their folders alone."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from rankgan.core.config.params import Params
from rankgan.core.files import atomic
from rankgan.core.layout import DEMOS, Layout
from rankgan.demos.scenes import DemoSettings, write_demos

_DRAWN = re.compile(r"\d{4,}\.png")  # as `write_scenes` names them


def generate_demos(params: Params) -> None:
    settings = params.settings(DemoSettings, [params.block("demo")])
    with TemporaryDirectory() as scratch:
        write_demos(Path(scratch, "demo_text"), Path(scratch, "demo_scenes"), settings)
        for demo, names in DEMOS.items():
            for name in names:
                made, target = Path(scratch, demo, name), Layout(demo).raw / name
                if made.is_dir():
                    for image in target.glob("*.png"):
                        if _DRAWN.fullmatch(image.name):
                            image.unlink()
                    target.mkdir(parents=True, exist_ok=True)
                    for image in made.iterdir():
                        shutil.copy(image, target)
                else:
                    with atomic(target) as partial:
                        shutil.copyfile(made, partial)
