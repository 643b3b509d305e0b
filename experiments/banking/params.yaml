# Customers' questions for each of 77 labels, learned from ten examples a label.
kind: responses
run: {methods: [rankgan_self, rankgan_self_shuffled], seeds: [0, 1, 2]}
runtime: {threads: 1, checkpoint_seconds: 300}
data:
  splits: {train: train.csv, test: test.csv}
  label_column: category
  column: text
  max_train: 10
  validation: 5
vocabulary: {tokenizer: subwords, max_length: 80}
pretrain:
  generator:
    network: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
    adapter_rank: 16
  epochs: 3
  batch_size: 16
  lr: 0.001
  lr_decay: true
  warmup_steps: 10
  clip: 1.0
  monitor_samples: 16
adversarial:
  rounds: 40
  batch_size: 8
  adversary_pretrain_steps: 64
  adversary_batch_size: 8
  monitor_every: 20
  monitor_samples: 154
evaluate:
  responses: {validation_items: 154}
report:
  note: 'Data: banking77 (Casanueva et al., 2020), CC BY 4.0.'
download:
  train.csv:
    url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/train.csv
    sha256: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
  test.csv:
    url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/test.csv
    sha256: d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
