# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
extends: paper_oracle
kind: text
data: {text: quatrains_13123.txt, validation: 1000, test: 1025, shuffle: false}
vocabulary: {tokenizer: characters, min_count: 5}
adversarial: {adversary_pretrain_steps: 26000, adversary_steps: 870}
methods: {pg_bleu: {order: 2}, seqgan: {adversarial: {adversary_steps: 2600}}}
evaluate: {text: {samples: 5000}}
report:
  paper: poems
  note: "The paper gives no settings for this data; these are the oracle's."
download: poems  # that experiment's data, through a link
