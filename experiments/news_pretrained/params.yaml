# What `init` chooses for 4,000 news sentences, on the split of the other news experiments.
kind: text
run: {methods: [rankgan]}
runtime: {threads: 2, checkpoint_seconds: 120}
data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
vocabulary: {tokenizer: subwords, max_length: 46}
pretrain:
  generator:
    network: HuggingFaceTB/SmolLM2-135M@93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    adapter_rank: 8
  epochs: 1
  batch_size: 16
  lr: 0.002
  lr_decay: true
  monitor_samples: 16
adversarial:
  start: mle_best
  rounds: 10
  batch_size: 16
  rollouts: 0
  baseline: mean
  kl_weight: 0.02
  lr: 2.0e-4
  adversary_pretrain_steps: 100
  adversary_pretrain_samples: 128
  stop_at_chance: true
  adversary_steps: 1
  adversary_batch_size: 16
  adversary_lr: 0.003
  monitor_every: 20
  monitor_samples: 64
methods:
  rankgan:
    references: 4
    comparisons: 4
    network: {embedding: 16, filters: [[1, 64], [2, 128], [3, 64]]}
evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}
report: {share_examples: true}
download: news_lstm  # that experiment's data, through a link
