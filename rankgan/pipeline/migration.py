"""Moving what earlier releases left in a project to where this one looks for it."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rankgan.core.config.params import PARAMS_FILE, RETIRED, Params
from rankgan.core.config.runs import runs_of
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.files import read_json, remove, replace_text
from rankgan.core.jobs.sources import version_line
from rankgan.core.kinds import Kind
from rankgan.core.layout import PIPELINE_FILE, WORK, Layout
from rankgan.pipeline import graph
from rankgan.pipeline.checks import pinned_version
from rankgan.pipeline.files.dvc_files import is_earlier
from rankgan.pipeline.files.params_file import remove_keys
from rankgan.pipeline.files.plan import Plan
from rankgan.pipeline.files.records import EARLIER_LOCKS
from rankgan.pipeline.stage import StageId
from rankgan.pipeline.tracker import tracking
from rankgan.report.outputs import cached_files


@contextmanager
def migrating(params: Params) -> Iterator[bool]:
    """Around the writing of the pipeline. Yields whether another release wrote the last one."""
    earlier = is_earlier(PIPELINE_FILE) or EARLIER_LOCKS.exists()  # than release 542ffcc
    moved = earlier or pinned_version() not in ("", version_line())
    places = ["", *(f"experiments.{name}." for name in params.experiments)]
    remove_keys(params, [place + key for place in places for key in RETIRED])
    if earlier:
        EARLIER_LOCKS.mkdir(parents=True, exist_ok=True)  # it stays until all is done
        for name in params.experiments:
            _untrack_pages(Layout(name), params.kind(name))
    yield moved
    plan = Plan(Params())
    if moved:
        _renew_reports(plan, earlier)
    if earlier:
        _renew_demos(plan)
        for path in (WORK / "plan", Path("package-version.txt"), EARLIER_LOCKS):
            remove(path)
    if any(Layout(name).about.exists() for name in plan.homes):
        _cache_reports(plan)


def _renew_reports(plan: Plan, earlier: bool) -> None:
    """Write the files that `dvc commit` will look for."""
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


def undo_selection() -> None:
    """A killed run of the first release left its `--method` and `--seed` in params.yaml."""
    if (undo := WORK / "selected.json").exists():
        if PARAMS_FILE.read_bytes().decode() == read_json(undo)["during"]:
            PARAMS_FILE.write_bytes(read_json(undo)["before"].encode())
        undo.unlink()
