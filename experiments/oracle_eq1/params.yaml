# The paper's CNN of 1,720 filters, trained on its Eq. 1, with `oracle`'s generator. Nothing was tuned.
extends: oracle
run: {methods: [rankgan, shuffled_reward]}
adversarial: {adversary_pretrain_steps: 2000, adversary_steps: 5, adversary_batch_size: 64}
methods:
  rankgan:
    loss: eq1
    network:
      filters: [[1, 100], [2, 200], [3, 200], [4, 200], [5, 200], [6, 100],
                [7, 100], [8, 100], [9, 100], [10, 100], [15, 160], [20, 160]]
variants:  # none of the parent's
  rankgan_6_references: null
  rankgan_6_comparisons: null
  rankgan_strong: null
  rankgan_from_best: null
  pg_bleu_from_best: null
report:
  paper: null
  note: >-
    The generator and its 180 rounds are those of `oracle`. The ranker has the authors' 1,720
    filters and their rate, learns from the paper's Eq. 1 in place of Eq. 7, and gets more
    updates than there, so that it learns.
