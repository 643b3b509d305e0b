# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
kind: text
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
data: {text: quatrains_13123.txt, validation: 1000, test: 1025, shuffle: false}
vocabulary: {tokenizer: characters, min_count: 5}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 26000, adversary_steps: 870}
methods:
  pg_bleu: {order: 2, adversarial: {rounds: 800}}
  seqgan: {adversarial: {adversary_steps: 2600}}
  rankgan: {adversarial: {batch_size: 32}}
  constant_reward: {adversarial: {batch_size: 32}}
report:
  share_examples: true
  paper: poems
  note: "The paper gives no settings for this data; these are the oracle's."
download: poems  # that experiment's data, through a link
