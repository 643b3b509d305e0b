"""`rankgan pipeline`: keeping a project in step with params.yaml and the installed rankgan."""

from collections.abc import Collection
from pathlib import Path

from rankgan.core.config.params import Params
from rankgan.core.console import say
from rankgan.core.errors import some
from rankgan.core.files import edit_text, replace_text
from rankgan.core.jobs.sources import version_line
from rankgan.core.layout import INDEX
from rankgan.pipeline import graph
from rankgan.pipeline.files.merging import resolve_conflicts
from rankgan.pipeline.files.plan import PLOT_TEMPLATE, Plan, write_plan
from rankgan.pipeline.keep import keep_results
from rankgan.pipeline.migration import migrating, undo_selection
from rankgan.pipeline.repository import fetch_outputs
from rankgan.pipeline.running.hardware import Workers
from rankgan.pipeline.running.scheduler import Scheduler
from rankgan.pipeline.stage import CHECK, GATHERING, StageId
from rankgan.pipeline.tracker import Tracker, tracking
from rankgan.report.pages.index import write_index


def start_pipeline(unlisted: Collection[str] = ()) -> None:
    """Write all that a project needs beside params.yaml."""
    write_plan(unlisted)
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


def upgrade(experiment: str | None, keep: bool) -> None:
    undo_selection()
    params = Params()
    if experiment:
        params.kind(experiment)
    merged = resolve_conflicts(params)
    trained = [name for name in params.experiments if keep and Path("runs", name).exists()]
    with migrating(params) as moved:
        start_pipeline([experiment] if experiment else trained)
    plan = Plan(Params())
    if merged:
        _finish_merge(plan)
        say(f"Resolved {some([*map(str, merged)], 3)}. Now run `git add --all` and commit")
    if keep:
        _keep(plan, [name for name in plan.homes if experiment in (name, None)])
    elif moved:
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
        runs = (stage for stage, ours in tracker.ours.items() if ours.id.stage not in GATHERING)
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
        if all(which and which.stage in (CHECK, *GATHERING) for which in waiting):
            Scheduler(tracker, plan.params, Workers()).run([report])


def _edit_lines(file: Path, add: str = "", drop: str = "") -> None:
    lines = file.read_text("utf-8-sig").splitlines() if file.exists() else []
    edited = [line for line in lines if not drop or line != drop]
    edited += [add] if add and add not in lines else []
    if edited != lines:
        edit_text(file, "".join(f"{line}\n" for line in edited))
