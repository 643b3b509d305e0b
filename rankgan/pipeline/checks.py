"""What must hold before DVC may record a stage: that dvc.yaml is in step with all that it runs."""

import os
from pathlib import Path

from rankgan.core.config.params import Params
from rankgan.core.config.runs import listed_experiments, runs_of
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.jobs.sources import version_line
from rankgan.core.layout import PIPELINE_FILE
from rankgan.pipeline import graph
from rankgan.pipeline.files.dvc_files import is_earlier, stages_in
from rankgan.pipeline.files.plan import Plan, deps_entry, own_file, params_entry, write_plan
from rankgan.pipeline.files.records import EARLIER_LOCKS
from rankgan.pipeline.stage import CHECK, StageId


def pinned_version() -> str:
    return graph.PIN_FILE.read_text("utf-8").strip() if graph.PIN_FILE.exists() else ""


def require_this_release() -> None:
    """Or DVC would file a result under code that did not make it."""
    if is_earlier(PIPELINE_FILE) or EARLIER_LOCKS.exists():
        raise UserError("an earlier rankgan wrote this project's dvc.yaml; run `rankgan pipeline`")
    if not PIPELINE_FILE.exists():
        raise UserError(f"{PIPELINE_FILE}: no such file; run `rankgan pipeline` to write it")
    if (pinned := pinned_version()) != version_line() and not graph.in_checkout():
        raise UserError(
            f"{graph.PIN_FILE} names {pinned or 'no version'}, and this is {version_line()}. "
            "Install that one, or run `rankgan pipeline` to move the project to this one"
        )


def require_recordable(address: str, command: str) -> None:
    """Refuse to run a stage of ours whose entry lacks a key or a file that it would now read."""
    which = StageId.read(command)
    name = address.partition("@")[0].rpartition(":")[2]
    if not which or which.name != name:  # a stage of the user's that calls rankgan
        return require_this_release() if is_earlier(PIPELINE_FILE) else None
    require_this_release()
    if which.stage in (CHECK, "demo"):
        return
    params, experiment = Params(), which.experiment
    file = PIPELINE_FILE if name in stages_in(PIPELINE_FILE) else own_file(experiment)
    entry = stages_in(file).get(name, {})
    for stage in graph.experiment_stages(params, experiment, runs_of(params, experiment), file):
        # Which folders of runs/ these read depends on the runs that are unlisted.
        read = {dep for dep in deps_entry(stage) if not dep.startswith("runs/")}
        if stage.id.name == name and (
            entry.get("params", []) != params_entry(params, stage)
            or read - {*entry.get("deps", ())}
        ):
            raise UserError(f"dvc.yaml does not have all that {name} reads; run `rankgan pipeline`")
    # `rankgan run` has asked already, and a cluster's node must not run DVC.
    if which.stage == "report" and "RANKGAN_PROGRESS" not in os.environ:
        from rankgan.pipeline.tracker import tracking  # slow to import

        with tracking(Plan(params, [experiment])) as tracker:
            tracker.require_unedited(tracker.before(tracker[which]))


def check_pipeline(experiment: str | None) -> None:
    """The first stage of every pipeline."""
    from rankgan.pipeline.raw_data import missing_data
    from rankgan.pipeline.validation import validate

    params = Params()
    for name in [experiment] if experiment else listed_experiments(params):
        validate(params, name)
        if not graph.is_demo(params, name) and (missing := missing_data(params, name)):
            say(f"note: {missing}")  # no error, since `dvc repro --pull` may get it
    # `dvc exp run -S` cannot start again. A variant's new setting gives its report a new figure.
    harmless = "DVC_EXP_BASELINE_REV" in os.environ and Plan(params).adds_only_figures()
    if not write_plan()[1] or harmless:
        return
    if ".dvc/tmp/exps" in Path.cwd().as_posix():
        raise UserError(
            "this adds or removes a method, variant or seed, which a queued experiment cannot "
            "do. Make that edit in params.yaml and run `rankgan pipeline`, then queue it again"
        )
    if "DVC_EXP_BASELINE_REV" in os.environ:
        raise UserError(
            "the stages have changed with params.yaml, and are written. That file now has your "
            "changes, so run `dvc exp run` again with no -S"
        )
    raise UserError("the stages have changed with params.yaml, and are written; run this again")
