# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
kind: text
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
data: {text: captions_8to20.txt, validation: 3000, test: 5000, max_train: 80000}
vocabulary: {tokenizer: alphanumeric, min_count: 5, min_length: 8, too_long: drop}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 23400, adversary_steps: 780}
methods:
  pg_bleu: {adversarial: {rounds: 800}}
  seqgan: {adversarial: {adversary_steps: 2340}}
  rankgan: {adversarial: {batch_size: 32}}
  constant_reward: {adversarial: {batch_size: 32}}
report:
  share_examples: true
  paper: coco_text
  note: "The paper gives no settings for this data; these are the oracle's."
download: coco_text  # that experiment's data, through a link
