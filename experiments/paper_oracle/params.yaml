# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
kind: oracle
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
oracle: {weights: target_params.pkl}
pretrain: {epochs: 120}
adversarial: {rounds: 200, adversary_pretrain_steps: 23400, adversary_steps: 780}
methods:
  pg_bleu: {adversarial: {rounds: 800}}
  seqgan: {adversarial: {adversary_steps: 2340}}
  rankgan: {adversarial: {batch_size: 32}}
  constant_reward: {adversarial: {batch_size: 32}}
evaluate: {text: {samples: 10000}}
report: {share_examples: true, paper: oracle}
download: oracle  # that experiment's data, through a link
