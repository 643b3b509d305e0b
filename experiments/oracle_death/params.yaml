# A ranker under 10,000 updates, on an oracle that is small enough to allow them. Its width and
# rate are the first of those tried at which the highway's gates saturated far enough to round to 1.
kind: oracle
run: {methods: [rankgan, rankgan_eq1], seeds: [0, 1, 2]}
runtime: {threads: 1}
oracle: {words: 1000, hidden: 16, length: 12, train: 3000, validation: 500, test: 1000}
pretrain: {epochs: 12, monitor_samples: 500}
adversarial:
  rounds: 100
  batch_size: 32
  rollouts: 2
  adversary_pretrain_steps: 100
  adversary_steps: 100
  adversary_batch_size: 32
  adversary_lr: 0.001
  monitor_every: 10
  monitor_samples: 500
methods:
  rankgan: {network: {embedding: 32, filters: [[1, 128], [2, 256], [3, 128]]}}
variants:
  rankgan_eq1: {method: rankgan, loss: eq1}
evaluate: {text: {samples: 2000, diversity_samples: 500, sweep_samples: 1000}}
report:
  share_examples: true
  note: >-
    Generated data: sequences from a small random LSTM. This watches the ranker under the paper's
    two losses, and has no control, so its generators' scores say nothing of RankGAN.
