# CAL and its control on the captioner of `flickr8k_pretrained`.
extends: flickr8k_pretrained
run: {methods: [scst, cal_cider]}
methods:
  scst: {adversarial: {rounds: 50, baseline: mean}}
  cal_cider:
    cal_weight: 3.0
    look_alikes: 4
    adversarial: {rounds: 50}
    network: {pretrained: intfloat/e5-small-v2, hidden: 256, dropout: 0.2}
evaluate: {captions: {decodings: {distinct: null}, only: {distinct: null}}}
report:
  note: >-
    The pretrained model's own training data may include Flickr's pictures. It is tuned on 600 of
    the 6,000 training pictures, and the judge learns from the same 600. The discriminator is two
    projections, of the captioner's features and of a frozen e5-small-v2. The adversarial runs are
    short, and their settings were not searched.
