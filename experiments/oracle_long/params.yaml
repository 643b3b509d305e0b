# `paper_oracle`'s RankGAN and its control on one seed, with a third of the ranker's updates.
extends: paper_oracle
run: {methods: [rankgan, constant_reward], seeds: [0]}
adversarial: {adversary_pretrain_steps: 7800, adversary_steps: 260}
methods: {seqgan: null}  # as many updates as the ranker
evaluate: {text: {temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}}
report:
  note: >-
    The authors' setting: 120 epochs, their batch sizes, 16 rollouts, 1,720 filters and 200
    rounds. The one cut is in the ranker's updates. It gets a third of the 23,400 with which they
    pretrain it, and of its 780 a round. Nothing was tuned.
