"""`rankgan init`: check a user's data, and write a project around it."""

import shutil
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, chdir
from functools import reduce
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rankgan.core import hub
from rankgan.core.config.params import PARAMS_FILE, check_name
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import LITTER, require_empty, write_text
from rankgan.core.jobs.sources import SHIPPED_PARAMS
from rankgan.core.kinds import KINDS
from rankgan.core.layout import EXPERIMENTS, RESERVED, Layout
from rankgan.data.seen import seen_by
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.pipeline.repository import start_dvc
from rankgan.pipeline.upgrade import start_pipeline
from rankgan.preparation.vocabularies import vocabulary_source
from rankgan.project.choices import Choices
from rankgan.project.defaults import shared_values
from rankgan.project.hub_models import fetch, hub_models, listed_models
from rankgan.project.new_params import default_methods, params_files
from rankgan.project.sizing import (
    Reader,
    caption_reader,
    pair_reader,
    sentence_reader,
    sized_settings,
)
from rankgan.project.summary import summary
from rankgan.project.user_files import Given, Stored, take_pairs, take_text
from rankgan.project.user_images import readable_images, take_captions

Files = Mapping[Path, Path | str]  # by its place in the project, a file to copy or a text to write
_IGNORED = (
    *("/.rankgan/", "/.venv/", "/runs/", "/dvc_plots/", "__pycache__/", "*.partial"),
    # With a plain *, DVC would take data/raw itself as ignored and miss its .dvc files.
    *("/data/prepared/", "/data/features/", "/data/raw/?*", "!/data/raw/*.dvc"),
)


def create_project(folder: Path, name: str, given: Given | None, choices: Choices) -> None:
    """With no data, a project of the demos."""
    require_empty(folder, "init")
    check_name(name, taken=RESERVED)
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it")
    with ExitStack() as held:
        files = _own_files(name, given, choices, held) if given else _demo_files()
        # Built beside its place and then moved in, so that a failure leaves nothing behind.
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        root = Path(
            held.enter_context(TemporaryDirectory(".partial", ".", folder.resolve().parent))
        )
        _write(root, files, choices.start_from)
        with chdir(root):
            start_pipeline()
            if not given:
                fetch(listed_models())
        _start_repositories(root)
        folder.mkdir(exist_ok=True)
        for path in list(root.iterdir()):
            shutil.move(path, folder)
    say(f"{folder} is ready. In it, look over params.yaml and run `rankgan run`")


def _demo_files() -> Files:
    folder = SHIPPED_PARAMS.parent
    shipped = [SHIPPED_PARAMS]
    for name in (PARAMS_FILE, "*.py"):  # an experiment may have a metric of its own
        shipped += folder.glob(f"{EXPERIMENTS}/*/{name}")
    return {file.relative_to(folder): file for file in shipped}


def _own_files(name: str, given: Given, choices: Choices, held: ExitStack) -> Files:
    """Check the data, size the settings for it, and fetch the models that they name."""
    kind = given.kind
    choices.sections(kind)  # a mistake in them need not wait for the data
    read, stored, images = _read(given, held)
    sized = sized_settings(read, kind, choices)
    sized["data"] |= stored.columns.settings()
    vocabulary = VocabularySettings(**sized["vocabulary"], **vocabulary_source(sized["pretrain"]))
    prepared = read(DataSettings(**sized["data"]), vocabulary)
    say("\n".join(prepared.summary()))
    values = shared_values(kind, sized)
    raw = {stored.name: stored.source, **_take_in(choices, sized)}
    if images:
        items = [item for own in prepared.splits.values() for item in own]
        used = [image for item in items for image in (item.image, *item.copies)]
        raw |= {f"images/{image}": images / str(image) for image in used}
    size = sum(file.stat().st_size for file in raw.values() if isinstance(file, Path))
    say(summary(values, prepared, len(default_methods(kind, sized)), size))
    fetch(hub_models(values))
    data = {"captions": [stored.name], "images": "images"} if images else {"text": stored.name}
    copies = {Layout(name).raw / inside: source for inside, source in raw.items()}
    return copies | params_files(kind, name, data, sized)


def _write(root: Path, files: Files, start_from: str | None) -> None:
    for path, source in files.items():
        (target := root / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, Path):
            shutil.copyfile(source, target)
        else:
            write_text(target, source)
        if str(source) == start_from:
            seen_by(Path(source)).keep_beside(target)
    write_text(root / ".gitignore", "\n".join(_IGNORED) + "\n")
    write_text(root / ".dvcignore", "\n".join(("*.partial", *LITTER)) + "\n")


def _read(given: Given, held: ExitStack) -> tuple[Reader, Stored, Path | None]:
    """The data, what the project keeps of it, and its images' folder, which lasts while `held`."""
    if KINDS[given.kind].has_prompts:
        pairs, stored = take_pairs(given.text, given.wanted)
        return pair_reader(pairs, given.wanted), stored, None
    if given.text:
        lines, stored = take_text(given.text, given.wanted)
        return sentence_reader(lines), stored, None
    taken = held.enter_context(take_captions(given.images, given.captions, given.wanted))
    read = caption_reader(taken.records, taken.images, readable_images(taken.images))
    return read, taken.stored, taken.images


def _take_in(choices: Choices, sized: dict[str, Any]) -> dict[str, Path]:
    """The local models' files, which `sized` then names by their places in the project."""
    copies: dict[str, Path] = {}
    for key, (name, source) in choices.local().items():
        *blocks, last = key.split(".")
        reduce(getitem, blocks, sized)[last] = name
        inside = {f"{name}/{file.name}": file for file in hub.model_files(source)}
        copies |= inside if source.is_dir() else {name: source}
    return copies


def _start_repositories(root: Path) -> None:
    def git(*arguments: str, needed: bool = True) -> bool:
        done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True)
        if done.returncode and needed:
            raise UserError(f"`git {arguments[0]}` failed: {done.stderr.strip()}")
        return not done.returncode

    git("init", "--quiet")
    start_dvc(root)
    git("add", "--all")
    if not git("commit", "--quiet", "--message", "Start a rankgan project", needed=False):
        say("git has made no first commit, perhaps for want of a user.name; `dvc exp` needs one")
