"""Keeping a project's pipeline in step with the installed rankgan and with params.yaml."""

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import read_json, remove, replace_text
from rankgan.core.kinds import Kind
from rankgan.core.layout import PIPELINE_FILE, WORK, Layout
from rankgan.core.params import PARAMS_FILE, Params
from rankgan.core.runs import listed_experiments, runs_of
from rankgan.core.sources import version_line
from rankgan.project import graph
from rankgan.project.dvc_files import is_earlier, stages_in
from rankgan.project.pipeline import (
    PLOT_TEMPLATE,
    Pipelines,
    own_file,
    params_entry,
    write_pipelines,
)
from rankgan.project.records import EARLIER_LOCKS


def require_this_release() -> None:
    """Or DVC would file a result under code that did not make it."""
    if is_earlier(PIPELINE_FILE) or EARLIER_LOCKS.exists():
        raise UserError("an earlier rankgan wrote this project's dvc.yaml; run `rankgan pipeline`")
    if not PIPELINE_FILE.exists():
        raise UserError(f"{PIPELINE_FILE}: no such file; run `rankgan pipeline` to write it")
    if (pinned := _pinned()) != version_line() and not graph.in_checkout():
        raise UserError(
            f"{graph.PIN_FILE} names {pinned or 'no version'}, and this is {version_line()}. "
            "Install that one, or run `rankgan pipeline` to move the project to this one"
        )


def require_recordable(address: str, command: str) -> None:
    """Refuse to run a stage of ours whose entry lacks a key or a file that it would now read."""
    name, (stage_name, experiment, _) = graph.name_of(command), graph.parts_of(command)
    ours = address.partition("@")[0].rpartition(":")[2] == name
    if ours or is_earlier(PIPELINE_FILE):
        require_this_release()
    if not ours or stage_name in ("pipeline", "demo"):
        return
    params = Params()
    entry = stages_in(PIPELINE_FILE).get(name) or stages_in(own_file(experiment)).get(name, {})
    for stage in graph.experiment_stages(params, experiment, runs_of(params, experiment)):
        code = {dep for dep in stage.deps if dep.endswith(".py")}
        if stage.name == name and (
            entry.get("params", []) != params_entry(params, stage)
            or code - {*entry.get("deps", ())}
        ):
            raise UserError(f"dvc.yaml does not have all that {name} reads; run `rankgan pipeline`")


def check_pipeline(experiment: str | None) -> None:
    """The first stage of every pipeline."""
    from rankgan.project.raw_data import missing_data
    from rankgan.project.validation import validate

    params = Params()
    for name in [experiment] if experiment else listed_experiments(params):
        validate(params, name)
        if not graph.is_demo(params, name) and (missing := missing_data(params, name)):
            say(f"note: {missing}")  # no error, since `dvc repro --pull` may get it
    if not write_pipelines(params)[1]:
        return
    if ".dvc/tmp/exps" in Path.cwd().as_posix():
        raise UserError(
            "this adds or removes a block, method or variant, which a queued experiment cannot "
            "do. Make that edit in params.yaml and run `rankgan pipeline`, then queue it again"
        )
    if "DVC_EXP_BASELINE_REV" in os.environ:
        raise UserError(
            "the stages have changed with params.yaml, and are written. That file now has your "
            "changes, so run `dvc exp run` again with no -S"
        )
    raise UserError("the stages have changed with params.yaml, and are written; run this again")


def start_pipeline(unlisted: Collection[str] = ()) -> Pipelines:
    """Write all that a project needs beside params.yaml."""
    pipelines, _ = write_pipelines(Params(), unlisted)
    files = {PLOT_TEMPLATE: Path(__file__).with_name(PLOT_TEMPLATE.name).read_text("utf-8")}
    if not graph.in_checkout():
        files[graph.PIN_FILE] = version_line() + "\n"
    for path, text in files.items():
        replace_text(path, text)
    return pipelines


def upgrade(experiment: str | None, keep: bool) -> None:
    """`rankgan pipeline`."""
    earlier = is_earlier(PIPELINE_FILE) or EARLIER_LOCKS.exists()
    moved = _pinned() not in ("", version_line())
    if (undo := WORK / "selected.json").exists():  # a killed run left its lists in params.yaml
        if PARAMS_FILE.read_bytes().decode() == read_json(undo)["during"]:
            PARAMS_FILE.write_bytes(read_json(undo)["before"].encode())
        undo.unlink()
    if experiment:
        Params().kind(experiment)
    if earlier:  # while this folder is there, the upgrade is not finished
        EARLIER_LOCKS.mkdir(parents=True, exist_ok=True)
    trained = [name for name in Params().experiments if keep and Path("runs", name).exists()]
    pipelines = start_pipeline([experiment] if experiment else trained)
    if earlier:
        _renew(pipelines)
        for path in (WORK / "plan", Path("package-version.txt"), EARLIER_LOCKS):
            remove(path)
    if keep:
        _keep(pipelines, experiment)
    elif earlier or moved:
        say(
            f"The project now runs {version_line()}, so DVC takes every stage as out of date.\n"
            "`rankgan pipeline --keep` keeps the results that you have, and so does "
            "`dvc commit -f` if every stage has run. `dvc repro` trains them again."
        )


def _keep(pipelines: Pipelines, experiment: str | None) -> None:
    """`dvc commit` stops at the first stage that has not run."""
    from rankgan.project.tracker import tracking

    with tracking(pipelines.files.values()) as tracker:
        report = [
            f"rankgan report {name}" for name in pipelines.homes if experiment in (name, None)
        ]
        lacking = tracker.adopt(tracker.running(report))
    say(f"The outputs that are here now count as current. Stages still to run: {len(lacking)}")


def _renew(pipelines: Pipelines) -> None:
    """Write what `dvc commit` will look for, and take the pages out of git."""
    from rankgan.project.demos import generate_demos
    from rankgan.project.reports import report_outside_dvc
    from rankgan.project.tracker import tracking

    params = pipelines.params
    if any(graph.is_demo(params, name) and Layout(name).raw.exists() for name in pipelines.homes):
        generate_demos(params)
        with tracking(pipelines.files.values()) as tracker:
            (demo,) = tracker.running([graph.demo_stage().cmd])
            tracker.record(demo, tracker.task(demo))
    for name in pipelines.homes:
        runs, paths = runs_of(params, name), Layout(name)
        rows = runs.rows(params.kind(name))
        # The last report may be of other methods and seeds than the listed ones.
        if all(paths.scores(row, seed).exists() for row in rows for seed in runs.seeds):
            try:
                report_outside_dvc(params, name, runs)
            except UserError as error:
                say(f"warning: {paths.report} is as it was: {error}")
    for name in params.experiments:
        _untrack_pages(Layout(name), params.kind(name))


def _untrack_pages(paths: Layout, kind: Kind) -> None:
    """They show the user's data. The files stay, and git's history keeps what it has."""
    if paths.report.is_dir():
        replace_text(paths.report / ".gitignore", paths.ignored_in_report(kind))
        ignored = ["git", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
        pages = subprocess.run([*ignored, paths.report], capture_output=True, check=False).stdout
        untrack = ["git", "update-index", "--force-remove", "-z", "--stdin"]
        subprocess.run(untrack, input=pages, capture_output=True, check=False)


def _pinned() -> str:
    return graph.PIN_FILE.read_text("utf-8").strip() if graph.PIN_FILE.exists() else ""
