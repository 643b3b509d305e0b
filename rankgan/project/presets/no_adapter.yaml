# A model from the hub whose every weight is tuned. An adapter's rates would wreck it.
pretrain: {lr: 1.0e-4}
adversarial: {lr: 1.0e-5}
methods: {rankgan_self: {adversarial: {lr: 1.0e-5, adversary_lr: 2.0e-5}}}
