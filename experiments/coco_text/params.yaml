kind: text
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, cot, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
runtime: {threads: 1, checkpoint_seconds: 300}
data: {text: captions_8to20.txt, validation: 3000, test: 5000, max_train: 80000}
vocabulary: {tokenizer: alphanumeric, min_count: 5, min_length: 8, too_long: drop}
pretrain: {epochs: 5, lr_decay: true}
adversarial:
  rounds: 60
  batch_size: 16
  rollouts: 2
  adversary_pretrain_steps: 300
  adversary_steps: 1
  adversary_lr: 0.003
  monitor_every: 30
  monitor_samples: 500
methods:
  seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan_authors:
    references: 8
    network: {filters: [[1, 64], [2, 128], [3, 64]], dropout: 0.0}
    adversarial: {batch_size: 16}
  cot:
    adversarial:
      {rounds: 200, batch_size: 64, lr: 0.001, adversary_pretrain_steps: 1200, monitor_every: 100}
variants:
  rankgan_pretrained:     # a pretrained ranker, with a KL term
    method: rankgan
    network: {pretrained: sentence-transformers/all-MiniLM-L6-v2}
    adversarial:
      batch_size: 64
      rollouts: 0
      baseline: mean
      kl_weight: 0.01
      lr: 0.002
      adversary_pretrain_steps: 200
      adversary_batch_size: 16
  rankgan_filter:         # that ranker chooses among MLE's samples
    method: rankgan
    network: {pretrained: sentence-transformers/all-MiniLM-L6-v2}
    adversarial: {rounds: 0, adversary_pretrain_steps: 200, adversary_batch_size: 16}
evaluate:
  text:
    samples: 2000
    temperatures: [0.5, 0.7, 0.8, 0.9, 1.0, 1.1]
    sweep_samples: 1000
    candidates: {rankgan_filter: 4}
    judge: {model: distilbert/distilgpt2, mauve: true, samples: 300}
report:
  share_examples: true
  paper: coco_text
  note: >-
    A sample of COCO captions of the paper's size, not its own sample, with far shorter
    schedules and a CNN of 256 filters. Nothing was tuned on this data: the paper's methods have
    the poems' settings, with 60 rounds. The pretrained and filter variants rank with MiniLM. The
    first trains with a baseline and a KL term; the second keeps the best of 4 of MLE's samples.
    The paper's BLEU is probably the old NLTK convention.
download:
  captions_8to20.txt:
    url: https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip
    sha256: 4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817
    unpack: coco_text
