"""The synthetic data set: sequences drawn from an oracle."""

from rankgan.core.console import tracked
from rankgan.core.randomness import Key
from rankgan.data.splits import SPLITS
from rankgan.models.decoding.sampling import sample
from rankgan.models.generators.oracle import OracleSettings
from rankgan.models.model_file import ModelParts
from rankgan.preparation.splitting import Item, Prepared


def draw_splits(oracle: ModelParts, settings: OracleSettings) -> Prepared:
    splits: dict[str, list[Item]] = {}
    for name in tracked("splits", SPLITS):
        tokens = sample(
            oracle.require_generator(), getattr(settings, name), Key(settings.seed) / name
        )
        sentences = oracle.vocabulary.decode(tokens.tolist())
        splits[name] = [Item([words], texts=[" ".join(words)]) for words in sentences]
    return Prepared(oracle.vocabulary, splits, [])
