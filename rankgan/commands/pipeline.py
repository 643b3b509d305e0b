"""The `pipeline` command."""


def pipeline() -> None:
    """Write this project's dvc.yaml again, after upgrading rankgan."""
    from rankgan.core.params import Params
    from rankgan.project.pipeline import write_pipeline

    write_pipeline(Params().path.parent)
