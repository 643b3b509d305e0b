"""The class of each section of params.yaml."""

from rankgan.core.runtime import RuntimeSettings
from rankgan.core.settings import Settings
from rankgan.data.splits import DataSettings
from rankgan.data.vocabulary import VocabularySettings
from rankgan.demos.scenes import DemoSettings
from rankgan.evaluation.comparison import CompareSettings
from rankgan.evaluation.settings import EvaluateSettings
from rankgan.features.settings import FeatureSettings
from rankgan.models.generators.oracle import OracleSettings
from rankgan.pipeline.running.cluster_settings import ClusterSettings
from rankgan.report.settings import ReportSettings
from rankgan.training.encoder import EncoderSettings
from rankgan.training.likelihood import PretrainSettings
from rankgan.training.method_settings import AdversarialSettings

# In the file's order: what people most want to change comes first. `methods` follows `adversarial`.
CLASSES: dict[str, type[Settings]] = {
    "pretrain": PretrainSettings,
    "adversarial": AdversarialSettings,
    "runtime": RuntimeSettings,
    "vocabulary": VocabularySettings,
    "features": FeatureSettings,
    "data": DataSettings,
    "oracle": OracleSettings,
    "encoder": EncoderSettings,
    "evaluate": EvaluateSettings,
    "compare": CompareSettings,
    "report": ReportSettings,
    "cluster": ClusterSettings,
    "demo": DemoSettings,
}
