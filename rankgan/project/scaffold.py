"""`rankgan init`: check a user's data, then write a git and DVC project around it."""

import os
import shutil
import subprocess
import sys
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from rankgan.core import hub
from rankgan.core.console import say, tracked
from rankgan.core.errors import UserError
from rankgan.core.files import LITTER, write_text
from rankgan.core.layout import RESERVED, Layout
from rankgan.core.params import PARAMS_FILE, Kind, check_name
from rankgan.core.runs import RunSettings
from rankgan.core.settings import OWN_NETWORKS
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.preparation.caption_files import read_captions
from rankgan.preparation.splitting import Prepared, match_captions, prepare_lines
from rankgan.preparation.text_files import read_sentences
from rankgan.preparation.vocabularies import origin
from rankgan.project.choices import Choices
from rankgan.project.defaults import inline, shared_sections
from rankgan.project.pipeline import write_pipeline
from rankgan.project.sizing import Reader, sized_settings
from rankgan.rewards.registry import load_method, method_files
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
    *("/.rankgan/", "/.venv/", "/runs/", "/dvc_plots/", "__pycache__/", "*.partial"),
    # With a plain *, DVC would take data/raw itself as ignored and miss its .dvc files.
    *("/data/prepared/", "/data/features/", "/data/raw/?*", "!/data/raw/*.dvc"),
)


def create_project(
    folder: Path,
    name: str,
    text: Path | None,
    images: Path | None,
    captions: Path | None,
    choices: Choices,
) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder; init never overwrites")
    check_name(name, taken=RESERVED)
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it")
    copies: dict[str, Path] = {}
    if text:
        read = partial(prepare_lines, {None: read_sentences(text)}, Path())
        _, sized = _survey(read, "text", choices)
        copies = {"text.txt": text} | _take_in(choices, sized)
        params = _own_params("text", name, {"text": "text.txt"}, sized)
    elif images and captions:
        stored = "captions" + (".json" if captions.suffix.lower() == ".json" else ".txt")
        choices.sections("captions")  # a mistake in them need not wait for the pictures
        read = partial(match_captions, read_captions(captions), _readable(images), Path())
        prepared, sized = _survey(read, "captions", choices)
        used = [item.image for items in prepared.splits.values() for item in items]
        copies = {stored: captions} | {f"images/{image}": images / str(image) for image in used}
        copies |= _take_in(choices, sized)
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


def _survey(read: Reader, kind: Kind, choices: Choices) -> tuple[Prepared, dict[str, Any]]:
    """Size the settings, and read the data as the pipeline will with them."""
    sized = sized_settings(read, kind, choices)
    vocabulary = VocabularySettings(**sized["vocabulary"], **origin(sized["pretrain"]))
    prepared = read(DataSettings(**sized["data"]), vocabulary)
    say("\n".join(prepared.summary()))
    return prepared, sized


def _take_in(choices: Choices, sized: dict[str, Any]) -> dict[str, Path]:
    """The local models' files, which `sized` then names by their places in the project."""
    copies: dict[str, Path] = {}
    for key, (name, source) in choices.local().items():
        *blocks, last = key.split(".")
        reduce(getitem, blocks, sized)[last] = name
        inside = {f"{name}/{file.name}": file for file in hub.model_files(source)}
        copies |= inside if source.is_dir() else {name: source}
    return copies


def _own_params(kind: Kind, name: str, files: dict[str, Any], sized: dict[str, Any]) -> str:
    """Each setting stands once, at the top level, where `-S adversarial.rounds=5` reaches it."""
    slow = sized["pretrain"]["generator"]["network"] not in OWN_NETWORKS
    methods = _METHODS | ({"text": ("rankgan",)} if slow else {})
    runs = {
        each: RunSettings(experiments=(name,) if each == kind else (), methods=methods[each])
        for each in (kind, *get_args(Kind))
    }
    lists = {each: listed.model_dump(mode="json") for each, listed in runs.items()}
    others = [method for method in method_files() if kind in load_method(method).kinds]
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
        quiet = os.environ | {"DVC_NO_ANALYTICS": "1"}
        return subprocess.run(command, cwd=root, env=quiet, capture_output=True, text=True)

    dvc = (sys.executable, "-m", "dvc")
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
