# Over ranker_choice.yaml, where rounds gain: on labels, and on thousands of examples.
methods:
  rankgan_self:
    adversarial: {rounds: 40, batch_size: 16, adversary_pretrain_steps: 64}
