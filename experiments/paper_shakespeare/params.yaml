# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
extends: paper_oracle
kind: text
data: {text: pg1513.txt, format: play, validation: 200, test: 565}
vocabulary: {min_count: 2}
adversarial: {adversary_pretrain_steps: 5400, adversary_steps: 180}
methods: {seqgan: {adversarial: {adversary_steps: 540}}}
evaluate: {text: {samples: 5000, diversity_samples: 200}}
report:
  paper: shakespeare
  note: "The paper gives no settings for this data; these are the oracle's."
download: shakespeare  # that experiment's data, through a link
