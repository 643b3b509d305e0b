"""The figures that the two papers publish."""

from typing import Literal

Paper = Literal["oracle", "poems", "coco_text", "shakespeare", "coco"]

SOURCES: dict[Paper, str] = {
    "oracle": "Lin et al. (2017), Table 1",
    "poems": "Lin et al. (2017), Table 2",
    "coco_text": "Lin et al. (2017), Table 3",
    "shakespeare": "Lin et al. (2017), Table 5",
    "coco": "Li et al. (2018), Tables 1, 2 and 4",
}
_TEXT, _CAPTIONS = ("mle", "seqgan", "rankgan"), ("human", "mle", "ggan", "cal")
_RETRIEVAL = ("mle", "ggan_no_reg", "ggan", "cal")


def _column(methods: tuple[str, ...], *values: float) -> dict[str, float]:
    return dict(zip(methods, values, strict=True))


# By metric, then by method.
PUBLISHED: dict[Paper, dict[str, dict[str, float]]] = {
    "oracle": {"oracle_nll": _column((*_TEXT, "pg_bleu"), 9.038, 8.736, 8.247, 8.946)},
    "poems": {"bleu_2": _column(_TEXT, 0.667, 0.738, 0.812)},
    "coco_text": {
        "bleu_2": _column(_TEXT, 0.781, 0.815, 0.845),
        "bleu_3": _column(_TEXT, 0.624, 0.636, 0.668),
        "bleu_4": _column(_TEXT, 0.589, 0.587, 0.614),
    },
    "shakespeare": {
        "bleu_2": _column(_TEXT, 0.796, 0.887, 0.914),
        "bleu_3": _column(_TEXT, 0.695, 0.842, 0.878),
        "bleu_4": _column(_TEXT, 0.635, 0.815, 0.856),
    },
    "coco": {
        "bleu_4": _column(_CAPTIONS, 0.190, 0.297, 0.208, 0.213),
        "meteor": _column(_CAPTIONS, 0.240, 0.252, 0.224, 0.225),
        "rouge_l": _column(_CAPTIONS, 0.465, 0.519, 0.467, 0.472),
        "cider": _column(_CAPTIONS, 0.861, 0.921, 0.705, 0.721),
        "spice": _column(_CAPTIONS, 0.208, 0.175, 0.156, 0.161),
        "diversity_paper": _column(_CAPTIONS, 9.465, 6.947, 7.759, 8.812),
        "recall_1_paper": _column(_RETRIEVAL, 3.03, 14.24, 16.07, 18.81),
        "recall_3_paper": _column(_RETRIEVAL, 8.67, 30.28, 33.66, 36.56),
        "recall_5_paper": _column(_RETRIEVAL, 12.75, 40.11, 43.80, 46.84),
        "recall_10_paper": _column(_RETRIEVAL, 20.54, 56.13, 59.74, 62.57),
    },
}
