"""The `plan` stage."""

from rankgan.commands.common import run


def plan() -> None:
    """Check params.yaml, and write the settings and code digest of each stage that it lists."""
    from typing import get_args

    from rankgan.core.console import say
    from rankgan.core.files import atomic, write_json
    from rankgan.core.layout import PLANS, RESERVED
    from rankgan.core.params import Kind, Params, check_name
    from rankgan.core.runs import checked_listing

    params = Params()
    listed = [
        (name, runs) for kind in get_args(Kind) for name, runs in checked_listing(params, kind)
    ]

    from rankgan.project.plan import steps
    from rankgan.project.raw_data import missing_data, provide_data
    from rankgan.project.selection import warn_if_abandoned

    warn_if_abandoned()
    with atomic(PLANS) as folder:
        folder.mkdir()
        for name, runs in listed:
            check_name(name, taken=RESERVED)
            for job in {step.job for step in steps(params, name, runs)}:
                path = folder / job.plan_file.relative_to(PLANS)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_json(path, job.plan())
            provide_data(params, name)
            if missing := missing_data(params, name):  # no error: `dvc repro --pull` may get it
                say(f"warning: {missing}")


if __name__ == "__main__":
    run(plan)
