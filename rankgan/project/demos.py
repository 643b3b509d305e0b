"""Keeping the demos' generated data in step with its settings and its code."""

from rankgan.core.files import digest
from rankgan.core.job import Job
from rankgan.core.layout import Layout
from rankgan.core.params import Params
from rankgan.core.receipts import receipts_of, still_valid
from rankgan.preparation.scenes import DEMOS, DemoSettings, write_demos


def is_demo(params: Params, experiment: str) -> bool:
    return experiment in DEMOS and "demo" in params.values


def generate_demos(params: Params, again: bool = False) -> None:
    present = [name for name in DEMOS if name in (params.get("experiments") or {})]
    job = Job((present or DEMOS)[-1], "demo", params=params)
    settings = job.settings(DemoSettings, "demo")
    folders = [Layout(name).raw for name in DEMOS]
    if again or not all(still_valid(receipts_of(f), digest(job.plan())) for f in folders):
        with job.publish(*folders) as (oracle, text, scenes):
            write_demos(oracle, text, scenes, settings)
