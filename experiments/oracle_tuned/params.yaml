# Later methods against the best MLE model that we found.
# Tuned for the sum of both validation NLLs: three settings for MLE, and one for each method.
kind: oracle
run: {methods: [maligan, cot, shuffled_reward], seeds: [0, 1, 2]}
runtime: {threads: 1}
oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
pretrain: {epochs: 20, lr_decay: true, weight_decay: 0.05, dropout: 0.1, monitor_samples: 500}
adversarial:
  rounds: 200
  rollouts: 0
  baseline: mean
  lr: 0.002
  adversary_pretrain_steps: 300
  adversary_steps: 1
  adversary_lr: 0.003
  monitor_every: 50
  monitor_samples: 500
methods:
  cot: {adversarial: {adversary_pretrain_steps: 1000}}
  maligan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan_ngrams: {references: 8, comparisons: 8}
variants:
  rankgan_ngrams_kl:
    method: rankgan_ngrams
    adversarial: {rounds: 60, batch_size: 256, kl_weight: 0.01, lr: 0.003, monitor_every: 20}
  rankgan_ngrams_filter: {method: rankgan_ngrams, adversarial: {rounds: 0}}
evaluate:
  text:
    temperatures: [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1, 1.2]
    candidates: {rankgan_ngrams_filter: 4}
report:
  share_examples: true
  note: >-
    MLE has dropout, weight decay and a falling rate, and every method starts from it. CoT's
    mediator is twice as wide as the generator. The kl variant trains with a baseline and a KL
    term; the filter keeps the best of 4 of MLE's samples.
download: oracle  # that experiment's data, through a link
