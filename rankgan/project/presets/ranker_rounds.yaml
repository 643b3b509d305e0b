# Over ranker_choice.yaml, where rounds gain: on labels, and on thousands of examples.
methods:
  rankgan_self:
    adversarial: {rounds: 40, batch_size: 16, monitor_every: 10}
