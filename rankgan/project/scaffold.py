"""`rankgan init`: check a user's data, then write a git and DVC project around it."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError
from rankgan.core.files import LITTER, write_text
from rankgan.core.layout import RESERVED, Layout
from rankgan.core.params import PARAMS_FILE, Kind, check_name
from rankgan.core.runs import RunSettings
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import MAX_LENGTH, VocabularySettings
from rankgan.preparation.splitting import Prepared, match_captions, prepare_text
from rankgan.project.defaults import inline, shared_sections
from rankgan.project.pipeline import write_pipeline
from rankgan.project.sizing import choose_sizes, laptop_settings
from rankgan.rewards.registry import load_method, method_files
from rankgan.vision.backbone import FeatureSettings
from rankgan.vision.pictures import find_pictures, open_picture

_METHODS = {
    "oracle": ("rankgan",),
    "text": ("rankgan", "constant_reward"),
    "captions": ("ggan", "cal"),
}
_PARAMS = """\
# What `dvc repro` runs, besides MLE. The methods are:
# {methods}
run:
  {kind}:
{lists}{unused}
# ---- Settings, sized for this data. ----

{shared}
# ---- An experiment's block may override any setting above, under the same keys. ----

experiments:
  {name}:
    kind: {kind}
    data: {files}
"""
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
    check_name(name, taken=RESERVED)
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it")
    FeatureSettings.parse("options", {"backbone": backbone})
    copies: dict[str, Path] = {}
    if text:
        copies["text.txt"] = text
        _, sized = _survey(partial(prepare_text, text.parent), DataSettings(text=text.name))
        params = _own_params("text", name, {"text": "text.txt"}, sized)
    elif images and captions:
        stored = "captions" + (".json" if captions.suffix.lower() == ".json" else ".txt")
        read = partial(match_captions, [captions], _readable(images), Path())
        prepared, sized = _survey(read, DataSettings())
        used = [item.image for items in prepared.splits.values() for item in items]
        copies = {stored: captions} | {f"images/{image}": images / str(image) for image in used}
        sized["features"] = {"backbone": backbone}
        params = _own_params("captions", name, {"captions": [stored], "images": "images"}, sized)
    else:
        params = Path(__file__).with_name(PARAMS_FILE.name).read_text(encoding="utf-8")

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
        write_text(root / ".dvcignore", "\n".join(("*.partial", *LITTER)) + "\n")
        write_pipeline(root)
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
    read: Callable[[DataSettings, VocabularySettings], Prepared], data: DataSettings
) -> tuple[Prepared, dict[str, Any]]:
    """Read the data once to size the settings, and again as the pipeline will with them."""
    sizes = choose_sizes(read(data, VocabularySettings(min_count=1, max_length=MAX_LENGTH)))
    held_out = {"validation": sizes.held_out, "test": sizes.held_out}
    prepared = read(data.model_copy(update=held_out), sizes.vocabulary)
    say("\n".join(prepared.summary()))
    return prepared, laptop_settings(prepared, sizes, captions=not data.text)


def _own_params(kind: Kind, name: str, files: dict[str, Any], sized: dict[str, Any]) -> str:
    """Each setting stands once, at the top level, where `-S adversarial.rounds=5` reaches it."""
    runs = {
        each: RunSettings(experiments=(name,) if each == kind else (), methods=_METHODS[each])
        for each in (kind, *get_args(Kind))
    }
    lists = {each: listed.model_dump(mode="json") for each, listed in runs.items()}
    others = [method for method in method_files() if kind in load_method(method).KINDS]
    return _PARAMS.format(
        kind=kind,
        lists="".join(f"    {key}: {inline(value)}\n" for key, value in lists.pop(kind).items()),
        methods=", ".join(others),
        unused="".join(f"  {each}: {inline(listed)}\n" for each, listed in lists.items()),
        shared=shared_sections(kind, sized, tuple(f"data.{key}" for key in files)),
        name=inline(name),
        files=inline(files),
    )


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
