extends: oracle_full
run: {methods: [shuffled_reward], seeds: [2]}
report:
  paper: null
  note: >-
    The shuffled control of `oracle_full`, with the same settings. It trains as RankGAN does
    there, but each sentence gets another sentence's rewards.
