# `paper_oracle` on one seed, with RankGAN and its control alone.
kind: oracle
run:
  methods: [rankgan, constant_reward]
  seeds: [0]
oracle: {weights: target_params.pkl}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 23400, adversary_steps: 780}
methods:
  rankgan: {adversarial: {batch_size: 32}}
  constant_reward: {adversarial: {batch_size: 32}}
evaluate:
  text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}
report: {share_examples: true, paper: oracle}
download: oracle  # that experiment's data, through a link
