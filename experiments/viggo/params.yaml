# From a game's facts to a sentence that states them, learned from 500 examples.
kind: responses
run: {methods: [rankgan_self], seeds: [0, 1, 2]}
runtime: {threads: 1, checkpoint_seconds: 300}
data:
  splits: {train: train.csv, validation: valid.csv, test: test.csv}
  prompt_column: mr
  column: ref
  max_train: 500
vocabulary: {tokenizer: subwords, max_length: 112}
pretrain:
  generator:
    network: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
    adapter_rank: 16
  epochs: 3
  batch_size: 8
  lr: 0.001
  lr_decay: true
  warmup_steps: 10
  clip: 1.0
  monitor_samples: 16
adversarial:
  rounds: 0                 # with so few examples, the gain is in the ranker's choice
  adversary_pretrain_steps: 64
  adversary_batch_size: 8
  monitor_samples: 64
evaluate:
  responses: {validation_items: 64}
  metrics:
    wrong_facts:
      {module: experiments/viggo/wrong_facts.py, better: lower, deps: [data/raw/viggo/train.csv]}
report:
  objective: wrong_facts
  note: 'Data: ViGGO (Juraska, Bowden and Walker, 2019), CC BY-SA 4.0.'
download:
  train.csv:
    url: https://raw.githubusercontent.com/jjuraska/data2text-nlg/0f1fbbd8ac623cdb602e3f35f32e49f35dd1db5b/data/video_game/train.csv
    sha256: bff4ce77f71feb6790b4f5b62150027573423ebd8673cc7b2517e0f53c616505
  valid.csv:
    url: https://raw.githubusercontent.com/jjuraska/data2text-nlg/0f1fbbd8ac623cdb602e3f35f32e49f35dd1db5b/data/video_game/valid.csv
    sha256: f3b9601448fb886589cb8adf708050f2b2a0654eb8c51ac3e2005eb88768ea14
  test.csv:
    url: https://raw.githubusercontent.com/jjuraska/data2text-nlg/0f1fbbd8ac623cdb602e3f35f32e49f35dd1db5b/data/video_game/test.csv
    sha256: e052ec0ef0896bb965e305083d04087d177937c13a643f2f2346f906ef3f2be8
