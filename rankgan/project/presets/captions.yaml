# Captions, on a laptop. The discriminators' and the encoder's widths follow from the data.
pretrain: {lr_decay: true, dropout: 0.25}
adversarial:
  {rollouts: 2, lr: 5.0e-4, adversary_pretrain_steps: 400, monitor_every: 25, monitor_samples: 500}
methods:
  ggan: {network: {dropout: 0.2}}
  ggan_no_reg: {network: {dropout: 0.2}}
  cal: {network: {dropout: 0.2}}
  cal_cider: {network: {dropout: 0.2}}
encoder: {network: {dropout: 0.2}, steps: 800}
