"""Tune a chat model on prompts and their responses: python pairs.py pairs.jsonl 'A new prompt'"""

import sys

import rankgan

short = {"pretrain": {"epochs": 2}, "adversarial": {"rounds": 0, "adversary_pretrain_steps": 20}}
model = rankgan.train(sys.argv[1], "rankgan_self", settings=short)
model.save("responder.safetensors")

# With no option, it decodes as was best on validation, such as by its ranker's best of 8.
for responses in model.respond(sys.argv[2:]):
    print(responses[0])
