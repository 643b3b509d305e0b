# The paper's sizes, for a GPU. An epoch of the adversary is one pass over the training set.
extends: paper_oracle
kind: text
data: {text: captions_8to20.txt, validation: 3000, test: 5000, max_train: 80000}
vocabulary: {tokenizer: alphanumeric, min_count: 5, min_length: 8, too_long: drop}
evaluate: {text: {samples: 5000}}
report:
  paper: coco_text
  note: "The paper gives no settings for this data; these are the oracle's."
download: coco_text  # that experiment's data, through a link
