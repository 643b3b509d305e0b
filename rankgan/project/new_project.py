"""`rankgan init`: check a user's data, then write a git and DVC project around it."""

import os
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rankgan.core import hub
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import LITTER, write_text
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.layout import EXPERIMENTS, RESERVED, Layout
from rankgan.core.params import PARAMS_FILE, check_name
from rankgan.core.runs import RunSettings
from rankgan.core.settings import OWN_NETWORKS
from rankgan.data.preparation.splitting import match_captions, prepare_lines
from rankgan.data.preparation.vocabularies import origin
from rankgan.data.readers.columns import Wanted
from rankgan.data.seen import picture_hashes, seen_by
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.methods.registry import load_method, method_files
from rankgan.project.choices import Choices
from rankgan.project.defaults import shared_sections
from rankgan.project.init_summary import describe
from rankgan.project.sizing import Reader, sized_settings
from rankgan.project.upgrade import start_pipeline
from rankgan.project.user_files import (
    Given,
    as_json_lines,
    readable_pictures,
    stored_name,
    take_captions,
    take_text,
)
from rankgan.project.yaml_text import dumped, laid_out

_IGNORED = (
    *("/.rankgan/", "/.venv/", "/runs/", "/dvc_plots/", "__pycache__/", "*.partial"),
    "/reports/index.html",
    # With a plain *, DVC would take data/raw itself as ignored and miss its .dvc files.
    *("/data/prepared/", "/data/features/", "/data/raw/?*", "!/data/raw/*.dvc"),
)


def create_project(folder: Path, name: str, given: Given | None, choices: Choices) -> None:
    """With no data, a project of the demos."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not an empty folder; init never overwrites")
    check_name(name, taken=RESERVED)
    if not shutil.which("git"):
        raise UserError("git is not installed, and DVC needs it")
    copies: dict[str, Path | str] = {}  # files, or their text
    params, outlook = Path(__file__).with_name(PARAMS_FILE.name).read_text(encoding="utf-8"), ""
    if given:
        kind, images = given.kind, given.images
        choices.sections(kind)  # a mistake in them need not wait for the data
        read, chosen, source = _read(given)
        sized = sized_settings(read, kind, choices)
        sized["data"] |= {"column": chosen.text, "image_column": chosen.image}
        vocabulary = VocabularySettings(**sized["vocabulary"], **origin(sized["pretrain"]))
        prepared = read(DataSettings(**sized["data"]), vocabulary)
        say("\n".join(prepared.summary()))
        outlook = "\n".join([*describe(kind, sized, prepared, len(_methods(kind, sized))), ""])
        stored = stored_name(kind, source, chosen) if isinstance(source, Path) else "captions.jsonl"
        copies = {stored: source, **_take_in(choices, sized)}
        if images:
            items = [item for own in prepared.splits.values() for item in own]
            used = [image for item in items for image in (item.image, *item.copies)]
            copies |= {f"images/{image}": images / str(image) for image in used}
        files = {"captions": [stored], "images": "images"} if images else {"text": stored}
        params = _own_params(kind, name, files, sized)

    # Built beside its place and then moved in, so that a failure leaves nothing behind.
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", folder.resolve().parent) as scratch:
        root = Path(scratch)
        for copy, original in copies.items():
            target = root / Layout(name).raw / copy
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(original, Path):
                shutil.copyfile(original, target)
            else:
                write_text(target, original)
            if str(original) == choices.start_from:
                seen_by(Path(original)).keep_beside(target)
        write_text(root / PARAMS_FILE, params)
        write_text(root / ".gitignore", "\n".join(_IGNORED) + "\n")
        write_text(root / ".dvcignore", "\n".join(("*.partial", *LITTER)) + "\n")
        if not given:
            for shipped in Path(__file__).parent.glob(f"{EXPERIMENTS}/*/{PARAMS_FILE}"):
                (root / EXPERIMENTS / shipped.parent.name).mkdir(parents=True)
                shutil.copy(shipped, root / EXPERIMENTS / shipped.parent.name)
        with chdir(root):
            start_pipeline()
        _start_repositories(root)
        folder.mkdir(exist_ok=True)
        for path in list(root.iterdir()):
            shutil.move(path, folder)
    say(f"{outlook}{folder} is ready. In it, look over params.yaml and run `rankgan run`")


def _read(given: Given) -> tuple[Reader, Wanted, Path | str]:
    """The data, the columns that it is in, and the file or text for the project to keep."""
    if given.text:
        lines, chosen = take_text(given.text, given.wanted)
        return partial(prepare_lines, lines, Path()), chosen, given.text
    images = given.images or Path()
    records, chosen = take_captions(images, given.captions, given.wanted)
    hashes = picture_hashes(images, readable_pictures(images))
    read = partial(match_captions, records, list(hashes), Path(), hashes=hashes)
    return read, chosen, given.captions or as_json_lines(records)


def _take_in(choices: Choices, sized: dict[str, Any]) -> dict[str, Path]:
    """The local models' files, which `sized` then names by their places in the project."""
    copies: dict[str, Path] = {}
    for key, (name, source) in choices.local().items():
        *blocks, last = key.split(".")
        reduce(getitem, blocks, sized)[last] = name
        inside = {f"{name}/{file.name}": file for file in hub.model_files(source)}
        copies |= inside if source.is_dir() else {name: source}
    return copies


def _methods(kind: Kind, sized: dict[str, Any]) -> tuple[str, ...]:
    slow = sized["pretrain"]["generator"]["network"] not in OWN_NETWORKS
    methods = KINDS[kind].default_methods
    return methods[:1] if slow and not KINDS[kind].has_pictures else methods


def _own_params(kind: Kind, name: str, files: dict[str, Any], sized: dict[str, Any]) -> str:
    """Each setting stands once, at the top level, where `-S adversarial.rounds=5` reaches it."""
    runs = {
        each: RunSettings(experiments=(name,) * (each == kind), methods=_methods(each, sized))
        for each in (kind, *KINDS)
    }
    lists = laid_out(
        {
            "run": {
                each: run.model_dump(mode="json", exclude={"variants"})
                for each, run in runs.items()
            }
        },
        {},
    )
    for each in runs.keys() - {kind}:
        lists["run"][each].fa.set_flow_style()
    others = [method for method in method_files() if kind in load_method(method).kinds]
    parts = [
        f"# What the pipeline runs, besides MLE. The methods are:\n# {', '.join(others)}\n"
        + dumped(lists),
        "# ---- Settings, sized for this data. ----\n",
        shared_sections(kind, sized, tuple(f"data.{key}" for key in (*files, "added"))),
        "# ---- An experiment's block may override any setting above, under the same keys. ----\n",
        dumped(laid_out({"experiments": {name: {"kind": kind, "data": files}}}, {})),
    ]
    return "\n".join(parts)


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
