extends: shakespeare
run: {methods: [shuffled_reward]}
variants:
  sweep: {method: rankgan, grid: {gamma: [1, 4, 32]}}
report:
  paper: null
  note: >-
    The settings of the experiment shakespeare, with three values of RankGAN's gamma. The paper
    states none. That experiment and the shuffled control have 4.
