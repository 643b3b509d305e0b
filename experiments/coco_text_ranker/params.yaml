# RankGAN's best chance: a ranker that can tell MLE's samples from people's. The data and MLE are coco_text's.
# Tuned for the ranker's AUC: two pairs of gamma and rate for each loss. Then for the lead in
# lm_nll: three pairs of the generator's rate and KL weight.
kind: text
run: {methods: [rankgan, shuffled_reward], seeds: [0, 1, 2]}
runtime: {threads: 1, checkpoint_seconds: 300}
data: {text: captions_8to20.txt, validation: 3000, test: 5000, max_train: 80000}
vocabulary: {tokenizer: alphanumeric, min_count: 5, min_length: 8, too_long: drop}
pretrain: {epochs: 5, lr_decay: true}
adversarial:
  rounds: 400
  rollouts: 0
  baseline: mean
  kl_weight: 0.01
  lr: 0.002
  lr_decay: true
  adversary_pretrain_steps: 1200
  adversary_steps: 1
  adversary_batch_size: 16
  monitor_every: 200
  monitor_samples: 2000
methods:
  rankgan:
    gamma: 10
    references: 4
    comparisons: 4
    loss: eq1
    network: {pretrained: sentence-transformers/all-MiniLM-L6-v2, pretrained_lr: 1.0e-4}
variants:
  rankgan_filter: {method: rankgan, adversarial: {rounds: 0}}    # the ranker chooses among MLE's samples
evaluate:
  text:
    samples: 2000
    diversity_samples: 2000
    temperatures: [0.7, 0.8, 0.9, 1.0, 1.1]
    sweep_samples: 2000
    candidates: {rankgan_filter: 8}
    judge: {model: distilbert/distilgpt2, mauve: true, samples: 2000}
report:
  share_examples: true
  note: >-
    The ranker is MiniLM, trained on the paper's Eq. 1 and not its Eq. 7. RankGAN has a baseline,
    a KL term and no rollouts. The filter keeps the pretrained ranker's best of 8 of MLE's samples.
download: coco_text  # that experiment's data, through a link
