# RelGAN and LeakGAN have their own generators, so each has its own MLE to beat.
kind: oracle
run: {methods: [relgan], seeds: [0, 1, 2]}
runtime: {threads: 1}
oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
pretrain:
  generator: {network: relational, hidden: 64, heads: 2}
  epochs: 16
  lr_decay: true
  weight_decay: 0.05
  dropout: 0.1
  monitor_samples: 500
adversarial:
  {rounds: 100, batch_size: 32, adversary_steps: 1, adversary_batch_size: 32, monitor_samples: 500}
methods:
  relgan:
    beta_max: 2.0
    representations: 16
    filters: 32
    adversarial: {lr: 0.001, adversary_lr: 0.001}
variants:
  relgan_short: {method: relgan, adversarial: {rounds: 30}}
evaluate: {text: {temperatures: [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}}
report:
  share_examples: true
  note: >-
    A memory of width 64 where the authors' has 512, a discriminator of 16 representations and
    128 filters where theirs has 64 and 1,200, and 100 or 30 rounds at ten times the rate of
    their 3,000.
download: oracle  # that experiment's data, through a link
