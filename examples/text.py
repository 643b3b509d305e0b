"""Train RankGAN on a file of sentences: python text.py sentences.txt"""

import sys

import rankgan

short = {"adversarial": {"rounds": 5, "adversary_pretrain_steps": 30}}
model = rankgan.train(sys.argv[1], "rankgan", tokenizer="subwords", settings=short)
model.save("text.safetensors")

sentences = model.sample(5, temperature=0.8, candidates=4)
for score, sentence in zip(model.rank(sentences), sentences, strict=True):
    print(f"{score:.2f}  {sentence}")
