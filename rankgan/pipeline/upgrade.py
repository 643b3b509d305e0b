"""`rankgan pipeline`: keeping a project in step with params.yaml and the installed rankgan."""

import subprocess
from collections.abc import Collection
from pathlib import Path

from rankgan.core.config.params import PARAMS_FILE, RETIRED, Params
from rankgan.core.config.runs import runs_of
from rankgan.core.console import say
from rankgan.core.errors import UserError, some
from rankgan.core.files import edit_text, read_json, remove, replace_text
from rankgan.core.jobs.sources import version_line
from rankgan.core.kinds import Kind
from rankgan.core.layout import INDEX, PIPELINE_FILE, WORK, Layout
from rankgan.pipeline import graph
from rankgan.pipeline.checks import pinned_version
from rankgan.pipeline.files.dvc_files import is_earlier
from rankgan.pipeline.files.merging import resolve_conflicts
from rankgan.pipeline.files.params_file import remove_keys
from rankgan.pipeline.files.plan import PLOT_TEMPLATE, Plan, write_plan
from rankgan.pipeline.files.records import EARLIER_LOCKS
from rankgan.pipeline.keep import keep_results
from rankgan.pipeline.repository import fetch_outputs
from rankgan.pipeline.running.hardware import Workers
from rankgan.pipeline.running.scheduler import Scheduler
from rankgan.pipeline.stage import StageId
from rankgan.pipeline.tracker import Tracker, tracking
from rankgan.report.outputs import cached_files
from rankgan.report.pages.index import write_index

_GATHERING = ("compare", "report")  # they train nothing


def start_pipeline(unlisted: Collection[str] = ()) -> Plan:
    """Write all that a project needs beside params.yaml."""
    plan, _ = write_plan(unlisted)
    files = {
        PLOT_TEMPLATE: (Path(__file__).parent / "files" / PLOT_TEMPLATE.name).read_text("utf-8")
    }
    if not graph.in_checkout():
        files[graph.PIN_FILE] = version_line() + "\n"
    for path, text in files.items():
        replace_text(path, text)
    # Running a folder of Python must not change its hash. The index follows git, as a README does.
    _edit_lines(Path(".dvcignore"), add="__pycache__")
    _edit_lines(Path(".gitignore"), drop=f"/{INDEX.as_posix()}")
    write_index()
    return plan


def upgrade(experiment: str | None, keep: bool) -> None:
    _undo_selection()
    params = Params()
    if experiment:
        params.kind(experiment)
    merged = resolve_conflicts(params)
    earlier = is_earlier(PIPELINE_FILE) or EARLIER_LOCKS.exists()
    moved = pinned_version() not in ("", version_line())
    if earlier:  # while this folder is there, the upgrade is not finished
        EARLIER_LOCKS.mkdir(parents=True, exist_ok=True)
    places = ["", *(f"experiments.{name}." for name in params.experiments)]
    remove_keys(params, [place + key for place in places for key in RETIRED])
    trained = [name for name in params.experiments if keep and Path("runs", name).exists()]
    plan = start_pipeline([experiment] if experiment else trained)
    if earlier or moved:
        _renew_reports(plan, earlier)
    if earlier:
        _renew_demos(plan)
        for path in (WORK / "plan", Path("package-version.txt"), EARLIER_LOCKS):
            remove(path)
    if any(Layout(name).about.exists() for name in plan.homes):
        _cache_reports(plan)
        plan = Plan(plan.params, [*plan.homes])
    if merged:
        _finish_merge(plan)
        say(f"Resolved {some([*map(str, merged)], 3)}. Now run `git add --all` and commit")
    if keep:
        _keep(plan, [name for name in plan.homes if experiment in (name, None)])
    elif earlier or moved:
        say(
            f"The project now runs {version_line()}, so DVC takes every stage as out of date.\n"
            "`rankgan pipeline --keep` keeps the results that you have, and `dvc repro` trains "
            "them again."
        )


def _keep(plan: Plan, experiments: list[str]) -> None:
    with tracking(plan) as tracker:
        to_run = keep_results(tracker, plan, experiments)
        _gather(tracker, plan, experiments)
        left = [stage for stage in tracker.pending(to_run) if stage in to_run]
    say(f"The results whose code alone had changed are kept. Stages still to run: {len(left)}")


def _finish_merge(plan: Plan) -> None:
    """Get the other branch's models and scores, and report on both branches' runs."""
    with tracking(plan) as tracker:
        runs = (stage for stage, ours in tracker.ours.items() if ours.id.stage not in _GATHERING)
        recorded = (s for s in runs if all(out.hash_info and out.use_cache for out in s.outs))
        targets = [stage.addressing for stage in recorded]
    if targets:
        fetch_outputs(targets)
    with tracking(plan) as tracker:
        _gather(tracker, plan, [*plan.homes])


def _gather(tracker: Tracker, plan: Plan, experiments: list[str]) -> None:
    """Write each report that needs nothing to be trained or scored first."""
    for name in experiments:
        report = tracker[StageId("report", name)]
        waiting = (tracker.id_of(stage) for stage in tracker.pending([report]))
        if all(which and which.stage in ("pipeline", *_GATHERING) for which in waiting):
            Scheduler(tracker, plan.params, Workers()).run([report])


def _renew_reports(plan: Plan, earlier: bool) -> None:
    """Write the files that `dvc commit` will look for, and take the pages out of git."""
    from rankgan.pipeline.partial_report import report_outside_dvc  # slow to import

    params = plan.params
    for name in plan.homes:
        runs, paths = runs_of(params, name), Layout(name)
        whole = all((paths.report / file).exists() for file in cached_files(params, name, runs))
        # The last report may be of other methods and seeds than the listed ones.
        scores = (
            paths.scores(r, seed) for r in runs.rows(params.kind(name)) for seed in runs.seeds
        )
        if (earlier or not whole) and all(folder.exists() for folder in scores):
            try:
                report_outside_dvc(params, name, runs)
            except UserError as error:
                say(f"warning: {paths.report} is as it was: {error}")
    for name in params.experiments if earlier else ():
        _untrack_pages(Layout(name), params.kind(name))


def _cache_reports(plan: Plan) -> None:
    """Earlier releases left the page, the tables and the figures outside DVC's cache."""
    with tracking(plan) as tracker:
        for report in (tracker[StageId("report", name)] for name in plan.homes):
            outs = report.outs
            if all(out.exists for out in outs) and not any(
                o.use_cache and o.hash_info for o in outs
            ):
                tracker.cache_outputs(report, record=True)


def _renew_demos(plan: Plan) -> None:
    """Their data had no stage then."""
    from rankgan.demos.writing import generate_demos

    if any(graph.is_demo(plan.params, name) and Layout(name).raw.exists() for name in plan.homes):
        generate_demos(plan.params)
        with tracking(plan) as tracker:
            tracker.record(tracker[StageId("demo")])


def _untrack_pages(paths: Layout, kind: Kind) -> None:
    """They show the user's data. The files stay, and git's history keeps what it has."""
    if paths.report.is_dir():
        replace_text(paths.report / ".gitignore", paths.ignored_in_report(kind))
        ignored = ["git", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]
        pages = subprocess.run([*ignored, paths.report], capture_output=True, check=False).stdout
        untrack = ["git", "update-index", "--force-remove", "-z", "--stdin"]
        subprocess.run(untrack, input=pages, capture_output=True, check=False)


def _undo_selection() -> None:
    """A killed run of the first release left its `--method` and `--seed` in params.yaml."""
    if (undo := WORK / "selected.json").exists():
        if PARAMS_FILE.read_bytes().decode() == read_json(undo)["during"]:
            PARAMS_FILE.write_bytes(read_json(undo)["before"].encode())
        undo.unlink()


def _edit_lines(file: Path, add: str = "", drop: str = "") -> None:
    lines = file.read_text("utf-8-sig").splitlines() if file.exists() else []
    edited = [line for line in lines if not drop or line != drop]
    edited += [add] if add and add not in lines else []
    if edited != lines:
        edit_text(file, "".join(f"{line}\n" for line in edited))
