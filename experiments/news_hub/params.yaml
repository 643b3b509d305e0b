# One of three generators on 4,000 news sentences, each as `init` sizes it.
kind: text
run: {methods: [rankgan]}
runtime: {threads: 2, checkpoint_seconds: 300}
data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
vocabulary: {tokenizer: subwords, max_length: 43}
pretrain:
  generator: {network: distilbert/distilgpt2}
  epochs: 1
  batch_size: 16
  lr: 1.0e-4
  lr_decay: true
  monitor_samples: 32
adversarial:
  start: mle_best
  rounds: 10
  batch_size: 16
  rollouts: 0
  baseline: mean
  kl_weight: 0.02
  lr: 1.0e-5
  adversary_pretrain_steps: 30
  adversary_steps: 1
  adversary_batch_size: 16
  adversary_lr: 0.003
  monitor_samples: 32
methods:
  rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}
report: {share_examples: true}
download: news_lstm  # that experiment's data, through a link
