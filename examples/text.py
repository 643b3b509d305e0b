"""Train RankGAN on a file of sentences: python text.py sentences.txt"""

import sys

import rankgan

short = {"adversarial": {"rounds": 5, "adversary_pretrain_steps": 100}}
model = rankgan.train(sys.argv[1], "rankgan", tokenizer="subwords", settings=short)
model.save("text.safetensors")

sentences = model.sample(5, temperature=0.8)
try:
    for score, sentence in zip(model.rank(sentences), sentences, strict=True):
        print(f"{score:.2f}  {sentence}")
except rankgan.UserError as error:  # with little text, the ranker may have learned nothing
    print(*sentences, sep="\n")
    print(error, file=sys.stderr)
