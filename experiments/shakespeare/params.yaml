# Tuned for validation BLEU-2: two batch sizes and two values of `rounds`.
kind: text
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
runtime: {threads: 1}
data: {text: pg1513.txt, format: play, validation: 200, test: 565}
vocabulary: {min_count: 2}
pretrain: {epochs: 30}
adversarial:
  rounds: 30
  batch_size: 16
  rollouts: 4
  adversary_pretrain_steps: 500
  adversary_steps: 1
  adversary_lr: 0.003
  monitor_every: 15
methods:
  seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}, adversarial: {rounds: 60}}
  rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan_authors:
    references: 8
    network: {filters: [[1, 64], [2, 128], [3, 64]], dropout: 0.0}
    adversarial: {rounds: 60, batch_size: 16}
evaluate: {text: {diversity_samples: 200}}
report:
  share_examples: true
  paper: shakespeare
  note: >-
    The play's spoken lines, with 200 of the training lines held out for validation, far shorter
    schedules and a CNN of 256 filters. Each method runs 30 or 60 rounds, whichever gave the
    higher validation BLEU-2. The paper's BLEU is probably the old NLTK convention.
download:
  pg1513.txt:  # Gutenberg revises its files, so there is no checksum
    url: https://www.gutenberg.org/cache/epub/1513/pg1513.txt
