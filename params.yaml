# What `dvc repro` runs: every listed method and seed on every listed experiment of that kind, and
# always MLE. `rankgan run EXP` runs any other, such as those in experiments/, with no edit here.
run:
  oracle:
    experiments: [demo_oracle]
    methods: [rankgan, shuffled_reward]
    seeds: [0]
  text:
    experiments: [demo_text]
    methods: [seqgan, rankgan]
    seeds: [0]
  captions:
    experiments: [demo_scenes]
    methods: [ggan, cal]
    seeds: [0]

# An experiment's block overrides the defaults at the end of this file, under the same keys. Its
# `run` holds its own methods and seeds, where those are not the lists above. The demos and the
# published experiments take one thread, so that the number of cores does not change their bytes.
# Leave the empty blocks: DVC watches only keys that are written, and so sees what you add to them.
experiments:
  demo_oracle:
    kind: oracle
    runtime: {threads: 1}
    oracle: {words: 200, hidden: 16, length: 12, train: 3000, validation: 500, test: 1000}
    pretrain: {epochs: 12, monitor_samples: 500}
    adversarial:
      rounds: 40
      rollouts: 4
      baseline: mean
      lr: 0.003
      adversary_pretrain_steps: 150
      adversary_steps: 2
      adversary_lr: 0.001
      monitor_samples: 500
    methods:
      seqgan: {network: {filters: [[1, 32], [2, 64], [3, 64]]}}
      rankgan: {network: {filters: [[1, 32], [2, 64], [3, 64]]}}
      rankgan_authors: {network: {filters: [[1, 32], [2, 64], [3, 64]]}}
      shuffled_reward: {}
    evaluate: {text: {samples: 2000, diversity_samples: 500, sweep_samples: 1000}, metrics: {}}
    report: {note: 'Generated data: sequences from a small random LSTM.'}
    run: {}
    variants: {}

  demo_text:
    kind: text
    runtime: {threads: 1}
    data: {text: sentences.txt}
    vocabulary: {max_length: 14}
    pretrain: {epochs: 6, monitor_samples: 500}
    adversarial:
      rounds: 40
      rollouts: 4
      baseline: mean
      lr: 0.001
      adversary_pretrain_steps: 150
      adversary_steps: 2
      adversary_lr: 0.001
      monitor_samples: 500
    methods:
      seqgan: {network: {filters: [[1, 32], [2, 64], [3, 64]]}}
      rankgan: {network: {filters: [[1, 32], [2, 64], [3, 64]]}}
      rankgan_authors: {network: {filters: [[1, 32], [2, 64], [3, 64]]}}
    evaluate: {text: {samples: 2000, diversity_samples: 250, sweep_samples: 1000}, metrics: {}}
    report: {note: 'Generated data: sentences from a small grammar.'}
    run: {}
    variants: {}

  demo_scenes:
    kind: captions
    runtime: {threads: 1}
    data: {captions: [captions.csv], images: images}
    vocabulary: {max_length: 14}
    features: {backbone: resnet18}
    pretrain:
      generator: {embedding: 64, hidden: 96, noise: 16}
      epochs: 15
      lr: 0.01
      lr_decay: true
      dropout: 0.1
    adversarial:
      rounds: 30
      batch_size: 32
      rollouts: 4
      baseline: mean
      lr: 5.0e-4
      adversary_pretrain_steps: 200
      adversary_steps: 2
      adversary_lr: 0.002
      monitor_samples: 200
    methods:
      ggan: {network: {embedding: 32, hidden: 64}}
      ggan_no_reg: {network: {embedding: 32, hidden: 64}}
      cal: {network: {embedding: 32, hidden: 64}}
      cal_cider: {network: {embedding: 32, hidden: 64}}
    encoder: {network: {embedding: 32, hidden: 64}, steps: 300, batch_size: 64, lr: 0.003}
    evaluate:
      captions:
        clusters: 3
        keywords:
          colour: [red, green, blue, yellow, purple]
          shape: [circle, circles, square, squares, triangle, triangles, star, stars]
      metrics: {}
    report: {note: 'Generated data: drawn shapes with captions from a grammar.', pictures: true}
    compare: {}
    run: {}
    variants: {}

# ---- The defaults. `make params` writes them from the settings classes. ----

pretrain:
  generator:
    network: lstm           # or transformer, relational, leaked, or a hub model
    embedding: 32           # the LSTM's; the transformer's is `hidden`
    hidden: 32
    layers: 2               # the transformer's
    heads: 4                # the transformer's
    noise: 100              # the noise vector's size; captions only
    init_std: 0.1           # the LSTM's
    adapter_rank: 0         # LoRA for a hub model; 0 tunes it all
    instruction: null       # what a pretrained captioner is asked
    bfloat16: true          # for an adapter's base, where the processor has it
  start_from: null          # a model in data/raw/EXPERIMENT, to fine-tune
  epochs: 20
  patience: null            # stop after so many epochs with no gain on validation
  batch_size: 64
  lr: 0.01
  lr_decay: false           # true lowers it linearly to zero
  warmup_steps: 0           # lr rises over these
  weight_decay: 0.0         # as in AdamW
  clip: 5.0
  dropout: 0.0
  monitor_samples: 1000     # for each point of the curve
  language_model: null      # text is stored to be sampled as fluently as people's is to this

adversarial:
  start: mle                # mle is the last epoch, mle_best the best on validation
  rounds: 100               # 0 trains the adversary alone
  keep: last                # or the best round on validation
  generator_steps: 1        # updates a round
  batch_size: 64
  draws: 1                  # sentences for each prompt or picture of a batch
  rollouts: 16              # 0 gives every token its sentence's reward
  baseline: none            # none, mean, greedy or group
  mle_weight: 0.0           # a likelihood term in the loss
  kl_weight: 0.0            # holds the generator near its start
  lr: 0.01
  lr_decay: false           # true lowers it linearly to zero
  clip: 5.0
  adversary_pretrain_steps: 500
  adversary_pretrain_samples: null  # drawn once for those; null draws new ones for each
  stop_at_chance: false     # true: no rounds if it has learned nothing
  adversary_steps: 5        # updates a round
  adversary_batch_size: 64  # human ones; as many are generated
  adversary_lr: 0.0001
  monitor_every: 10         # rounds
  monitor_samples: 1000

methods:                    # a method's `adversarial` block overrides the loop's for it alone
  cal:
    gamma: 10.0
    look_alikes: 0          # their captions join the comparison set
    network: {embedding: 512, hidden: 512, dropout: 0.0, pretrained: null}
  cal_cider:
    count_end: true
    gamma: 10.0
    look_alikes: 0          # their captions join the comparison set
    network: {embedding: 512, hidden: 512, dropout: 0.0, pretrained: null}
    cal_weight: 1.0
    cider_weight: 1.0
  constant_reward:
    adversarial: {rollouts: 0, baseline: none}
  cot:
    hidden: 64
    dropout: 0.25
    adversarial: {adversary_steps: 1, adversary_lr: 0.01}
  ggan:
    network: {embedding: 512, hidden: 512, dropout: 0.0, pretrained: null}
  ggan_no_reg:
    network: {embedding: 512, hidden: 512, dropout: 0.0, pretrained: null}
  leakgan:
    delta: 12.0
    l2: 0.2
    dropout: 0.25
    adversarial: {rollouts: 4, lr: 0.001, mle_weight: 1.0}
  maligan:
    l2: 0.2
    network: {embedding: 64, dropout: 0.25, pretrained: null}
    subtracted: 1.0         # the baseline, in mean weights
    adversarial: {rollouts: 0, baseline: none}
  pg_bleu:
    order: 3
    reference_share: 0.4
    adversarial: {rollouts: 1}
  rankgan:
    gamma: 4.0
    references: 1
    comparisons: 1
    loss: eq7               # the ranker's; or the paper's eq1
    network: {embedding: 64, dropout: 0.0, pretrained: null}
  rankgan_authors:
    references: 16
    pairing: aligned        # released gives rewards to the wrong tokens, as their code does
    network: {embedding: 64, dropout: 0.25, pretrained: null}
    adversarial: {batch_size: 32, baseline: none}
  rankgan_ngrams:
    gamma: 4.0
    references: 1
    comparisons: 1
    loss: eq7               # the ranker's; or the paper's eq1
    network: {order: 2, embedding: 16}
    adversarial: {adversary_pretrain_steps: 200, adversary_lr: 0.03}
  rankgan_self:
    generated: 2            # sentences that each human one must beat
    mismatched: 3           # and human ones of other prompts or images
    look_alikes: 8          # those are drawn from so many of the nearest
    adversarial:
      draws: 8
      rollouts: 0
      baseline: group
      keep: best
      kl_weight: 0.05
      lr: 0.0001
      clip: 1.0
      adversary_pretrain_samples: null
      adversary_steps: 1
      adversary_lr: 0.0005
  rankgan_self_shuffled: {}
  relgan:
    beta_max: 100.0         # the last inverse temperature
    representations: 64
    filters: 300            # of each width from 2 to 5
    dropout: 0.25
    adversarial: {lr: 0.0001, adversary_pretrain_steps: 0}
  scst:
    count_end: true
    adversarial: {rollouts: 0, baseline: greedy}
  seqgan:
    l2: 0.2
    network: {embedding: 64, dropout: 0.25, pretrained: null}
  shuffled_reward: {}
  untrained:
    adversarial: {rounds: 0}

runtime:
  device: auto              # auto (CUDA, MPS, then CPU), cpu, cuda, cuda:N or mps
  processes: 1              # more use torchrun; batch sizes stay global
  threads: null             # a process; null leaves it to torch
  precision: float32        # or tf32 (float32 where there is no CUDA), or bf16
  deterministic: true       # on CUDA, only kernels that repeat to the byte
  graphs: true              # on CUDA, record each step and replay it
  rollout_memory_mb: null   # for one chunk; null is a tenth of a CUDA card, or else 512
  checkpoint_seconds: 60

vocabulary:
  tokenizer: words          # or subwords, unspaced, whitespace, characters, letters, alphanumeric
  lowercase: true           # subwords keep their case, and only scores fold it
  min_count: 2              # rarer words become the unknown token
  min_length: 1
  max_length: 20            # rollouts cost its square
  too_long: cut             # or drop
  size: null                # the most words; for subwords, null is 8,000

features:
  backbone: resnet152       # resnet18, 50, 101 or 152 (the paper); a hub model; or other
  weights: null             # a hub name, or a file in data/raw/EXPERIMENT; null: the backbone's
  preprocessing: auto       # as the weights were evaluated; or torchvision, torchvision_v2, timm_a1
  crop: true                # false squeezes the whole picture to 224 x 224
  grid: 0                   # also keep N x N cells, for the transformer
  batch_size: 16
  workers: null             # loading threads; null is none on a CPU and up to 8 on a GPU

data:                       # paths are relative to data/raw/EXPERIMENT
  text: null                # one sentence a line, or a table
  format: lines             # or play: the spoken lines of a Project Gutenberg play
  captions: []              # a table, COCO or Karpathy JSON, Flickr's forms
  column: null              # a table's text, by name or from 1; null finds it
  image_column: null
  prompt_column: null       # null finds chats, `prompt` or `instruction`
  label_column: null        # with it, the counts below are for each label
  added: []                 # what `rankgan add` wrote; it moves no earlier item
  drop_markers: false       # true takes <|endoftext|> and the like out
  images: .                 # the folder to search for pictures
  precomputed: null         # HDF5 features, instead of pictures
  splits: {}                # train, validation, test: files of sentences, or of image names
  validation: 0.1           # where a split is not given: a share, or a count
  test: 0.1
  max_train: null
  stable: false             # true: an item's split follows from the item alone
  shuffle: true             # if not stable, false holds out the last items
  seed: 0

oracle:
  weights: null             # SeqGAN's pickle; null draws a random LSTM
  words: 5000               # of a random oracle
  hidden: 32                # of a random oracle
  length: 20
  train: 10000
  validation: 2000
  test: 10000
  seed: 0

encoder:                    # measures diversity and recall, and takes part in no method
  network:
    embedding: 512
    hidden: 512
    dropout: 0.2
    pretrained: null
  steps: 1000
  batch_size: 128
  gamma: 10.0
  lr: 0.001
  clip: 5.0
  monitor_every: 100
  seed: 1000
  judge:                    # on pretrained encoders, once `text` is set
    text: null              # a hub text encoder, such as sentence-transformers/all-MiniLM-L6-v2
    precomputed: null       # HDF5 features, instead of pictures
    grades: null            # people's grades of test pairs, to check it
    network: {hidden: 1024, joint: 256, dropout: 0.3}
    steps: 1500
    batch_size: 512
    gamma: 15.0
    lr: 0.001
    clip: 5.0
    monitor_every: 100

evaluate:
  text:
    samples: 5000
    diversity_samples: 1000  # Self-BLEU depends on this count
    temperatures: [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1]
    sweep_samples: 2000
    candidates: {}          # METHOD: N scores its adversary's best of N, and not the model's own N
    judge:
      model: null           # a causal language model on the hub, for lm_nll
      mauve: false          # on that model's features; needs rankgan[mauve]
      samples: 500
  captions:
    scoring:
      tokenizer: vocabulary  # or ptb, with Java
      meteor: false         # needs Java
      spice: false          # needs Java 8 or 11, and CoreNLP
    decodings:              # every model is scored under each; null turns one off
      greedy: {strategy: greedy}
      beam: {strategy: beam, beam: 3}
      sample: {strategy: sample, temperature: 1.0, noise: true}
      rerank: {strategy: sample, temperature: 1.0, noise: true, candidates: 16}
    only: {}                # DECODING: [runs] keeps a costly one to those runs
    headline:               # the decoding that the metrics show, as in the CAL paper
      default: beam
      ggan: rerank
      ggan_no_reg: rerank
      cal: rerank
      shuffled_reward: rerank
    several: 5              # captions drawn for one image, to compare them
    several_by:
      strategy: sample
      temperature: 1.0
      beam: 3
      noise: true
      candidates: 1
      length_power: 0.0
      no_repeat: 0
    few_images: null        # those, and the held-out NLL, take only so many of a split
    clusters: 6
    keywords: {}            # NAME: [words] reports how often captions name the right one
  responses:
    scoring:
      tokenizer: vocabulary  # or ptb, with Java
      meteor: false         # needs Java
      spice: false          # needs Java 8 or 11, and CoreNLP
    candidates: 8           # for the likeliest, and the ranker's best
    choose_at: null         # their temperature; null is 0.4, and for labels 0.7
    temperatures: null      # more plain samples; null is none, and for labels 0.4, 0.85 and 1
    samples: null           # for each label; null is about 300 in all, and at least 4
    validation_items: 100   # the most responses to write there; every label gets one
    test_items: null        # the most test prompts
    judge:
      model: sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41  # for right_label: a sentence encoder on the hub
  metrics: {}               # NAME: {module: FILE} adds the number that its score(sentences) gives

compare:
  ablation:                 # CAL's Table 3
  - {method: ggan, decoding: {strategy: beam}}
  - {method: ggan, decoding: {strategy: sample, candidates: 16}}
  - {method: ggan, decoding: {strategy: sample, noise: true, candidates: 16}}
  - {method: cal, decoding: {strategy: sample, noise: true, candidates: 16}}

report:
  objective: null           # the metric that decides what is best; null is the kind's own
  paper: null               # whose table to show, and whose claims to judge
  note: ''                  # how this experiment differs from the paper's
  samples: 8
  pictures: true            # thumbnails in the gallery, which git ignores
  share_examples: false     # lets `publish` keep samples and pictures

cluster:                    # each job of `rankgan run --cluster slurm`
  partition: null
  minutes: 240              # a job that needs more goes on in another
  cpus: 4
  gpus: 0
  memory_gb: null
  options: {}               # for sbatch, as {account: ours}
  stages: {}                # the keys above for a stage or a method, as {pretrain: {gpus: 1}}

demo:
  pictures: 500
  seed: 0
