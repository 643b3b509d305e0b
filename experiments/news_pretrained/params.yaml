# What `init` chooses for 4,000 news sentences: an adapter on a larger model than `news_hub`'s.
extends: news_hub
runtime: {checkpoint_seconds: 120}
vocabulary: {max_length: 46}
pretrain:
  generator:
    network: HuggingFaceTB/SmolLM2-135M@93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    adapter_rank: 8
  lr: 0.002
  monitor_samples: 16
adversarial:
  lr: 2.0e-4
  adversary_pretrain_steps: 100
  adversary_pretrain_samples: 128
  stop_at_chance: true
  monitor_every: 20
  monitor_samples: 64
methods:
  rankgan: {network: {embedding: 16}}
