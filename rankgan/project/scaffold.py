"""`rankgan init`: check a user's data, then write a git and DVC project around it."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError
from rankgan.core.files import write_text
from rankgan.core.layout import Layout
from rankgan.core.params import PARAMS_FILE, Kind, check_name
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import MAX_LENGTH, VocabularySettings
from rankgan.preparation.splitting import Prepared, match_captions, prepare_text
from rankgan.project.pipeline import write_pipeline
from rankgan.project.sizing import choose_sizes, experiment_block
from rankgan.vision.backbone import FeatureSettings
from rankgan.vision.pictures import find_pictures, open_picture

_METHODS = {"oracle": "rankgan", "text": "rankgan, constant_reward", "captions": "ggan, cal"}
_IGNORED = (
    *("/.rankgan/", "/.venv/", "/runs/", "/dvc_plots/", "*.partial"),
    # With a plain *, DVC would take data/raw itself as ignored and miss its .dvc files.
    *("/data/prepared/", "/data/features/", "/data/raw/?*", "!/data/raw/*.dvc"),
)


def create_project(
    folder: Path,
    name: str,
    text: Path | None,
    images: Path | None,
    captions: Path | None,
    backbone: str,
) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder; init never overwrites")
    check_name(name)
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it")
    FeatureSettings.parse("options", {"backbone": backbone})
    params = Path(__file__).with_name(PARAMS_FILE.name).read_text(encoding="utf-8")
    copies: dict[str, Path] = {}
    if text:
        copies["text.txt"] = text
        _, block = _survey(
            partial(prepare_text, text.parent), DataSettings(text=text.name), None, backbone
        )
        params = _own_params(params, "text", name, block)
    elif images and captions:
        stored = "captions" + (".json" if captions.suffix.lower() == ".json" else ".txt")
        read = partial(match_captions, [captions], _readable(images), Path())
        prepared, block = _survey(read, DataSettings(), stored, backbone)
        used = [item.image for items in prepared.splits.values() for item in items]
        copies = {stored: captions} | {f"images/{image}": images / str(image) for image in used}
        params = _own_params(params, "captions", name, block)

    # Built beside its place and then moved in, so that a failure leaves nothing behind.
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", folder.resolve().parent) as scratch:
        root = Path(scratch)
        for copy, source in copies.items():
            target = root / Layout(name).raw / copy
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
        write_text(root / PARAMS_FILE, params)
        write_text(root / ".gitignore", "\n".join(_IGNORED) + "\n")
        write_text(root / ".dvcignore", "*.partial\n.DS_Store\n")
        write_pipeline(root, checkout=False, demos=not copies)
        _start_repositories(root)
        folder.mkdir(exist_ok=True)
        for path in list(root.iterdir()):
            shutil.move(path, folder)
    say(f"{folder} is ready. In it, look over params.yaml and run `dvc repro`")


def _readable(folder: Path) -> list[str]:
    names = []
    for name in tracked("checking pictures", find_pictures(folder)):
        try:
            open_picture(folder / name)
            names.append(name)
        except UserError as error:
            say(f"left out: {error}")
    if not names:
        raise UserError(f"{folder}: holds no picture that can be read")
    return names


def _survey(
    read: Callable[[DataSettings, VocabularySettings], Prepared],
    data: DataSettings,
    captions: str | None,
    backbone: str,
) -> tuple[Prepared, str]:
    """Read the data once to size the settings, and again as the pipeline will with them."""
    sizes = choose_sizes(read(data, VocabularySettings(min_count=1, max_length=MAX_LENGTH)))
    held_out = {"validation": sizes.held_out, "test": sizes.held_out}
    prepared = read(data.model_copy(update=held_out), sizes.vocabulary)
    say("\n".join(prepared.summary()))
    return prepared, experiment_block(prepared, sizes, captions, backbone)


def _own_params(template: str, kind: Kind, name: str, block: str) -> str:
    """The template's commented defaults, with one experiment in place of its own."""
    run = "".join(
        f"  {each}:\n    experiments: [{repr(name) if each == kind else ''}]\n"
        f"    methods: [{_METHODS[each]}]\n    variants: []\n    seeds: [0]\n"
        for each in get_args(Kind)
    )
    head = template.split("\nexperiments:\n")[0]
    head = re.sub(r"(?m)^run:\n(?: .*\n)+", f"run:\n{run}", head)
    head = re.sub(r"(?m)^demo:\n(?: .*\n)+\n", "", head)
    return f"{head}\nexperiments:\n  {name!r}:\n{block}"


def _start_repositories(root: Path) -> None:
    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)

    dvc = ("env", "DVC_NO_ANALYTICS=1", sys.executable, "-m", "dvc")
    for command in (
        ("git", "init", "--quiet"),
        (*dvc, "init", "--quiet"),
        (*dvc, "config", "core.analytics", "false"),
        (*dvc, "config", "core.check_update", "false"),
        ("git", "add", "--all"),
    ):
        if (done := run(*command)).returncode:
            raise UserError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
    if run("git", "commit", "--quiet", "--message", "Start a rankgan project").returncode:
        say("git has made no first commit, perhaps for want of a user.name; `dvc exp` needs one")
