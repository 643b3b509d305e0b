"""Writing the demos' generated data, and leaving all else in their folders alone."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from rankgan.core.files import atomic
from rankgan.core.layout import DEMOS, Layout
from rankgan.core.params import Params
from rankgan.preparation.scenes import DemoSettings, write_demos


def generate_demos(params: Params) -> None:
    settings = params.settings(DemoSettings, [params.block("demo")])
    with TemporaryDirectory() as scratch:
        write_demos(Path(scratch, "demo_text"), Path(scratch, "demo_scenes"), settings)
        for demo, names in DEMOS.items():
            for name in names:
                made, target = Path(scratch, demo, name), Layout(demo).raw / name
                if made.is_dir():
                    for picture in target.glob("*.png"):
                        if re.fullmatch(
                            r"\d{4,}\.png", picture.name
                        ):  # as `write_scenes` names them
                            picture.unlink()
                    shutil.copytree(made, target, dirs_exist_ok=True)
                else:
                    with atomic(target) as partial:
                        shutil.copyfile(made, partial)
