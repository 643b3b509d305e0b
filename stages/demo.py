"""The `demo` stage."""

from rankgan.cli.common import run


def demo() -> None:
    """Generate the demos' raw data: drawn pictures, and captions from a grammar."""
    from rankgan.core.config.params import Params
    from rankgan.demos.writing import generate_demos

    generate_demos(Params())


if __name__ == "__main__":
    run(demo)
