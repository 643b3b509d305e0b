# The authors' schedule on the oracle, with as much adversary as two cores allow.
extends: paper_oracle
run: {methods: [pg_bleu, seqgan, rankgan, rankgan_authors, constant_reward]}
runtime: {threads: 1, rollout_memory_mb: 2048}
adversarial: {adversary_pretrain_steps: 1170, adversary_steps: 39}
methods:
  pg_bleu: {adversarial: {monitor_every: 40}}
  seqgan: null  # as many updates as the ranker
evaluate: {text: {temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}}
report:
  note: >-
    The authors' setting: 120 epochs, their batch sizes, 16 rollouts, 1,720 filters and 200
    rounds. The one cut is in the adversaries' updates. Each gets 1 in 20 of the 23,400 with
    which they pretrain the ranker, and of its 780 a round. Their SeqGAN has 2,340 a round; ours
    has as many as the ranker. Nothing was tuned.
