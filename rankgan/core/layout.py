"""Where an experiment's files live, relative to the project's root."""

from dataclasses import dataclass
from pathlib import Path

from rankgan.core.kinds import KINDS, Kind

MODEL_FILE = "model.safetensors"
CURVE_FILE = "curve.json"
SCORES_FILE = "scores.json"
SAMPLES_FILE = "samples.txt"
CAPTIONS_FILE = "captions.json"
ANSWERS_FILE = "responses.json"
DECODED_FILE = "decoded.json"
PAGE_FILE = "report.html"
SCORES_VERSION = 2
WORK = Path(".rankgan")
EXPERIMENTS = Path("experiments")
PIPELINE_FILE = Path("dvc.yaml")
INDEX = Path("reports/index.html")
# Folders of reports/, where an experiment of the same name would put its own.
RESERVED = ("metrics", "curves", "brief", "published")
# What `rankgan demo` writes for each demo, in its raw folder.
DEMOS = {"demo_text": ("sentences.txt",), "demo_scenes": ("captions.csv", "images")}


@dataclass(frozen=True)
class Layout:
    experiment: str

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

    def events(self, method: str, seed: int | str) -> Path:
        """For TensorBoard. No stage has it as an output."""
        return Path("runs", self.experiment, "live", method, str(seed))

    def scores(self, method: str, seed: int | str) -> Path:
        return Path("runs", self.experiment, "scores", method, str(seed))

    @property
    def comparison(self) -> Path:
        return Path("runs", self.experiment, "comparison.json")

    @property
    def report(self) -> Path:
        return Path("reports", self.experiment)

    @property
    def about(self) -> Path:
        return self.report / "about.json"

    @property
    def thumbnails(self) -> Path:
        """The page's images. No stage has them as outputs, or `dvc push` would send them."""
        return Path("runs", self.experiment, "thumbnails")

    @property
    def metrics(self) -> Path:
        return Path("reports/metrics", f"{self.experiment}.json")

    @property
    def curves(self) -> Path:
        return Path("reports/curves", f"{self.experiment}.csv")

    @property
    def brief(self) -> Path:
        return Path("reports/brief", self.experiment)

    def tracked_report(self, kind: Kind) -> list[Path]:
        """The part of a report that git keeps. The rest is large, or shows the user's data."""
        inside = ("README.md", KINDS[kind].key_figure, "verdict.json", "about.json")
        return [*(self.report / name for name in inside), self.metrics, self.curves, self.brief]

    def ignored_in_report(self, kind: Kind) -> str:
        """The text of that folder's .gitignore."""
        kept = [f"!{p.name}" for p in self.tracked_report(kind) if p.parent == self.report]
        rules = ["# The rest is large, or shows your data.", "*", "!.gitignore", *kept]
        return "".join(f"{rule}\n" for rule in rules)

    @property
    def published(self) -> Path:
        return Path("reports/published", self.experiment)
