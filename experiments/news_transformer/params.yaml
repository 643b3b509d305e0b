# One of three generators on 4,000 news sentences, each as `init` sizes it.
kind: text
run: {methods: []}
runtime: {threads: 2}
data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
vocabulary: {tokenizer: subwords, size: 3000, max_length: 53}
pretrain:
  generator: {network: transformer, hidden: 128}
  epochs: 20
  batch_size: 32
  lr: 0.003
  lr_decay: true
  dropout: 0.2
evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}
report: {share_examples: true}
download: news_lstm  # that experiment's data, through a link
