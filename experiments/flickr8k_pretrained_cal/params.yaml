# CAL and its control on the captioner of `flickr8k_pretrained`.
extends: flickr8k_pretrained
run: {methods: [scst, cal_cider]}
adversarial:
  batch_size: 8
  draws: 4
  rollouts: 0
  baseline: mean
  lr: 2.0e-4
  lr_decay: true
  adversary_pretrain_steps: 200
  adversary_pretrain_samples: 128
  adversary_steps: 0
  adversary_batch_size: 16
  adversary_lr: 0.003
  monitor_every: 100
  monitor_samples: 48
methods:
  scst: {adversarial: {rounds: 50, baseline: mean}}
  cal_cider:
    cal_weight: 3.0
    look_alikes: 4
    adversarial: {rounds: 50}
    network: {pretrained: intfloat/e5-small-v2, hidden: 256, dropout: 0.2}
encoder: {judge: {steps: 400}}
evaluate:
  captions:
    decodings: {greedy: null, guided: null, distinct: null, ranked: null, ranked_guided: null}
    headline:
      default: beam
      rankgan_self: null
      cal: beam
      ggan: beam
      ggan_no_reg: beam
      shuffled_reward: beam
    only: {guided: null, beam: null, distinct: null}
report:
  note: >-
    The pretrained model's own training data may include Flickr's pictures. It is tuned on 600 of
    the 5,899 training pictures. The discriminator is two projections,
    of the captioner's features and of a frozen e5-small-v2. The adversarial runs are
    short, and their settings were not searched.
