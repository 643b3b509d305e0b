# `init`'s generator for 4,000 news sentences, and its own ranker's choice among its samples.
extends: news_hub
run: {methods: [rankgan_self], seeds: [0, 1, 2]}
runtime: {threads: 1}
vocabulary: {max_length: 46}
pretrain:
  generator:
    network: HuggingFaceTB/SmolLM2-135M@93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    adapter_rank: 8
  lr: 0.002
  monitor_samples: 16
methods:
  rankgan_self:
    adversarial: {rounds: 0, adversary_pretrain_steps: 64, adversary_batch_size: 8}
evaluate:
  text:
    samples: 300
    diversity_samples: 300
    temperatures: [0.7, 0.8, 0.9, 1.0]
    sweep_samples: 300
    judge: {model: distilbert/distilgpt2, mauve: true}
report:
  objective: lm_nll
  note: >-
    The ranker keeps the best of 8 of MLE's samples, and no rounds are run. Nothing was tuned.
    Data: WMT17 news, as selected by Guo et al. (2018).
