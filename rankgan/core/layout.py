"""Where an experiment's files live, relative to the project's root."""

from dataclasses import dataclass
from pathlib import Path

MODEL_FILE = "model.safetensors"
CURVE_FILE = "curve.json"
SCORES_FILE = "scores.json"
SAMPLES_FILE = "samples.txt"
CAPTIONS_FILE = "captions.json"
DECODED_FILE = "decoded.json"
SCORES_VERSION = 2
WORK = Path(".rankgan")
PLANS = WORK / "plan"
PIPELINE_FILE = Path("dvc.yaml")
INDEX = Path("reports/index.html")
# Folders of reports/, where an experiment of the same name would put its own.
RESERVED = ("metrics", "curves", "brief", "published")


@dataclass(frozen=True)
class Layout:
    experiment: str

    def plan(self, stage: str, method: str = "") -> Path:
        return PLANS / self.experiment / (f"methods/{method}.json" if method else f"{stage}.json")

    @property
    def raw(self) -> Path:
        return Path("data/raw", self.experiment)

    @property
    def prepared(self) -> Path:
        return Path("data/prepared", self.experiment)

    @property
    def features(self) -> Path:
        return Path("data/features", f"{self.experiment}.h5")

    @property
    def encoder(self) -> Path:
        return Path("runs", self.experiment, "encoder")

    def model(self, method: str, seed: int | str) -> Path:
        return Path("runs", self.experiment, "models", method, str(seed))

    def scores(self, method: str, seed: int | str) -> Path:
        return Path("runs", self.experiment, "scores", method, str(seed))

    @property
    def comparison(self) -> Path:
        return Path("runs", self.experiment, "comparison.json")

    @property
    def report(self) -> Path:
        return Path("reports", self.experiment)

    @property
    def metrics(self) -> Path:
        return Path("reports/metrics", f"{self.experiment}.json")

    @property
    def curves(self) -> Path:
        return Path("reports/curves", f"{self.experiment}.csv")

    @property
    def brief(self) -> Path:
        return Path("reports/brief", self.experiment)

    @property
    def reported(self) -> tuple[Path, ...]:
        """All that the `report` stage writes."""
        return self.report, self.metrics, self.curves, self.brief

    @property
    def published(self) -> Path:
        return Path("reports/published", self.experiment)
