# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
kind: captions
run:
  methods: [ggan, ggan_no_reg, cal, scst, cal_cider, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
data: {captions: [dataset_coco.json]}
vocabulary: {tokenizer: letters, min_count: 5}
features: {batch_size: 128}
pretrain:
  generator: {embedding: 512, hidden: 512}
  epochs: 20
  lr: 5.0e-4
  dropout: 0.5
  monitor_samples: 5000
adversarial:
  rounds: 10000
  lr: 5.0e-4
  adversary_pretrain_steps: 88500
  adversary_lr: 5.0e-4
  monitor_every: 500
encoder: {steps: 40000, monitor_every: 2000}
evaluate: {captions: {scoring: {tokenizer: ptb, meteor: true}}}
report:
  share_examples: true
  pictures: false
  paper: coco
  note: 'The paper does not say how long adversarial training runs.'
download:
  dataset_coco.json:
    url: https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip
    sha256: 4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817
    unpack: zip
  train2014:
    url: http://images.cocodataset.org/zips/train2014.zip
    sha256: ede4087e640bddba550e090eae701092534b554b42b05ac33f0300b984b31775
    unpack: zip
  val2014:
    url: http://images.cocodataset.org/zips/val2014.zip
    sha256: fe9be816052049c34717e077d9e34aa60814a55679f804cd043e3cbee3b9fde0
    unpack: zip
