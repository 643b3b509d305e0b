"""The `evaluate` section of params.yaml."""

from rankgan.core.settings import Settings
from rankgan.evaluation.captions import CaptionEvaluation
from rankgan.evaluation.text import TextEvaluation


class EvaluateSettings(Settings):
    text: TextEvaluation = TextEvaluation()
    captions: CaptionEvaluation = CaptionEvaluation()
