"""The `demo` stage."""

from .common import run


def demo() -> None:
    """Generate the demos' raw data: drawn pictures, and captions from a grammar."""
    from rankgan.core.job import Job
    from rankgan.core.layout import Layout
    from rankgan.preparation.scenes import DEMOS, DemoSettings, write_demos

    job = Job("demo_scenes", __file__)
    settings = job.settings(DemoSettings, "demo")
    with job.publish(*(Layout(name).raw for name in DEMOS)) as (oracle, text, scenes):
        write_demos(oracle, text, scenes, settings)


if __name__ == "__main__":
    run(demo)
