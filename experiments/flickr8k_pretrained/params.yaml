# SmolVLM-256M with an adapter, on a share of Flickr8k's training pictures and all its test ones.
# Guidance has the weight of --distinct, and the ranker the schedule of `viggo`. Neither was tuned.
# Rounds were tried from seed 0, with 8 pictures and 4 samples of each a round. Greedy captions of
# 100 validation pictures began at 11.4 words and a CIDEr of 0.89, and were read every 20 rounds.
#                                          words         CIDEr          CIDEr at round 120
#   as the method is                       9.4 to 14.3   0.78 to 0.93   0.78
#   pairs weighted by nearness in length   10.2 to 12.6  0.81 to 0.92   0.92
#   the ranker replays an earlier batch    10.0 to 13.7  0.82 to 0.93   0.84
#   the ranker is frozen                   13.0 to 15.2  0.76 to 0.87   0.84
kind: captions
run: {methods: [untrained, rankgan_self], seeds: [0, 1]}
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
  rounds: 0
  adversary_pretrain_steps: 64
  adversary_batch_size: 8
  monitor_samples: 64
encoder:
  network: {embedding: 64, hidden: 128}
  steps: 200
  judge:
    text: sentence-transformers/all-MiniLM-L6-v2
    features: {backbone: resnet50, crop: false}
    precomputed: resnet50.h5
    grades: ExpertAnnotations.txt
evaluate:
  captions:
    scoring: {tokenizer: ptb}
    decodings:
      sample: null
      rerank: null
      guided: {strategy: greedy, guidance: 1}
      beam: {strategy: beam, beam: 3, length_power: 0.5}
      distinct: {strategy: beam, beam: 3, length_power: 0.5, distinct: true}
      ranked: {strategy: sample, temperature: 0.4, candidates: 8}
      ranked_guided: {strategy: sample, temperature: 0.4, candidates: 8, guidance: 1}
    headline:
      default: greedy
      rankgan_self: ranked
      cal: greedy
      ggan: greedy
      ggan_no_reg: greedy
      shuffled_reward: greedy
    only: {guided: [mle], beam: [mle], distinct: [mle]}
    few_images: 20
compare: {ablation: []}
report:
  share_examples: true
  pictures: false
  note: >-
    The pretrained model's own training data may include Flickr's pictures. It is tuned on 600 of
    the 5,899 training pictures, and the judge learns from all of them. Only MLE is also decoded by
    beam search and with guidance alone.
download: flickr8k_best  # that experiment's data, through a link
