# `paper_oracle`'s RankGAN and its control on one seed, with a third of the ranker's updates.
kind: oracle
run:
  methods: [rankgan, constant_reward]
  seeds: [0]
oracle: {weights: target_params.pkl}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 7800, adversary_steps: 260}
methods:
  rankgan: {adversarial: {batch_size: 32}}
  constant_reward: {adversarial: {batch_size: 32}}
evaluate:
  text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}
report:
  share_examples: true
  paper: oracle
  note: >-
    The authors' setting: 120 epochs, their batch sizes, 16 rollouts, 1,720 filters and 200
    rounds. The one cut is in the ranker's updates. It gets a third of the 23,400 with which they
    pretrain it, and of its 780 a round. Nothing was tuned.
download: oracle  # that experiment's data, through a link
