"""The timed jobs. Each fast side calls what the pipeline calls."""

from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import torch
import torchvision

from benchmarks import evaluation, pretrained, products, rollouts, synthetic, textbook, training
from benchmarks.harness import Comparison
from benchmarks.synthetic import BATCH
from rankgan.core.errors import UserError
from rankgan.core.randomness import Key
from rankgan.core.runtime import Runtime, initialising
from rankgan.data.feature_store import write_features
from rankgan.features.backbones import ResNet, find_weights, load_resnet
from rankgan.features.extraction import Extraction
from rankgan.features.settings import FeatureSettings
from rankgan.metrics.monitored.cider import Cider
from rankgan.metrics.monitored.ngrams import Sentences
from rankgan.metrics.monitored.text import References
from rankgan.models.decoding import sampling


def sample(runtime: Runtime, scratch: Path) -> Comparison:
    generator = synthetic.generator(32, synthetic.ORACLE_SPACE, 0, runtime.device)
    return Comparison(
        lambda: sampling.sample(generator, 10_000, Key(0)),
        lambda: textbook.sample(generator, 1_280),
        baseline_share=0.128,
        multiplications=10_000 * generator.space.max_length * products.token(generator),
    )


def bleu(runtime: Runtime, scratch: Path) -> Comparison:
    from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

    samples, references = synthetic.sentences(10_000, 5000, 0), synthetic.sentences(5000, 5000, 1)
    smoothing = SmoothingFunction().method1
    return Comparison(
        lambda: References(references).score(samples),
        lambda: [sentence_bleu(references, s, smoothing_function=smoothing) for s in samples[:10]],
        "nltk",
        baseline_share=10 / len(samples),
        warms_up=False,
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
        warms_up=False,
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
    try:
        weights, kind = find_weights(how, scratch, ""), "pretrained"
    except UserError:  # no hub
        weights, kind = scratch / "random.pth", "random"
        with initialising(Key(0)):
            torch.save(torchvision.models.resnet50(zero_init_residual=True).state_dict(), weights)
    resnet, plain = (
        ResNet(how, weights, runtime),
        load_resnet(how.backbone, weights).to(runtime.device),
    )

    def difference(_: dict[str, Any]) -> dict[str, Any]:
        ours, _errors = next(resnet(paths, [list(range(16))]))
        theirs = textbook.extract(plain, how, paths[:16], scratch / "plain.h5", 16)
        largest = float((ours.cpu() - theirs).abs().max())
        return {"pictures": len(paths), "weights": kind, "max_difference": largest}

    return Comparison(
        lambda: extract(resnet, settings, paths, scratch),
        lambda: textbook.extract(plain, how, paths, scratch / "plain.h5", settings.batch_size),
        "torchvision loop",
        extra=difference,
    )


# The main ones come first, since time on a GPU may run out.
JOBS = {
    "mle": training.mle,
    "adversary": training.adversary,
    "sample": sample,
    "reward": rollouts.reward,
    "round": training.whole_round,
    "adapter": pretrained.adapter,
    "hub_sample": pretrained.hub_sample,
    "mle_captions": training.mle_captions,
    "cal_reward": rollouts.cal_reward,
    "transformer_reward": rollouts.transformer_reward,
    "hub_reward": rollouts.hub_reward,
    "features": features,
    "evaluate": evaluation.evaluate,
    "bleu": bleu,
    "cider": cider,
}
