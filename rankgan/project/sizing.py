"""An experiment's block of params, sized for a user's data so that it trains on a laptop."""

from dataclasses import dataclass

from rankgan.data.vocabulary import VocabularySettings
from rankgan.preparation.splitting import Prepared

_LONGEST = 40  # rollouts cost the square of the length
_MOST_HELD_OUT = 5000

_TEXT = """\
    kind: text
    data: {{text: text.txt, validation: {held_out}, test: {held_out}}}
    vocabulary:
      min_count: {min_count}
      max_length: {max_length}  # longer sentences are cut; rollouts cost its square
    pretrain:
      generator: {{embedding: {width}, hidden: {width}}}
      epochs: {epochs}  # for {sentences:,} training sentences
      lr: {lr}
      dropout: 0.2
    adversarial:
      start: mle_best  # the epoch with the best validation NLL
      rounds: 100
      batch_size: 32
      rollouts: 4
      baseline: mean
      lr: 0.001
      adversary_pretrain_steps: 500
      adversary_steps: 1
      adversary_lr: 0.003
      monitor_every: 20
    methods:  # add any of these to run.text.methods
      pg_bleu: {{}}
      seqgan: {{network: {cnn}}}
      rankgan: {{references: 8, comparisons: 8, network: {cnn}}}
      rankgan_authors: {{network: {cnn}}}
      rankgan_ngrams: {{}}
      constant_reward: {{}}
      shuffled_reward: {{text: {{references: 8, comparisons: 8, network: {cnn}}}}}
    evaluate: {{text: {{samples: 2000, sweep_samples: 1000}}}}
    report: {{}}
"""
_CAPTIONS = """\
    kind: captions
    data: {{captions: [{captions}], images: images, validation: {held_out}, test: {held_out}}}
    vocabulary:
      min_count: {min_count}
      max_length: {max_length}  # longer captions are cut; rollouts cost its square
    features:
      backbone: {backbone}  # the CAL paper uses resnet152, which is three times as slow as resnet50
    pretrain:
      generator: {{embedding: {width}, hidden: {width}}}
      epochs: {epochs}  # for {sentences:,} training captions; the best on validation is kept
      lr: {lr}
      lr_decay: true
      dropout: 0.25
    adversarial:
      rounds: 100
      rollouts: 2
      baseline: mean
      lr: 5.0e-4
      adversary_pretrain_steps: 400
      adversary_steps: 1
      adversary_lr: 0.003
      monitor_every: 25
      monitor_samples: 500
    methods:  # add any of these to run.captions.methods
      ggan: {{network: {joint}}}
      ggan_no_reg: {{network: {joint}}}
      cal: {{network: {joint}}}
      scst: {{}}
      cal_cider: {{network: {joint}}}
      constant_reward: {{}}
      shuffled_reward: {{captions: {{network: {joint}}}}}
    encoder: {{network: {joint}, steps: 800}}
    evaluate: {{}}
    compare: {{}}
    report:
      pictures: true  # copies a few small test pictures into reports/, which git tracks
"""


@dataclass(frozen=True)
class Sizes:
    vocabulary: VocabularySettings
    held_out: float


def choose_sizes(survey: Prepared) -> Sizes:
    """From a first reading with no word dropped and no sentence cut."""
    lengths = sorted(len(words) for split in survey.splits for words in survey.sentences(split))
    max_length = min(_LONGEST, lengths[-1], max(20, lengths[int(0.98 * len(lengths))]))
    min_count = 1 if sum(lengths) < 10_000 else 2 if sum(lengths) < 200_000 else 5
    items = sum(map(len, survey.splits.values()))
    held_out = _MOST_HELD_OUT if items > 10 * _MOST_HELD_OUT else 0.1
    return Sizes(VocabularySettings(min_count=min_count, max_length=max_length), held_out)


def experiment_block(prepared: Prepared, sizes: Sizes, captions: str | None, backbone: str) -> str:
    sentences = len(prepared.sentences("train"))
    width = 64 if sentences < 5000 else 256 if captions and sentences > 20_000 else 128
    return (_CAPTIONS if captions else _TEXT).format(
        held_out=sizes.held_out,
        min_count=sizes.vocabulary.min_count,
        max_length=sizes.vocabulary.max_length,
        width=width,
        epochs=min(40, max(3, 200_000 // sentences)),
        lr={64: 0.01, 128: 0.004, 256: 0.002}[width],
        sentences=sentences,
        cnn="{filters: [[1, 64], [2, 128], [3, 64]]}",
        joint=f"{{embedding: {width // 2}, hidden: {width}, dropout: 0.2}}",
        captions=captions,
        backbone=backbone,
    )
