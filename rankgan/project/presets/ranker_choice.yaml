# The generator's own network as its ranker. With no rounds it only chooses among samples, which is
# the sure gain; from little data, rounds gain unevenly.
methods:
  rankgan_self:
    adversarial: {rounds: 0, adversary_pretrain_steps: 48, adversary_batch_size: 8}
