# Tuned for validation BLEU-2: two batch sizes and two values of `rounds`.
kind: text
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
runtime: {threads: 1}
data: {text: quatrains_13123.txt, validation: 1000, test: 1025, shuffle: false}
vocabulary: {tokenizer: characters, min_count: 5}
pretrain: {epochs: 15}
adversarial:
  rounds: 60
  batch_size: 16
  rollouts: 2
  adversary_pretrain_steps: 300
  adversary_steps: 1
  adversary_lr: 0.003
  monitor_every: 15
methods:
  pg_bleu: {order: 2}
  seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}, adversarial: {rounds: 30}}
  rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan_authors:
    references: 8
    network: {filters: [[1, 64], [2, 128], [3, 64]], dropout: 0.0}
    adversarial: {rounds: 30, batch_size: 16}
  rankgan_ngrams: {adversarial: {rounds: 30}}
report:
  share_examples: true
  paper: poems
  note: >-
    The paper's poems, with far shorter schedules and a CNN of 256 filters. Each method runs 30
    or 60 rounds, whichever gave the higher validation BLEU-2. The paper does not say how it
    computes BLEU, or against which references; ours are the 1,025 test poems.
download:
  quatrains_13123.txt:
    instructions: >-
      take the five-character quatrains from http://homepages.inf.ed.ac.uk/mlap/Data/EMNLP14/ and
      write one poem a line: train, then 1,000 for validation, then 1,025 for test
