"""Giving a project the repository's own dvc.yaml, which the package carries as pipeline.yaml."""

from pathlib import Path

from rankgan.core.files import atomic, write_text
from rankgan.core.layout import PIPELINE_FILE

PLOT_TEMPLATE = Path("reports/curves.vl.json")


def write_pipeline(root: Path) -> None:
    for path, source in ((PIPELINE_FILE, "pipeline.yaml"), (PLOT_TEMPLATE, PLOT_TEMPLATE.name)):
        with atomic(root / path) as partial:
            write_text(partial, Path(__file__).with_name(source).read_text(encoding="utf-8"))
