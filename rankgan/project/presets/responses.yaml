# Prompts or labels, and their responses. The loop is that of a reward of your own.
data: {drop_markers: false}  # a chat's text may well speak of them
pretrain: {lr: 0.001, warmup_steps: 10, clip: 1.0}
adversarial:
  rounds: 40
  batch_size: 8             # prompts
  draws: 8                  # a prompt's responses share the cost of reading it
  baseline: group
  kl_weight: 0.05
  lr: 1.0e-4
  clip: 1.0
