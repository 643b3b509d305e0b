# An adapter on a language model, over text.yaml and pretrained.yaml.
pretrain: {lr: 0.002}
adversarial:
  rounds: 10
  batch_size: 16
  kl_weight: 0.02           # holds it near its fluent start
  lr: 2.0e-4
  adversary_pretrain_steps: 100
  adversary_pretrain_samples: 128
methods:                    # a narrow embedding, since it has a row for each of 50,000 tokens
  rankgan: {references: 4, comparisons: 4, network: {embedding: 16}}
  seqgan: {network: {embedding: 16}}
  rankgan_authors: {references: 4, adversarial: {batch_size: 16}}
  rankgan_ngrams: {adversarial: {adversary_pretrain_steps: 30}}
  pg_bleu: {adversarial: {rollouts: 0}}
evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}
