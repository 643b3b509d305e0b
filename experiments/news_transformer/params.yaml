# One of three generators on 4,000 news sentences, each as `init` sizes it.
extends: news_lstm
pretrain:
  generator: {network: transformer, embedding: 32, hidden: 128}
  epochs: 20
  batch_size: 32
  lr: 0.003
  lr_decay: true
