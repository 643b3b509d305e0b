"""The `pipeline` command."""

from pathlib import Path


def pipeline() -> None:
    """Write this project's dvc.yaml again, after adding an import or upgrading rankgan."""
    from rankgan.core.params import Params
    from rankgan.core.sources import PACKAGE
    from rankgan.project.pipeline import write_pipeline

    checkout = Path("rankgan").resolve() == PACKAGE
    write_pipeline(Path(), checkout=checkout, demos=Params().get("demo") is not None)
