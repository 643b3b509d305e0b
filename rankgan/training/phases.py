"""The two phases of training, from a corpus to models. The stages and `train` both call these."""

from itertools import compress
from pathlib import Path

from rankgan.core import hub
from rankgan.core.console import say
from rankgan.core.errors import UserError
from rankgan.core.parallel import rank
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime, initialising
from rankgan.data.corpus import Corpus
from rankgan.data.vocabulary import BOUNDARY
from rankgan.methods.base import Adversary, FunctionReward, Reward
from rankgan.metrics.monitored.objective import Objective
from rankgan.models.generators.building import grown, new_generator
from rankgan.models.generators.policy import GeneratorSettings, Policy
from rankgan.models.model_file import ModelParts, load_model
from rankgan.training.adversarial import train_adversarially
from rankgan.training.decoding_choice import best_decodings
from rankgan.training.likelihood import PretrainSettings, pretrain
from rankgan.training.loop import Curve
from rankgan.training.method_settings import AdversarialSettings, MethodRun
from rankgan.training.monitor import held_out_auc
from rankgan.training.workspace import Workspace

_HIGHEST_HUB_LR, _HIGHEST_ADAPTER_LR = 1e-3, 5e-3
_SHARE_AT_LIMIT = 0.25
_SMALL_NETWORK = 10_000_000  # weights


def pretrained_models(
    corpus: Corpus,
    settings: PretrainSettings,
    seed: int,
    runtime: Runtime,
    folder: Path,
    workspace: Workspace | None = None,
) -> tuple[dict[str, ModelParts], Curve]:
    """By method. A model or a folder that the settings name is looked for in `folder`."""
    _require_reader(settings, corpus)
    earlier = _earlier(folder / settings.start_from, corpus) if settings.start_from else None
    if earlier and settings.generator not in (
        GeneratorSettings(),
        earlier.require_generator().settings,
    ):
        say(f"warning: pretrain.generator has no effect; {settings.start_from} decides the network")
    with initialising(Key(seed) / "pretrain"):
        generator = (
            grown(earlier.require_generator(), corpus)
            if earlier
            else new_generator(settings.generator, corpus, folder)
        )
    _require_gentle(generator, "pretrain.lr", settings.lr)
    last, best, curve = pretrain(generator, corpus, settings, seed, runtime, workspace)
    # Where a kind has only `mle`, that is the best on validation.
    generators = dict.fromkeys(corpus.kind.pretrained, last) | {corpus.kind.pretrained[-1]: best}
    models = {
        method: ModelParts(
            corpus.vocabulary, generator, extractor=corpus.extractor, labels=corpus.labels
        )
        for method, generator in generators.items()
    }
    ends_at_limit = _ends_at_limit(corpus)
    for model in models.values():
        model.ends_at_limit = ends_at_limit
    if not rank():
        chosen = models[corpus.kind.pretrained[-1]]
        chosen.decodings = {"language_model": settings.language_model}
        decodings = best_decodings(chosen, corpus)
        for model in models.values():
            model.decodings = decodings
    return models, curve


def _ends_at_limit(corpus: Corpus) -> bool:
    """Whether many training sentences fill the limit exactly, and fewer were cut to it."""
    if not corpus.space.has_end:
        return True
    tokens = corpus.train.tokens
    if (full := (tokens != BOUNDARY).all(1)).mean() < _SHARE_AT_LIMIT:
        return False
    pairs = zip(compress(corpus.train.sentences(), full), tokens[full][:1000], strict=False)
    cuts = [len(whole) > len(corpus.vocabulary.decode([row.tolist()])[0]) for whole, row in pairs]
    return 2 * sum(cuts) < len(cuts)


def _require_reader(settings: PretrainSettings, corpus: Corpus) -> None:
    """It is needed only at the end, and a mistake in it need not wait for that."""
    if name := settings.language_model:
        if corpus.is_conditioned or not corpus.kind.is_language:
            raise UserError("pretrain.language_model is for plain text; set it to null")
        if hub.is_among(name, [settings.generator.network]):
            raise UserError(f"pretrain.language_model: {name} is the generator; name another")
        hub.require_causal(name)


def _require_gentle(generator: Policy, key: str, lr: float) -> None:
    """The default rates are for small networks."""
    adapted = generator.settings.adapter_rank > 0
    limit, usual = (_HIGHEST_ADAPTER_LR, 1e-3) if adapted else (_HIGHEST_HUB_LR, 1e-4)
    if generator.settings.from_hub and generator.weight_count > _SMALL_NETWORK and lr > limit:
        raise UserError(
            f"{key} of {lr:g} would undo {generator.settings.network}'s training; the limit is "
            f"{limit:g}. Try {usual:g} for pretrain.lr, and {usual / 10:g} for adversarial.lr"
        )


def _earlier(path: Path, corpus: Corpus) -> ModelParts:
    model = load_model(path, CPU)
    if bool(model.extractor) != bool(corpus.extractor):
        raise UserError(f"{path} is a {'captioner' if model.extractor else 'text model'}")
    if not corpus.vocabulary.extends(model.vocabulary):
        raise UserError(f"{corpus.folder} does not extend {path}'s vocabulary; run `vocabulary`")
    model.require_features(corpus)
    return model


def build_reward(run: MethodRun, corpus: Corpus, seed: int) -> Reward:
    with initialising(Key(seed) / "adversary"):
        plain = run.method.plain_reward
        reward = FunctionReward(plain, corpus) if plain else run.method.build(run.own, corpus)
    if not isinstance(reward, Reward):
        raise UserError(f"a method must build a rankgan.Reward, not {type(reward).__name__}")
    reward.check(run.loop.batch_size, run.loop.baseline)
    if isinstance(reward, Adversary):
        reward.check(run.loop.adversary_batch_size, run.loop.baseline)
    return reward


def adversarial_model(
    model: ModelParts,
    reward: Reward,
    corpus: Corpus,
    settings: AdversarialSettings,
    seed: int,
    runtime: Runtime,
    workspace: Workspace | None = None,
    objective: Objective | None = None,
) -> Curve:
    """Train `model` in place, and give it what its adversary leaves for ranking."""
    generator = model.require_generator()
    if settings.rounds:
        _require_gentle(generator, "adversarial.lr", settings.lr)
    how = settings, seed, runtime, workspace, objective
    curve, ranker, point = train_adversarially(generator, reward, corpus, *how)
    model.encoder = reward.eval().reranker() if isinstance(reward, Adversary) else None
    if rank():
        return curve
    if ranker:
        model.ranker, model.adversary = ranker
    elif model.encoder:
        model.adversary = held_out_auc(point["adversary_auc"], settings.monitor_samples, corpus)
    model.decodings = best_decodings(model, corpus, objective, settings.monitor_samples)
    return curve
