# Text, on a laptop.
pretrain: {dropout: 0.2}
adversarial: {start: mle_best, batch_size: 32, rollouts: 4, lr: 0.001, monitor_every: 20}
methods:                    # 256 filters, where the authors have 1,720
  seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan: {references: 8, comparisons: 8, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
  rankgan_authors: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
evaluate: {text: {samples: 2000, sweep_samples: 1000}}
