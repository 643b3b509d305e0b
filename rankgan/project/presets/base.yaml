# Under every other preset. sizing.py chooses them, and adds what it computes from the data.
data:
  stable: true              # so that new data moves no item to another split
  drop_markers: true
adversarial:
  baseline: mean            # the papers have none, and far more rounds
  adversary_steps: 1        # one quick update a round, for the papers' many slow ones
  adversary_lr: 0.003
