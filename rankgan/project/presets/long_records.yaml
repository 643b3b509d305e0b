# Records of over 64 tokens. Rollouts cost the square of the length.
adversarial: {rollouts: 0}
methods: {pg_bleu: {adversarial: {rollouts: 0}}}
