kind: oracle
run: {methods: [leakgan], seeds: [0, 1, 2]}
runtime: {threads: 1}
oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
pretrain:
  generator: {network: leaked}
  epochs: 5
  lr: 0.005
  lr_decay: true
  weight_decay: 0.05
  dropout: 0.2
  monitor_samples: 500
adversarial:
  {rounds: 100, batch_size: 32, adversary_steps: 2, adversary_lr: 0.001, monitor_every: 25, monitor_samples: 500}
methods:
  leakgan: {adversarial: {rollouts: 1, mle_weight: 0.1}}
evaluate:
  text: {samples: 2000, temperatures: [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2], sweep_samples: 1000}
report:
  share_examples: true
  note: A CNN of 128 filters where the authors' has 1,720, one rollout and a far shorter schedule.
download: oracle  # that experiment's data, through a link
