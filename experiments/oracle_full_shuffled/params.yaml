# The authors' schedule on the oracle, with as much adversary as two cores allow.
kind: oracle
run:
  methods: [shuffled_reward]
  seeds: [2]
runtime: {threads: 1, rollout_memory_mb: 2048}
oracle: {weights: target_params.pkl}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 1170, adversary_steps: 39}
methods:
  rankgan: {adversarial: {batch_size: 32}}
evaluate:
  text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}
report:
  share_examples: true
  note: >-
    The shuffled control of `oracle_full`, with the same settings. It trains as RankGAN does
    there, but each sentence gets another sentence's rewards.
download: oracle  # that experiment's data, through a link
