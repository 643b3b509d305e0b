"""Making an experiment's judge: its features, its heads, and its check against people."""

from pathlib import Path

from rankgan.core.console import say
from rankgan.core.files import read_json, write_json
from rankgan.core.jobs.job import Job
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime
from rankgan.data.corpus import Corpus
from rankgan.data.feature_store import FeatureFile, FeatureStore
from rankgan.features.extraction import FeatureWriter
from rankgan.judging.agreement import agreement, read_grades
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.monitored.java import ScoringSettings
from rankgan.models.rankers.judge import FEATURES_FILE, FILE
from rankgan.models.rankers.text_reader import TextReader, pretrained_parts
from rankgan.training.encoder import EncoderSettings, train_judge


def add_judge(
    job: Job, corpus: Corpus, encoder: EncoderSettings, runtime: Runtime, folder: Path
) -> None:
    """All that can be refused quickly is tried before the images are read."""
    settings = encoder.judge
    if not settings.text:
        return
    settings.require_independent((corpus.extractor or {}).get("backbone", ""))
    tested = read_json(corpus.folder / "references.json")["test"]
    references = {n: entry["captions"] for n, entry in zip(corpus.test.names, tested, strict=True)}
    pairs = settings.grades and read_grades(job.read(job.raw(settings.grades)), references)
    scorer = pairs and CaptionScorer(ScoringSettings(tokenizer="ptb"), corpus.vocabulary)
    with CPU:
        reader = TextReader(*pretrained_parts(settings.text))

    features, unused = folder / FEATURES_FILE, _unused(job, corpus, settings.precomputed)
    writer = FeatureWriter(job, unused)
    if settings.precomputed:
        writer.take(settings.precomputed, settings.features, [features])
    else:
        writer.extract(settings.features, runtime, job.paths.encoder, [features])
    store, key = FeatureStore(features), Key(encoder.seed) / "judge"
    reader.to(runtime.device)
    judge, curve = train_judge(corpus, store, reader, settings, key, runtime, unused)
    if pairs and scorer:
        judge.about["tau_c"] = found = agreement(pairs, references, judge, store, scorer)
        taus = ", ".join(f"{name} {tau}" for name, tau in found.items())
        say(f"Kendall's tau-c with the grades of {len(pairs):,} pairs: {taus}")
    judge.save(folder / FILE)
    write_json(folder / "judge_curve.json", curve)


def _unused(job: Job, corpus: Corpus, precomputed: str | None) -> dict[str, list[str]]:
    """The captions of each image that `data.max_train` left out, if the judge can see it."""
    unused: dict[str, list[str]] = read_json(corpus.folder / "images.json").get("unused", {})
    seen = set(FeatureFile(job.read(job.raw(precomputed))).names if precomputed else unused)
    return {name: captions for name, captions in unused.items() if name in seen}
