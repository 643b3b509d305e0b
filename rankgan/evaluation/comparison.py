"""CAL's Tables 2 to 4 in the paper's protocol, where one method's discriminator scores another."""

from typing import Any

from pydantic import Field

from rankgan.core.randomness import Key
from rankgan.core.settings import Settings
from rankgan.data.condition import Condition
from rankgan.data.corpus import Corpus
from rankgan.evaluation.captions import embed_captions
from rankgan.metrics import embedding
from rankgan.models.decoding.settings import Decoding
from rankgan.models.decoding.writing import write_out
from rankgan.models.model_file import ModelParts
from rankgan.models.rankers.joint_encoder import JointEncoder

_NOISY = Decoding(strategy="sample", candidates=16, noise=True)


class AblationRow(Settings):
    method: str
    decoding: Decoding = Decoding()


class CompareSettings(Settings):
    ablation: tuple[AblationRow, ...] = Field(
        (
            AblationRow(method="ggan", decoding=Decoding(strategy="beam")),
            AblationRow(method="ggan", decoding=Decoding(strategy="sample", candidates=16)),
            AblationRow(method="ggan", decoding=_NOISY),
            AblationRow(method="cal", decoding=_NOISY),
        ),
        description="CAL's Table 3",
    )


def _encoder(models: dict[str, ModelParts], method: str) -> JointEncoder | None:
    return models[method].encoder if method in models else None


def paper_protocol(
    corpus: Corpus, models: dict[str, ModelParts], captions: dict[str, list[str]], clusters: int
) -> dict[str, dict[str, Any]]:
    """Diversity under CAL's text encoder; recall under a model's own discriminator, or G-GAN's.

    A figure is None when the run that supplies its encoder is not listed.
    """
    features = corpus.test.features()
    labels = embedding.cluster(features[:, : corpus.feature_size], clusters)
    results = {}
    for method, texts in captions.items():
        metrics: dict[str, float | None] = {"diversity_paper": None}
        metrics |= {f"recall_{k}_paper": None for k in embedding.RECALL_AT}
        by_cluster, items = None, {}
        if encoder := _encoder(models, "cal"):
            embedded = embed_captions(encoder, corpus, texts)
            metrics["diversity_paper"] = embedding.diversity(embedded, normalise=False)
            by_cluster = embedding.diversity_by_cluster(embedded, labels, normalise=False)
            items["diversity_paper"] = embedding.deviations(embedded, normalise=False)
        if encoder := _encoder(models, method) or _encoder(models, "ggan"):
            places = embedding.ranks(encoder, features, embed_captions(encoder, corpus, texts))
            recalls, _, found = embedding.retrieval(places, "{}_paper")
            metrics, items = metrics | recalls, items | found
        results[method] = {"metrics": metrics, "clusters": by_cluster, "items": items}
    return results


def ablation(
    corpus: Corpus,
    models: dict[str, ModelParts],
    independent: JointEncoder,
    settings: CompareSettings,
    key: Key,
) -> list[dict[str, Any]]:
    """Table 3, on the validation split as in the paper. It decodes again and trains nothing."""
    features, cal = corpus.validation.features(), _encoder(models, "cal")
    rows = []
    for row in settings.ablation:
        result = {"method": row.method, **row.decoding.model_dump()}
        result |= {"diversity": None, "diversity_paper": None, "items": {}}
        if row.method in models:
            texts = write_out(models[row.method], Condition(features), row.decoding, key)
            for name, encoder in (("diversity", independent), ("diversity_paper", cal)):
                if encoder:
                    embedded = embed_captions(encoder, corpus, texts)
                    normalise = name == "diversity"
                    result[name] = embedding.diversity(embedded, normalise)
                    result["items"][name] = embedding.deviations(embedded, normalise)
        rows.append(result)
    return rows
