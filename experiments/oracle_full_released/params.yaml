# The authors' code as they released it, at `oracle_full`'s size.
extends: oracle_full
run: {methods: [rankgan_authors], seeds: [0, 1]}
methods:
  rankgan_authors: {pairing: released}
report:
  paper: null
  note: >-
    The settings of `oracle_full`, but rewards are paired with tokens as in the authors' released
    code. It flattens the two in different orders, so most rewards reach the wrong token.
