# A few dozen photographs: it shows the path from JPEG files, no more.
kind: captions
run:
  methods: [ggan, cal]
  seeds: [0]
data:
  captions: [annotations/captions_train2017.json, annotations/captions_val2017.json]
  validation: 8
  test: 8
vocabulary: {tokenizer: letters, min_count: 1}
features: {backbone: resnet50}
pretrain: {generator: {embedding: 64, hidden: 96}, epochs: 40}
adversarial: {rounds: 10, rollouts: 4, lr: 5.0e-4, adversary_pretrain_steps: 30, monitor_samples: 8}
methods:
  ggan: {network: {embedding: 32, hidden: 64}}
  cal: {network: {embedding: 32, hidden: 64}}
encoder: {network: {embedding: 32, hidden: 64}, steps: 50}
evaluate: {captions: {clusters: 2}}
report: {share_examples: true, pictures: false, note: 'Too few pictures to learn from.'}
download:
  annotations:
    instructions: any few dozen COCO 2017 pictures, in COCO's own layout
  train2017:
    instructions: any few dozen COCO 2017 pictures, in COCO's own layout
  val2017:
    instructions: any few dozen COCO 2017 pictures, in COCO's own layout
