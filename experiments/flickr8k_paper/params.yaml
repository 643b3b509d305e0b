# CAL at its paper's settings, on Flickr8k. Nothing was tuned.
# Commit e493658 made the published ggan_no_reg and the judge, and 72cf348 the other models.
extends: flickr8k
run: {methods: [ggan, ggan_no_reg, cal, shuffled_reward], seeds: [0]}
pretrain:
  generator: {embedding: 512, hidden: 512}
  epochs: 20
  lr: 5.0e-4
  lr_decay: false
  dropout: 0.5
adversarial: {rounds: 50, rollouts: 16, baseline: none, monitor_every: 10}
methods:
  ggan: {network: {embedding: 512, hidden: 512, dropout: 0.0}}
  ggan_no_reg: {network: {embedding: 512, hidden: 512, dropout: 0.0}}
  cal: {network: {embedding: 512, hidden: 512, dropout: 0.0}}
report:
  note: >-
    Flickr8k (6,000 training images, 1,000 to retrieve from) with ResNet-50 features. The paper
    uses COCO (113,287 and 5,000) and ResNet-152, so compare the order of the methods and not
    the figures. The rest is as it states: width 512, 20 epochs of MLE, ten of the discriminator
    and then five updates a round, a rate of 0.0005, batches of 64, 16 rollouts and no baseline.
    It states neither its dropout nor its rounds. Ours are 0.5 in MLE, and as many rounds as two
    cores allowed. rerank keeps the best of 16 samples.
