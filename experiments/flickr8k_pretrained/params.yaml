# SmolVLM-256M with an adapter, on a share of Flickr8k's training pictures and all its test ones.
# The weight of --distinct was the best in recall of five from 0 to 1, on 150 validation pictures.
kind: captions
run: {methods: [untrained], seeds: [0, 1]}
runtime: {threads: 1, checkpoint_seconds: 120}
data:
  captions: [Flickr8k.token.txt]
  images: Flicker8k_Dataset
  splits: {train: Flickr_8k.trainImages.txt, test: Flickr_8k.testImages.txt}
  validation: 100
  max_train: 600
vocabulary: {tokenizer: subwords, max_length: 32}
features:
  backbone: HuggingFaceTB/SmolVLM-256M-Instruct@d039ab0d4b9311b617e8ffec1d06c8464364aeb3
pretrain:
  generator:
    network: HuggingFaceTB/SmolVLM-256M-Instruct@d039ab0d4b9311b617e8ffec1d06c8464364aeb3
    adapter_rank: 16
  epochs: 1
  batch_size: 20
  lr: 0.001
  lr_decay: true
  monitor_samples: 100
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
encoder:
  network: {embedding: 64, hidden: 128}
  steps: 200
  judge:
    text: sentence-transformers/all-MiniLM-L6-v2
    features: {backbone: resnet50, crop: false}
    precomputed: resnet50.h5
    grades: ExpertAnnotations.txt
    steps: 400
evaluate:
  captions:
    scoring: {tokenizer: ptb}
    decodings:
      greedy: null
      sample: null
      rerank: null
      beam: {strategy: beam, beam: 3, length_power: 0.5}
      distinct: {strategy: beam, beam: 3, length_power: 0.5, distinct: true}
    headline: {cal: beam, ggan: beam, ggan_no_reg: beam, shuffled_reward: beam}
    only: {distinct: [mle]}
    few_images: 20
compare: {ablation: []}
report:
  share_examples: true
  pictures: false
  note: >-
    The pretrained model's own training data may include Flickr's pictures. It is tuned on 600 of
    the 6,000 training pictures, and the judge learns from the same 600. Only MLE is also decoded
    with --distinct.
download: flickr8k_best  # that experiment's data, through a link
