# A transformer from scratch. It takes smaller steps than an LSTM, and more of them.
pretrain: {batch_size: 32, lr: 0.003, lr_decay: true}
adversarial: {lr: 1.0e-4}
