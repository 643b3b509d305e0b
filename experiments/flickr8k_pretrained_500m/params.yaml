# The next size of the captioner of `flickr8k_pretrained`, on the same pictures and schedule.
extends: flickr8k_pretrained
run: {methods: [untrained], seeds: [0]}
features:
  backbone: HuggingFaceTB/SmolVLM-500M-Instruct@753c1752602b5e739af7a7fa6947a635051897a3
pretrain:
  generator:
    network: HuggingFaceTB/SmolVLM-500M-Instruct@753c1752602b5e739af7a7fa6947a635051897a3
evaluate:
  captions:
    decodings: {guided: null, beam: null, distinct: null}
    only: {guided: null, beam: null, distinct: null}
report:
  note: >-
    The pretrained model's own training data may include Flickr's pictures. It is tuned on 600 of
    the 5,899 training pictures, and the judge learns from all of them.
