# Tuned for validation oracle NLL: batch sizes, rates and baselines on RankGAN, then each method's rounds.
kind: oracle
run:
  methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
  seeds: [0, 1, 2]
runtime: {threads: 1}
oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
pretrain: {epochs: 18}
adversarial:
  rounds: 180
  batch_size: 8
  rollouts: 1
  lr: 0.006
  adversary_pretrain_steps: 300
  adversary_steps: 1
  adversary_batch_size: 16
  monitor_every: 30
  monitor_samples: 500
methods:
  pg_bleu: {adversarial: {rounds: 150}}
  seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}, adversarial: {rounds: 240}}
  rankgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan_authors:
    references: 4
    network: {filters: [[1, 64], [2, 128], [3, 64]]}
    adversarial: {rounds: 240, batch_size: 8}
  rankgan_ngrams:
    references: 8
    comparisons: 8
    adversarial:
      start: mle_best
      rounds: 80
      batch_size: 256
      rollouts: 0
      baseline: mean
      lr: 0.005
      adversary_batch_size: 64
      monitor_every: 20
variants:
  rankgan_6_references: {method: rankgan, references: 6}
  rankgan_6_comparisons: {method: rankgan, comparisons: 6}
  rankgan_strong:         # a ranker that learns
    method: rankgan
    adversarial: {adversary_lr: 0.003, adversary_batch_size: 64}
  rankgan_from_best:      # with a baseline and a likelihood term
    method: rankgan
    references: 8
    comparisons: 8
    adversarial:
      start: mle_best
      rounds: 40
      batch_size: 256
      rollouts: 0
      baseline: mean
      mle_weight: 0.005
      lr: 0.005
      adversary_lr: 0.003
      adversary_batch_size: 64
      monitor_every: 20
  pg_bleu_from_best:
    method: pg_bleu
    order: 2
    reference_share: 1.0
    adversarial:
      {start: mle_best, rounds: 20, batch_size: 256, rollouts: 0, baseline: mean, lr: 0.005}
evaluate:
  text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2], sweep_samples: 1000}
report:
  share_examples: true
  paper: oracle
  note: >-
    SeqGAN's published oracle and generator size, with far shorter schedules, batches of 8, one
    rollout and a CNN of 256 filters where the authors' has 1,720. The paper's methods run
    for the rounds that gave their lowest validation oracle NLL at a held-out NLL of at most
    9.2. By then PG-BLEU repeats a few phrases, which is why nothing beats it. rankgan_strong
    trains its ranker at 30 times the rate. rankgan_ngrams and the from_best variants start
    from mle_best, with a baseline and batches of 256.
download:
  target_params.pkl:
    url: https://raw.githubusercontent.com/LantaoYu/SeqGAN/e2b52fb6309851b14765290e8a972ccac09f1bec/save/target_params.pkl
    sha256: 6a0b3b967aa03a952b353709493e2b430fc261d15f9dd658823019b4eaab6c1c
