"""Where a publication's results came from: the code, the machines and the time."""

from collections import defaultdict
from math import ceil
from pathlib import Path
from typing import Any

from rankgan.core.config.params import Params
from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import sha256
from rankgan.core.git import ask_git
from rankgan.core.jobs.authorship import code_of
from rankgan.core.jobs.sources import version_line
from rankgan.core.jobs.timings import timing_of
from rankgan.core.layout import PIPELINE_FILE
from rankgan.pipeline.graph import MARKER
from rankgan.pipeline.stage import Stage

# By a model's or its scores' folder: the `package` and `own` of its code.json, or null.
CodeByRun = dict[str, dict[str, Any] | None]
_UNKNOWN = "an earlier release"


def provenance(params: Params, runs: list[Stage]) -> dict[str, Any]:
    """It names a commit only if that has the code which made every run."""
    made = {out: code_of(out) for run in runs if run.id.seed for out in run.outs}
    code = {out.as_posix(): own and own._asdict() for out, own in made.items()}
    packages = sorted({own.package if own else _UNKNOWN for own in made.values()})
    files = {item for own in made.values() if own for item in own.own.items()}
    older = [name for name in packages if name != version_line()]
    older += sorted({f for f, old in files if not Path(f).is_file() or sha256(Path(f)) != old})
    commit = "" if older else ask_git("rev-parse", "--verify", "HEAD").strip()
    edited = _uncommitted(params, runs) if commit else []
    if older:
        say(f"note: the record names no commit, since other code made these runs: {some(older)}")
    elif not commit:
        say("warning: git has no commit here, so the record names none")
    elif edited:
        say(f"warning: the commit lacks changes to {some(edited)}; the record says so")
    package = "; ".join(packages)
    return {"commit": commit or None, "uncommitted": edited, "package": package, "code": code}


def _uncommitted(params: Params, runs: list[Stage]) -> list[str]:
    written = (":!reports", f":!*{PIPELINE_FILE.with_suffix('.lock')}")
    edited = ask_git("diff", "--name-only", "HEAD", "--", ".", *written).splitlines()
    edited = [file for file in edited if not params.is_as_committed(Path(file))]
    # Such as a method's own file. What git ignores is DVC's to keep.
    read = {
        dep.as_posix() for run in runs for dep in (*run.deps, *run.code) if not dep.is_absolute()
    }
    read = {dep for dep in read if not dep.startswith(("..", "data/", "runs/"))} - {MARKER}
    return edited + ask_git("ls-files", "--others", "--exclude-standard", "--", *read).splitlines()


def code_in(record: dict[str, Any]) -> CodeByRun:
    """For every run of a publication. Those of earlier releases did not say."""
    folders = {Path(file).parent.as_posix() for file in record["outputs"]}
    return {**dict.fromkeys(folders), **record.get("code", {})}


def require_same_own_code(code: CodeByRun, runs: list[Stage]) -> None:
    """A method's seeds are pooled, so the user's files must have been the same for each."""
    by_method: dict[Path, dict[str, Any]] = defaultdict(dict)
    for path, made in code.items():
        by_method[Path(path).parent][Path(path).name] = made and made["own"]
    for folder in {out.parent for run in runs if run.id.seed for out in run.outs}:
        seeds = by_method[folder]
        known = [own for own in seeds.values() if own is not None]
        files = {file for own in known for file in own}
        if differing := sorted(f for f in files if len({own.get(f) for own in known}) > 1):
            problem = f"were made with different versions of {some(differing)}"
        elif files and len(known) < len(seeds):
            problem = f"may have been made with different versions of {some(sorted(files))}"
        else:
            continue
        raise UserError(f"the seeds of {folder} {problem}; run and publish every seed again")


def cost(runs: list[Stage]) -> dict[str, Any]:
    """`seconds` is the sum over the stages, rounded up, if all of them ran here."""
    found = [(run.id.command, timing_of(out)) for run in runs for out in run.outs]
    known = [(cmd.removeprefix("rankgan "), timing) for cmd, timing in found if timing]
    machines = {tuple(t["hardware"].items()): t["hardware"] for _, t in known if t["hardware"]}
    if elsewhere := [*dict.fromkeys(f"`{cmd}`" for cmd, timing in found if not timing)]:
        say(f"warning: the record gives no time, since {some(elsewhere, 3)} ran elsewhere")
    return {
        "hardware": list(machines.values()),
        "seconds": None if elsewhere else ceil(sum(timing["seconds"] for _, timing in known)),
        "resumed": [*dict.fromkeys(cmd for cmd, timing in known if timing["resumed"])],
    }
