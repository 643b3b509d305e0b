# The best captioner that we have trained on two cores, and what CAL's reward adds to it.
# Tuned for validation CIDEr: the rate and baseline of scst, and `length_power`.
kind: captions
run: {methods: [scst, cal, cal_cider, shuffled_reward], seeds: [0, 1, 2]}
runtime: {threads: 1}
data:
  captions: [Flickr8k.token.txt]
  images: Flicker8k_Dataset
  splits:
    train: Flickr_8k.trainImages.txt
    validation: Flickr_8k.devImages.txt
    test: Flickr_8k.testImages.txt
vocabulary: {tokenizer: alphanumeric, min_count: 5, max_length: 20}
features: {backbone: facebook/dinov2-small, crop: false, grid: 4}
pretrain:
  generator: {network: transformer, hidden: 192}
  epochs: 10
  lr: 0.002
  lr_decay: true
  warmup_steps: 300
  weight_decay: 0.1
  dropout: 0.15
adversarial:
  rounds: 600
  batch_size: 16
  draws: 4
  rollouts: 0
  baseline: mean
  lr: 1.5e-4
  lr_decay: true
  adversary_pretrain_steps: 1500
  adversary_steps: 0
  adversary_lr: 0.003
  monitor_every: 200
methods:
  scst: {adversarial: {baseline: mean}}
  cal: {network: {embedding: 128, hidden: 256, dropout: 0.2}}
  cal_cider: {cal_weight: 3.0, network: {embedding: 128, hidden: 256, dropout: 0.2}}
variants:
  cal_cider_light: {method: cal_cider, cal_weight: 1.0}
  cal_cider_heavy: {method: cal_cider, cal_weight: 10.0}
encoder:
  network: {embedding: 128, hidden: 256}
  steps: 600
  lr: 0.003
  judge:
    text: sentence-transformers/all-MiniLM-L6-v2
    features: {backbone: resnet50, crop: false}
    precomputed: resnet50.h5
    grades: ExpertAnnotations.txt
evaluate:
  captions:
    scoring: {tokenizer: ptb, meteor: true}
    decodings:
      greedy: null
      sample: null
      rerank: null
      beam: {strategy: beam, beam: 3, length_power: 0.5}
    headline: {cal: beam, ggan: beam, ggan_no_reg: beam, shuffled_reward: beam}
compare: {ablation: []}
report:
  share_examples: true
  pictures: false
  note: >-
    A small Transformer on DINOv2's grid, with beam search for every model. The discriminator
    is pretrained and then frozen. It learns to match captions to pictures, and is at chance
    between people's and the model's. CAL's weight is 3 in cal_cider, 1 in the light variant
    and 10 in the heavy one.
download:
  Flickr8k.token.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flickr_8k.trainImages.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flickr_8k.devImages.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flickr_8k.testImages.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flicker8k_Dataset:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  ExpertAnnotations.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  resnet50.h5:
    instructions: >-
      the judge's precomputed features (docs/reference.md); or set encoder.judge.precomputed to null
