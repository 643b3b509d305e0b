# A model from the hub. A sample costs a hundred times an LSTM's, so all that draws them is cut down.
pretrain: {lr_decay: true, dropout: 0.0, monitor_samples: 16}
adversarial: {rollouts: 0, adversary_batch_size: 16, monitor_samples: 64}
runtime: {checkpoint_seconds: 120}
