# An adapter on a captioner, over captions.yaml and pretrained.yaml.
pretrain: {lr: 0.001}
adversarial:
  rounds: 50
  batch_size: 8
  draws: 4                  # an image's captions share the cost of reading it
  lr: 1.0e-4
  lr_decay: true
  adversary_pretrain_steps: 200
  adversary_pretrain_samples: 256
  adversary_steps: 0        # the discriminator is pretrained, and then frozen
methods:
  ggan: {network: {pretrained: intfloat/e5-small-v2, hidden: 256}}
  ggan_no_reg: {network: {pretrained: intfloat/e5-small-v2, hidden: 256}}
  cal: {look_alikes: 4, network: {pretrained: intfloat/e5-small-v2, hidden: 256}}
  cal_cider: {look_alikes: 4, network: {pretrained: intfloat/e5-small-v2, hidden: 256}}
  scst: {adversarial: {baseline: mean}}
encoder: {steps: 200}
evaluate:
  captions:
    decodings:              # no guard against repeats, and nothing that needs many samples
      greedy: {no_repeat: 0}
      beam: {strategy: beam, beam: 3, length_power: 0.5, no_repeat: 0}
      sample: null
      rerank: null
    headline: {ggan: beam, ggan_no_reg: beam, cal: beam, shuffled_reward: beam}
    few_images: 50
compare: {ablation: []}
