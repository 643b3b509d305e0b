kind: text
run: {methods: [shuffled_reward], seeds: [0, 1, 2]}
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
  rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
variants:
  sweep: {method: rankgan, grid: {gamma: [1, 4, 32]}}
evaluate: {text: {diversity_samples: 200}}
report:
  share_examples: true
  note: >-
    The settings of the experiment shakespeare, with three values of RankGAN's gamma. The paper
    states none. That experiment and the shuffled control have 4.
download:
  pg1513.txt:  # Gutenberg revises its files, so there is no checksum
    url: https://www.gutenberg.org/cache/epub/1513/pg1513.txt
