# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
kind: text
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
data: {text: pg1513.txt, format: play, validation: 200, test: 565}
vocabulary: {min_count: 2}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 5400, adversary_steps: 180}
methods:
  pg_bleu: {adversarial: {rounds: 800}}
  seqgan: {adversarial: {adversary_steps: 540}}
  rankgan: {adversarial: {batch_size: 32}}
  constant_reward: {adversarial: {batch_size: 32}}
evaluate: {text: {diversity_samples: 200}}
report:
  share_examples: true
  paper: shakespeare
  note: "The paper gives no settings for this data; these are the oracle's."
download: shakespeare  # that experiment's data, through a link
