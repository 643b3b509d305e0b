# Tuned for validation CIDEr and recall: two schedules for CAL, with a briefly trained discriminator.
kind: captions
run:
  methods: [ggan, ggan_no_reg, cal, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
runtime: {threads: 1}
data:
  captions: [Flickr8k.token.txt]
  precomputed: resnet50.h5
  splits:
    train: Flickr_8k.trainImages.txt
    validation: Flickr_8k.devImages.txt
    test: Flickr_8k.testImages.txt
vocabulary: {tokenizer: letters, min_count: 5}
features: {backbone: resnet50, crop: false}
pretrain:
  generator: {embedding: 256, hidden: 256}
  epochs: 5
  lr: 0.002
  lr_decay: true
  dropout: 0.25
adversarial:
  rounds: 100
  rollouts: 2
  baseline: mean
  lr: 5.0e-4
  adversary_pretrain_steps: 4690    # ten epochs
  adversary_lr: 5.0e-4
  monitor_every: 50
methods:
  ggan: {network: {embedding: 128, hidden: 128, dropout: 0.2}}
  ggan_no_reg: {network: {embedding: 128, hidden: 128, dropout: 0.2}}
  cal: {network: {embedding: 128, hidden: 128, dropout: 0.2}}
  scst: {adversarial: {rounds: 150, batch_size: 128, lr: 2.0e-4}}
  cal_cider:
    cal_weight: 6.0
    network: {embedding: 128, hidden: 128, dropout: 0.2}
    adversarial: {rounds: 200, batch_size: 128, rollouts: 0, lr: 3.0e-4}
encoder:
  network: {embedding: 128, hidden: 256}
  steps: 600
  lr: 0.003
  judge:
    text: sentence-transformers/all-MiniLM-L6-v2
    features: {backbone: facebook/dinov2-small, crop: false}
    precomputed: dinov2.h5          # a copy of data/features/flickr8k_best.h5
    grades: ExpertAnnotations.txt
evaluate: {captions: {scoring: {tokenizer: ptb, meteor: true}, decodings: {greedy: null}}}
report:
  share_examples: true
  pictures: false
  paper: coco
  note: >-
    Flickr8k (6,000 training images, 1,000 to retrieve from) with ResNet-50 features. The paper
    uses COCO (113,287 and 5,000) and ResNet-152, so compare the order of the methods and not
    the figures. The discriminators have the paper's schedule: ten epochs, then five updates a
    round, at its rate. They have width 128 and the generator 256, where it has 512, and there
    are 2 rollouts for its 16, with a baseline. It does not say how many rounds it trains; we
    run 100. G-GAN and CAL share the generator's settings, from a short trial of CAL. rerank
    keeps the best of 16 samples.
download:
  Flickr8k.token.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flickr_8k.trainImages.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flickr_8k.devImages.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  Flickr_8k.testImages.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  resnet50.h5:
    instructions: >-
      precomputed features (docs/reference.md); or put the pictures in this folder and set
      data.precomputed to null
  ExpertAnnotations.txt:
    instructions: ask the authors for Flickr8k at https://forms.illinois.edu/sec/1713398
  dinov2.h5:
    instructions: >-
      the judge's features: a copy of data/features/flickr8k_best.h5
