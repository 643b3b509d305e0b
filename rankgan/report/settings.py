"""The `report` section of params.yaml."""

from pydantic import Field, NonNegativeInt

from rankgan.core.settings import Settings
from rankgan.report.papers import Paper


class ReportSettings(Settings):
    objective: str | None = Field(
        None, description="the metric that decides what is best; null is the kind's own"
    )
    paper: Paper | None = Field(None, description="whose table to show, and whose claims to judge")
    note: str = Field("", description="how this experiment differs from the paper's")
    samples: NonNegativeInt = 8
    pictures: bool = Field(True, description="thumbnails in the gallery, which git ignores")
    share_examples: bool = Field(False, description="lets `publish` keep samples and pictures")
