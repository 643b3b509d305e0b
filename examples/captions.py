"""Train a captioner on rows of `image,caption`: python captions.py photos captions.csv"""

import csv
import sys
from pathlib import Path

import rankgan

photos, table = map(Path, sys.argv[1:])
with table.open(encoding="utf-8-sig", newline="") as file:
    pairs = [(photos / row["image"], row["caption"]) for row in csv.DictReader(file)]

model = rankgan.train(pairs, generator="transformer", backbone="resnet18")
model.save("captioner.safetensors")
print(model.caption(pairs[0][0]))
