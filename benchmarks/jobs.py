"""The timed jobs. Each fast side calls what the pipeline calls."""

from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from benchmarks import synthetic, textbook
from benchmarks.harness import Comparison, measure
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.feature_store import write_features
from rankgan.data.sequences import Batch, Space
from rankgan.decoding import sampling
from rankgan.metrics.cider import Cider
from rankgan.metrics.ngrams import Sentences
from rankgan.metrics.text import References
from rankgan.models.lstm import LSTMPolicy
from rankgan.models.text_cnn import AUTHORS_FILTERS, TextCNN, TextCNNSettings
from rankgan.rewards import cal, rankgan
from rankgan.rewards.base import Adversary
from rankgan.training.learner import Learner
from rankgan.training.likelihood import likelihood_loss
from rankgan.training.loop import Loop
from rankgan.training.policy_gradient import advantages, generate
from rankgan.vision.backbone import FeatureSettings
from rankgan.vision.extraction import Extraction
from rankgan.vision.resnet import ResNet, find_weights, load_resnet

BATCH, ROLLOUTS = 64, 16


def sample(runtime: Runtime, scratch: Path) -> Comparison:
    generator = synthetic.generator(32, synthetic.ORACLE_SPACE, 0, runtime.device)
    return Comparison(
        lambda: sampling.sample(generator, 10_000, Key(0)),
        lambda: textbook.sample(generator, 1_280),
        baseline_share=0.128,
    )


def ranker_setup(runtime: Runtime) -> tuple[LSTMPolicy, rankgan.RankGAN, Batch, Batch]:
    space = synthetic.ORACLE_SPACE
    generator = synthetic.generator(32, space, 0, runtime.device)
    with initialising(Key(1)):
        ranker = rankgan.RankGAN(rankgan.RankSettings(), TextCNN(TextCNNSettings(), space))
    real = synthetic.batch(BATCH, space, 0, runtime.device)
    return generator, ranker.to(runtime.device).eval(), real, generate(generator, real, Key(2))


def _rewards(
    runtime: Runtime,
    setup: tuple[LSTMPolicy, Adversary, Batch, Batch],
    plain: Callable[[Tensor], Tensor],
    extra: Callable[[dict[str, Any]], dict[str, Any]],
) -> Comparison:
    generator, _, _, fake = setup
    return Comparison(
        lambda: advantages(*setup, ROLLOUTS, "none", Key(3), runtime),
        lambda: textbook.values(generator, fake, plain, 4),
        baseline_share=4 / ROLLOUTS,
        extra=extra,
    )


@torch.no_grad()
def reward(runtime: Runtime, scratch: Path) -> Comparison:
    setup = _, ranker, real, _ = ranker_setup(runtime)
    network = cast(TextCNN, ranker.network)

    def floor(_: dict[str, Any]) -> dict[str, Any]:
        """The time that the matrix products need at this machine's best rate."""
        square = torch.ones(2048, 2048, device=runtime.device)
        best = min(measure(lambda: square @ square, runtime.device)[0] for _ in range(5))
        rate, sentences, draws = 2048**3 / best, BATCH * ROLLOUTS * 19, BATCH * ROLLOUTS * 190
        convolutions = sentences * sum(
            (21 - width) * width * 64 * n for width, n in AUTHORS_FILTERS
        )
        tables = 5000 * sum(width * 64 * n for width, n in AUTHORS_FILTERS)
        rest = sentences * 2 * network.size**2 + draws * (32 * 5000 + 64 * 128)
        return {
            "gflops": 2 * rate / 1e9,
            "matmul_seconds": (rest + tables) / rate,
            "plain_matmul_seconds": (rest + convolutions) / rate,
        }

    plain = textbook.rank_scorer(network, real.tokens, ranker.settings.gamma)
    return _rewards(runtime, setup, plain, floor)


@torch.no_grad()
def cal_reward(runtime: Runtime, scratch: Path) -> Comparison:
    space = Space(8791, 20, has_end=True)
    generator = synthetic.generator(512, space, 2048, runtime.device)
    with initialising(Key(1)):
        discriminator = cal.CAL(cal.MethodSettings(), space, 2048)
    discriminator.to(runtime.device).eval()
    real = synthetic.batch(BATCH, space, 2048, runtime.device)
    fake = generate(generator, real, Key(2))
    length = {"mean_length": float(space.words(fake.tokens).sum() / BATCH)}
    plain = textbook.cr_scorer(discriminator.network, real, discriminator.gamma)
    return _rewards(runtime, (generator, discriminator, real, fake), plain, lambda _: length)


def _epoch(runtime: Runtime, width: int, space: Space, feature_size: int, steps: int) -> Comparison:
    batches = [synthetic.batch(BATCH, space, feature_size, runtime.device, s) for s in range(steps)]
    ours, theirs = (synthetic.generator(width, space, feature_size, runtime.device) for _ in "ab")
    learner = Learner(ours, 1e-3, 5.0)
    loop, optimiser = Loop([learner], Key(0), runtime, None), torch.optim.Adam(theirs.parameters())

    def fast() -> None:
        for batch in batches:
            with runtime.autocast():
                loss = likelihood_loss(ours, space, batch)
            loop.update(learner, loss)

    def plain() -> None:
        for batch in batches:
            optimiser.zero_grad()
            log_p = textbook.log_probabilities(theirs, batch)
            (-log_p.sum() / space.actions(batch.tokens).sum()).backward()
            torch.nn.utils.clip_grad_norm_(theirs.parameters(), 5.0)
            optimiser.step()

    return Comparison(fast, plain)


def mle(runtime: Runtime, scratch: Path) -> Comparison:
    """An epoch of the oracle's 10,000 sentences."""
    return _epoch(runtime, 32, synthetic.ORACLE_SPACE, 0, 157)


def mle_captions(runtime: Runtime, scratch: Path) -> Comparison:
    """An epoch of Flickr8k's size: 30,000 captions, 2,532 words, width 256."""
    return _epoch(runtime, 256, Space(2532, 20, has_end=True), 2048, 469)


def bleu(runtime: Runtime, scratch: Path) -> Comparison:
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    samples, references = synthetic.sentences(10_000, 5000, 0), synthetic.sentences(5000, 5000, 1)
    smoothing = SmoothingFunction().method1
    return Comparison(
        lambda: References(references).score(samples),
        lambda: [sentence_bleu(references, s, smoothing_function=smoothing) for s in samples[:10]],
        "nltk",
        baseline_share=10 / len(samples),
    )


def cider(runtime: Runtime, scratch: Path) -> Comparison:
    """A self-critical batch: a sampled and a greedy caption for each of 64 images."""
    from pycocoevalcap.cider.cider import Cider as CocoCider

    references, candidates = synthetic.sentences(30_000, 2532, 0), synthetic.sentences(128, 2532, 1)
    lexicon: dict[str, int] = {}
    scorer = Cider(Sentences.from_words(references, lexicon), np.arange(0, 30_001, 5))
    numbered = Sentences.from_words(candidates, lexicon)  # a generator gives ids, not words
    images = np.arange(BATCH).repeat(2) * 90
    truths = {n: [" ".join(r) for r in references[5 * i : 5 * i + 5]] for n, i in enumerate(images)}
    results = {n: [" ".join(words)] for n, words in enumerate(candidates)}
    return Comparison(
        lambda: [scorer(numbered, images) for _ in range(10)],
        lambda: [CocoCider().compute_score(truths, results) for _ in range(10)],
        "pycocoevalcap",
        extra=lambda result: {"batches": 10},
    )


def extract(resnet: ResNet, settings: FeatureSettings, paths: list[Path], scratch: Path) -> None:
    folder, names = Path(mkdtemp(dir=scratch)), [path.name for path in paths]
    extraction = Extraction(paths[0].parent, names, folder)
    extraction.run(resnet, settings)
    write_features(folder / "out.h5", names, extraction.blocks(), resnet.extractor.model_dump(), {})


def features(runtime: Runtime, scratch: Path) -> Comparison:
    on_cpu = runtime.device.type == "cpu"
    settings = FeatureSettings(backbone="resnet50", batch_size=16 if on_cpu else 128)
    how, paths = (
        settings.extractor(),
        synthetic.photographs(scratch / "jpeg", 64 if on_cpu else 2048),
    )
    weights = find_weights(how, scratch, "Put it in the hub's cache")
    resnet, plain = (
        ResNet(how, weights, runtime),
        load_resnet(how.backbone, weights).to(runtime.device),
    )

    def difference(_: dict[str, Any]) -> dict[str, Any]:
        ours, _errors = next(resnet(paths, [list(range(16))]))
        theirs = textbook.extract(plain, how, paths[:16], scratch / "plain.h5", 16)
        return {"pictures": len(paths), "max_difference": float((ours.cpu() - theirs).abs().max())}

    return Comparison(
        lambda: extract(resnet, settings, paths, scratch),
        lambda: textbook.extract(plain, how, paths, scratch / "plain.h5", settings.batch_size),
        "torchvision loop",
        extra=difference,
    )


JOBS = {
    job.__name__: job
    for job in (sample, reward, cal_reward, mle, mle_captions, bleu, cider, features)
}
