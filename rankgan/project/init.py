"""`rankgan init`: check a user's data, write a project around it, and say what was chosen."""

import shutil
import subprocess
from contextlib import ExitStack, chdir
from functools import reduce
from operator import getitem
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from rankgan.core import hub
from rankgan.core.config.params import PARAMS_FILE, check_name
from rankgan.core.config.runs import RunSettings
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import LITTER, MEGABYTE, require_empty, write_text
from rankgan.core.kinds import KINDS, Kind
from rankgan.core.layout import EXPERIMENTS, RESERVED, Layout
from rankgan.core.settings import OWN_NETWORKS
from rankgan.data.seen import seen_by
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.methods.registry import METHODS
from rankgan.pipeline.files.yaml_text import dumped, laid_out
from rankgan.pipeline.repository import start_dvc
from rankgan.pipeline.upgrade import start_pipeline
from rankgan.preparation.splitting import Prepared
from rankgan.preparation.vocabularies import origin
from rankgan.project.choices import BEST_BACKBONE, WRITER, Choices
from rankgan.project.defaults import shared_sections, shared_values
from rankgan.project.estimates import costs
from rankgan.project.hub_models import fetch, hub_models, listed_models
from rankgan.project.sizing import Reader, caption_reader, sentence_reader, sized_settings
from rankgan.project.user_files import (
    Given,
    Stored,
    readable_images,
    take_captions,
    take_text,
)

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
        _create(folder, name, given, choices, held)
    say(f"{folder} is ready. In it, look over params.yaml and run `rankgan run`")


def _create(
    folder: Path, name: str, given: Given | None, choices: Choices, held: ExitStack
) -> None:
    copies: dict[str, Path | str] = {}  # files, or their text
    params = Path(__file__).with_name(PARAMS_FILE.name).read_text(encoding="utf-8")
    if given:
        kind = given.kind
        choices.sections(kind)  # a mistake in them need not wait for the data
        read, stored, images = _read(given, held)
        sized = sized_settings(read, kind, choices)
        sized["data"] |= {"column": stored.columns.text, "image_column": stored.columns.image}
        vocabulary = VocabularySettings(**sized["vocabulary"], **origin(sized["pretrain"]))
        prepared = read(DataSettings(**sized["data"]), vocabulary)
        say("\n".join(prepared.summary()))
        values = shared_values(kind, sized)
        copies = {stored.name: stored.source, **_take_in(choices, sized)}
        if images:
            items = [item for own in prepared.splits.values() for item in own]
            used = [image for item in items for image in (item.image, *item.copies)]
            copies |= {f"images/{image}": images / str(image) for image in used}
        size = sum(file.stat().st_size for file in copies.values() if isinstance(file, Path))
        say(_summary(kind, values, prepared, size))
        fetch(hub_models(values))
        files = {"captions": [stored.name], "images": "images"} if images else {"text": stored.name}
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
            if not given:
                fetch(listed_models())
        _start_repositories(root)
        folder.mkdir(exist_ok=True)
        for path in list(root.iterdir()):
            shutil.move(path, folder)


def _read(given: Given, held: ExitStack) -> tuple[Reader, Stored, Path | None]:
    """The data, what the project keeps of it, and its images' folder, which lasts while `held`."""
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


def _methods(kind: Kind, sized: dict[str, Any]) -> tuple[str, ...]:
    """A pretrained captioner's methods take longer than all else, and are run when asked for."""
    methods = KINDS[kind].default_methods
    if sized["pretrain"]["generator"]["network"] in OWN_NETWORKS:
        return methods
    return () if KINDS[kind].has_images else methods[:1]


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
    others = [method.name for method in METHODS.values() if kind in method.kinds]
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


def _summary(kind: Kind, values: dict[str, Any], prepared: Prepared, copied: int) -> str:
    """What it will cost, what was chosen, and what would do better."""
    pretrain, pictures = values["pretrain"], KINDS[kind].has_images
    network, methods = pretrain["generator"]["network"], _methods(kind, values)
    backbone = hub.repository(values["features"]["backbone"]) if pictures else ""
    chosen = [f"generator {hub.repository(network)}"]
    if rank := pretrain["generator"]["adapter_rank"]:
        chosen += [f"an adapter of rank {rank}"]
    if network in OWN_NETWORKS:
        chosen += [f"tokenizer {values['vocabulary']['tokenizer']}"]
        chosen += [f"backbone {backbone}"] * pictures
    if pictures and (judge := values["encoder"]["judge"])["text"]:
        chosen += [f"a judge on {hub.repository(judge['features']['backbone'])}"]
    chosen += [f"up to {pretrain['epochs']} epoch{'s' * (pretrain['epochs'] > 1)}"]
    chosen += [f"{values['adversarial']['rounds']} rounds"] * bool(methods)

    cores, (seconds, disk) = torch.get_num_threads(), costs(values, prepared, len(methods))
    minutes = seconds / 60 / min(4, (cores / 2) ** 0.7)
    time = f"{minutes / 60:.0f} hours" if minutes > 100 else f"{max(2, round(minutes))} minutes"
    time += (
        f" on {cores} core{'s' * (cores > 1)}" + "; less on your GPU" * torch.cuda.is_available()
    )
    download = sum(map(hub.download_bytes, hub_models(values)))
    fetched = f"{download / MEGABYTE:,.0f} MB, once" if download else "none"
    return "\n".join(
        [
            f"time: about {time}",
            f"download: {fetched}",
            f"disk: about {max(10, round((disk + copied) / MEGABYTE, -1)):,.0f} MB in the project",
            f"chosen: {', '.join(chosen)}",
            f"for better results: {_advice(values, network, backbone)}",
        ]
    )


def _advice(values: dict[str, Any], network: str, backbone: str) -> str:
    small = network in OWN_NETWORKS and not values["pretrain"]["start_from"]
    if not small or values["vocabulary"]["tokenizer"] == "unspaced":
        return "more data, by `rankgan add`"
    better = [f"for English, --generator {hub.CAPTIONER if backbone else WRITER}, which is slower"]
    if backbone:
        better += [f"--backbone {BEST_BACKBONE}"] * (backbone != BEST_BACKBONE)
        better += ["--generator transformer"] * (network == "lstm")
    return "; ".join(better)
