# What `dvc repro` runs: every listed method, variant and seed, on every listed experiment of that
# kind, and always MLE. `rankgan run EXP` runs any other experiment, with no edit here.
run:
  oracle:
    experiments: [demo_oracle]
    methods: [rankgan, constant_reward]
    variants: []
    seeds: [0]
  text:
    experiments: [demo_text]
    methods: [seqgan, rankgan]
    variants: []
    seeds: [0]
  captions:
    experiments: [demo_scenes]
    methods: [ggan, cal]
    variants: []
    seeds: [0]

# An experiment's block overrides the defaults at the end of this file, under the same keys. Its
# `run` holds its own methods and seeds, where those are not the lists above. The demos and the
# published experiments take one thread, so that the number of cores does not change their bytes.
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
    evaluate: {text: {samples: 2000, diversity_samples: 500, sweep_samples: 1000}}
    report: {note: 'Generated data: sequences from a small random LSTM.'}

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
    evaluate: {text: {samples: 2000, diversity_samples: 250, sweep_samples: 1000}}
    report: {note: 'Generated data: sentences from a small grammar.'}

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
    report: {note: 'Generated data: drawn shapes with captions from a grammar.', pictures: true}

  # ---- Real data, at laptop size. ----

  oracle:
    kind: oracle
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    runtime: {threads: 1}
    oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
    pretrain: {epochs: 18}
    adversarial:
      rounds: 180
      batch_size: 8
      rollouts: 1
      lr: 0.006
      adversary_pretrain_steps: 300
      adversary_steps: 1
      adversary_batch_size: 16
      monitor_every: 30
      monitor_samples: 500
    methods:
      pg_bleu: {adversarial: {rounds: 150}}
      seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}, adversarial: {rounds: 240}}
      rankgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan_authors:
        references: 4
        network: {filters: [[1, 64], [2, 128], [3, 64]]}
        adversarial: {rounds: 240, batch_size: 8}
      rankgan_ngrams:
        references: 8
        comparisons: 8
        adversarial:
          start: mle_best
          rounds: 80
          batch_size: 256
          rollouts: 0
          baseline: mean
          lr: 0.005
          adversary_batch_size: 64
          monitor_every: 20
    variants:
      rankgan_6_references: {method: rankgan, references: 6}
      rankgan_6_comparisons: {method: rankgan, comparisons: 6}
      rankgan_strong:         # a ranker that learns
        method: rankgan
        adversarial: {adversary_lr: 0.003, adversary_batch_size: 64}
      rankgan_from_best:      # with a baseline and a likelihood term
        method: rankgan
        references: 8
        comparisons: 8
        adversarial:
          start: mle_best
          rounds: 40
          batch_size: 256
          rollouts: 0
          baseline: mean
          mle_weight: 0.005
          lr: 0.005
          adversary_lr: 0.003
          adversary_batch_size: 64
          monitor_every: 20
      pg_bleu_from_best:
        method: pg_bleu
        order: 2
        reference_share: 1.0
        adversarial:
          {start: mle_best, rounds: 20, batch_size: 256, rollouts: 0, baseline: mean, lr: 0.005}
    evaluate:
      text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2], sweep_samples: 1000}
    report:
      paper: oracle
      note: >-
        SeqGAN's published oracle and generator size, with far shorter schedules, batches of 8, one
        rollout and a CNN of 256 filters where the authors' has 1,720. The paper's methods run
        for the rounds that gave their lowest validation oracle NLL at a held-out NLL of at most
        9.2. By then PG-BLEU repeats a few phrases, which is why nothing beats it. rankgan_strong
        trains its ranker at 30 times the rate. rankgan_ngrams and the from_best variants start
        from mle_best, with a baseline and batches of 256.

  # Later methods against the best MLE model that we found.
  oracle_tuned:
    kind: oracle
    run: {methods: [maligan, cot, shuffled_reward], seeds: [0, 1, 2]}
    runtime: {threads: 1}
    oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
    pretrain: {epochs: 20, lr_decay: true, weight_decay: 0.05, dropout: 0.1, monitor_samples: 500}
    adversarial:
      rounds: 200
      rollouts: 0
      baseline: mean
      lr: 0.002
      adversary_pretrain_steps: 300
      adversary_steps: 1
      adversary_lr: 0.003
      monitor_every: 50
      monitor_samples: 500
    methods:
      cot: {adversarial: {adversary_pretrain_steps: 1000}}
      maligan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan_ngrams: {references: 8, comparisons: 8}
    variants:
      rankgan_ngrams_kl:
        method: rankgan_ngrams
        adversarial: {rounds: 60, batch_size: 256, kl_weight: 0.01, lr: 0.003, monitor_every: 20}
      rankgan_ngrams_filter: {method: rankgan_ngrams, adversarial: {rounds: 0}}
    evaluate:
      text:
        temperatures: [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 1.0, 1.1, 1.2]
        candidates: {rankgan_ngrams_filter: 4}
    report:
      note: >-
        MLE has dropout, weight decay and a falling rate, and every method starts from it. CoT's
        mediator is twice as wide as the generator. The kl variant trains with a baseline and a KL
        term; the filter keeps the best of 4 of MLE's samples.

  # RelGAN and LeakGAN have their own generators, so each has its own MLE to beat.
  oracle_relgan:
    kind: oracle
    run: {methods: [relgan], seeds: [0, 1, 2]}
    runtime: {threads: 1}
    oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
    pretrain:
      generator: {network: relational, hidden: 64, heads: 2}
      epochs: 16
      lr_decay: true
      weight_decay: 0.05
      dropout: 0.1
      monitor_samples: 500
    adversarial:
      {rounds: 100, batch_size: 32, adversary_steps: 1, adversary_batch_size: 32, monitor_samples: 500}
    methods:
      relgan:
        beta_max: 2.0
        representations: 16
        filters: 32
        adversarial: {lr: 0.001, adversary_lr: 0.001}
    variants:
      relgan_short: {method: relgan, adversarial: {rounds: 30}}
    evaluate: {text: {temperatures: [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}}
    report:
      note: >-
        A memory of width 64 where the authors' has 512, a discriminator of 16 representations and
        128 filters where theirs has 64 and 1,200, and 100 or 30 rounds at ten times the rate of
        their 3,000.

  oracle_leakgan:
    kind: oracle
    run: {methods: [leakgan], seeds: [0, 1, 2]}
    runtime: {threads: 1}
    oracle: {weights: target_params.pkl, validation: 1000, test: 2000}
    pretrain:
      generator: {network: leaked}
      epochs: 5
      lr: 0.005
      lr_decay: true
      weight_decay: 0.05
      dropout: 0.2
      monitor_samples: 500
    adversarial:
      {rounds: 100, batch_size: 32, adversary_steps: 2, adversary_lr: 0.001, monitor_every: 25, monitor_samples: 500}
    methods:
      leakgan: {adversarial: {rollouts: 1, mle_weight: 0.1}}
    evaluate:
      text: {samples: 2000, temperatures: [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2], sweep_samples: 1000}
    report:
      note: A CNN of 128 filters where the authors' has 1,720, one rollout and a far shorter schedule.

  poems:
    kind: text
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    runtime: {threads: 1}
    data: {text: quatrains_13123.txt, validation: 1000, test: 1025, shuffle: false}
    vocabulary: {tokenizer: characters, min_count: 5}
    pretrain: {epochs: 15}
    adversarial:
      rounds: 60
      batch_size: 16
      rollouts: 2
      adversary_pretrain_steps: 300
      adversary_steps: 1
      adversary_lr: 0.003
      monitor_every: 15
    methods:
      pg_bleu: {order: 2}
      seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}, adversarial: {rounds: 30}}
      rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan_authors:
        references: 8
        network: {filters: [[1, 64], [2, 128], [3, 64]], dropout: 0.0}
        adversarial: {rounds: 30, batch_size: 16}
      rankgan_ngrams: {adversarial: {rounds: 30}}
    report:
      paper: poems
      note: >-
        The paper's poems, with far shorter schedules and a CNN of 256 filters. Each method runs 30
        or 60 rounds, whichever gave the higher validation BLEU-2. The paper does not say how it
        computes BLEU, or against which references; ours are the 1,025 test poems.

  coco_text:
    kind: text
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, cot, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    runtime: {threads: 1, checkpoint_seconds: 300}
    data: {text: captions_8to20.txt, validation: 3000, test: 5000, max_train: 80000}
    vocabulary: {tokenizer: alphanumeric, min_count: 5, min_length: 8, too_long: drop}
    pretrain: {epochs: 5, lr_decay: true}
    adversarial:
      rounds: 60
      batch_size: 16
      rollouts: 2
      adversary_pretrain_steps: 300
      adversary_steps: 1
      adversary_lr: 0.003
      monitor_every: 30
      monitor_samples: 500
    methods:
      seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan_authors:
        references: 8
        network: {filters: [[1, 64], [2, 128], [3, 64]], dropout: 0.0}
        adversarial: {batch_size: 16}
      cot:
        adversarial:
          {rounds: 200, batch_size: 64, lr: 0.001, adversary_pretrain_steps: 1200, monitor_every: 100}
    variants:
      rankgan_pretrained:     # a pretrained ranker, with a KL term
        method: rankgan
        network: {pretrained: sentence-transformers/all-MiniLM-L6-v2}
        adversarial:
          batch_size: 64
          rollouts: 0
          baseline: mean
          kl_weight: 0.01
          lr: 0.002
          adversary_pretrain_steps: 200
          adversary_batch_size: 16
      rankgan_filter:         # that ranker chooses among MLE's samples
        method: rankgan
        network: {pretrained: sentence-transformers/all-MiniLM-L6-v2}
        adversarial: {rounds: 0, adversary_pretrain_steps: 200, adversary_batch_size: 16}
    evaluate:
      text:
        samples: 2000
        temperatures: [0.5, 0.7, 0.8, 0.9, 1.0, 1.1]
        sweep_samples: 1000
        candidates: {rankgan_filter: 4}
        judge: {model: distilbert/distilgpt2, mauve: true, samples: 300}
    report:
      paper: coco_text
      note: >-
        A sample of COCO captions of the paper's size, not its own sample, with far shorter
        schedules and a CNN of 256 filters. Nothing was tuned on this data: the paper's methods have
        the poems' settings, with 60 rounds. The pretrained and filter variants rank with MiniLM. The
        first trains with a baseline and a KL term; the second keeps the best of 4 of MLE's samples.
        The paper's BLEU is probably the old NLTK convention.

  shakespeare:
    kind: text
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    runtime: {threads: 1}
    data: {text: pg1513.txt, format: play, validation: 200, test: 565}
    vocabulary: {min_count: 2}
    pretrain: {epochs: 30}
    adversarial:
      rounds: 30
      batch_size: 16
      rollouts: 4
      adversary_pretrain_steps: 500
      adversary_steps: 1
      adversary_lr: 0.003
      monitor_every: 15
    methods:
      seqgan: {network: {filters: [[1, 64], [2, 128], [3, 64]]}, adversarial: {rounds: 60}}
      rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
      rankgan_authors:
        references: 8
        network: {filters: [[1, 64], [2, 128], [3, 64]], dropout: 0.0}
        adversarial: {rounds: 60, batch_size: 16}
    evaluate: {text: {diversity_samples: 200}}
    report:
      paper: shakespeare
      note: >-
        The play's spoken lines, with 200 of the training lines held out for validation, far shorter
        schedules and a CNN of 256 filters. Each method runs 30 or 60 rounds, whichever gave the
        higher validation BLEU-2. The paper's BLEU is probably the old NLTK convention.

  flickr8k:
    kind: captions
    run:
      methods: [ggan, ggan_no_reg, cal, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    runtime: {threads: 1}
    data:
      captions: [Flickr8k.token.txt]
      precomputed: resnet50.h5
      splits:
        train: Flickr_8k.trainImages.txt
        validation: Flickr_8k.devImages.txt
        test: Flickr_8k.testImages.txt
    vocabulary: {tokenizer: letters, min_count: 5}
    features: {backbone: resnet50, crop: false}
    pretrain:
      generator: {embedding: 256, hidden: 256}
      epochs: 5
      lr: 0.002
      lr_decay: true
      dropout: 0.25
    adversarial:
      rounds: 100
      rollouts: 2
      baseline: mean
      lr: 5.0e-4
      adversary_pretrain_steps: 4690    # ten epochs
      adversary_lr: 5.0e-4
      monitor_every: 50
    methods:
      ggan: {network: {embedding: 128, hidden: 128, dropout: 0.2}}
      ggan_no_reg: {network: {embedding: 128, hidden: 128, dropout: 0.2}}
      cal: {network: {embedding: 128, hidden: 128, dropout: 0.2}}
      scst: {adversarial: {rounds: 150, batch_size: 128, lr: 2.0e-4}}
      cal_cider:
        cal_weight: 6.0
        network: {embedding: 128, hidden: 128, dropout: 0.2}
        adversarial: {rounds: 200, batch_size: 128, rollouts: 0, lr: 3.0e-4}
    encoder:
      network: {embedding: 128, hidden: 256}
      steps: 600
      lr: 0.003
      judge:
        text: sentence-transformers/all-MiniLM-L6-v2
        features: {backbone: facebook/dinov2-small, crop: false}
        precomputed: dinov2.h5          # a copy of data/features/flickr8k_best.h5
        grades: ExpertAnnotations.txt
    evaluate: {captions: {scoring: {tokenizer: ptb, meteor: true}, decodings: {greedy: null}}}
    report:
      paper: coco
      note: >-
        Flickr8k (6,000 training images, 1,000 to retrieve from) with ResNet-50 features. The paper
        uses COCO (113,287 and 5,000) and ResNet-152, so compare the order of the methods and not
        the figures. The discriminators have the paper's schedule: ten epochs, then five updates a
        round, at its rate. They have width 128 and the generator 256, where it has 512, and there
        are 2 rollouts for its 16, with a baseline. It does not say how many rounds it trains; we
        run 100. G-GAN and CAL share the generator's settings, from a short trial of CAL. rerank
        keeps the best of 16 samples.

  # The best captioner that we have trained on two cores, and what CAL's reward adds to it.
  flickr8k_best:
    kind: captions
    run: {methods: [scst, cal, cal_cider, shuffled_reward], seeds: [0, 1, 2]}
    runtime: {threads: 1}
    data:
      captions: [Flickr8k.token.txt]
      images: Flicker8k_Dataset
      splits:
        train: Flickr_8k.trainImages.txt
        validation: Flickr_8k.devImages.txt
        test: Flickr_8k.testImages.txt
    vocabulary: {tokenizer: alphanumeric, min_count: 5, max_length: 20}
    features: {backbone: facebook/dinov2-small, crop: false, grid: 4}
    pretrain:
      generator: {network: transformer, hidden: 192}
      epochs: 10
      lr: 0.002
      lr_decay: true
      warmup_steps: 300
      weight_decay: 0.1
      dropout: 0.15
    adversarial:
      rounds: 600
      batch_size: 16
      draws: 4
      rollouts: 0
      baseline: mean
      lr: 1.5e-4
      lr_decay: true
      adversary_pretrain_steps: 1500
      adversary_steps: 0
      adversary_lr: 0.003
      monitor_every: 200
    methods:
      scst: {adversarial: {baseline: mean}}
      cal: {network: {embedding: 128, hidden: 256, dropout: 0.2}}
      cal_cider: {cal_weight: 3.0, network: {embedding: 128, hidden: 256, dropout: 0.2}}
    variants:
      cal_cider_light: {method: cal_cider, cal_weight: 1.0}
      cal_cider_heavy: {method: cal_cider, cal_weight: 10.0}
    encoder:
      network: {embedding: 128, hidden: 256}
      steps: 600
      lr: 0.003
      judge:
        text: sentence-transformers/all-MiniLM-L6-v2
        features: {backbone: resnet50, crop: false}
        precomputed: resnet50.h5
        grades: ExpertAnnotations.txt
    evaluate:
      captions:
        scoring: {tokenizer: ptb, meteor: true}
        decodings:
          greedy: null
          sample: null
          rerank: null
          beam: {strategy: beam, beam: 3, length_power: 0.5}
        headline: {cal: beam, ggan: beam, ggan_no_reg: beam, shuffled_reward: beam}
    compare: {ablation: []}
    report:
      pictures: false
      note: >-
        A small Transformer on DINOv2's grid, with beam search for every model. The discriminator
        is pretrained and then frozen. It learns to match captions to pictures, and is at chance
        between people's and the model's. CAL's weight is 3 in cal_cider, 1 in the light variant
        and 10 in the heavy one.

  # Three generators on 4,000 news sentences, each as `init` sizes it.
  news_lstm:
    kind: text
    run: {methods: []}
    runtime: {threads: 2}
    data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
    vocabulary: {tokenizer: subwords, size: 3000, max_length: 53}
    pretrain: {generator: {embedding: 64, hidden: 64}, epochs: 40, dropout: 0.2}
    evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}

  news_transformer:
    kind: text
    run: {methods: []}
    runtime: {threads: 2}
    data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
    vocabulary: {tokenizer: subwords, size: 3000, max_length: 53}
    pretrain:
      generator: {network: transformer, hidden: 128}
      epochs: 20
      batch_size: 32
      lr: 0.003
      lr_decay: true
      dropout: 0.2
    evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}

  news_hub:
    kind: text
    run: {methods: [rankgan]}
    runtime: {threads: 2, checkpoint_seconds: 300}
    data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
    vocabulary: {tokenizer: subwords, max_length: 43}
    pretrain:
      generator: {network: distilbert/distilgpt2}
      epochs: 1
      batch_size: 16
      lr: 1.0e-4
      lr_decay: true
      monitor_samples: 32
    adversarial:
      start: mle_best
      rounds: 10
      batch_size: 16
      rollouts: 0
      baseline: mean
      kl_weight: 0.02
      lr: 1.0e-5
      adversary_pretrain_steps: 30
      adversary_steps: 1
      adversary_batch_size: 16
      adversary_lr: 0.003
      monitor_samples: 32
    methods:
      rankgan: {references: 4, comparisons: 4, network: {filters: [[1, 64], [2, 128], [3, 64]]}}
    evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}

  coco_mini:                # a few dozen photographs: it shows the path from JPEG files, no more
    kind: captions
    run:
      methods: [ggan, cal]
      seeds: [0]
    data:
      captions: [annotations/captions_train2017.json, annotations/captions_val2017.json]
      validation: 8
      test: 8
    vocabulary: {tokenizer: letters, min_count: 1}
    features: {backbone: resnet50}
    pretrain: {generator: {embedding: 64, hidden: 96}, epochs: 40}
    adversarial: {rounds: 10, rollouts: 4, lr: 5.0e-4, adversary_pretrain_steps: 30, monitor_samples: 8}
    methods:
      ggan: {network: {embedding: 32, hidden: 64}}
      cal: {network: {embedding: 32, hidden: 64}}
    encoder: {network: {embedding: 32, hidden: 64}, steps: 50}
    evaluate: {captions: {clusters: 2}}
    report: {note: 'Too few pictures to learn from.'}

  # ---- The authors' schedule on the oracle, with as much adversary as two cores allow. ----

  oracle_full:
    kind: oracle
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, constant_reward]
      seeds: [0, 1, 2]
    runtime: {threads: 1, rollout_memory_mb: 2048}
    oracle: {weights: target_params.pkl}
    pretrain: {epochs: 120}
    adversarial: {rounds: 200, adversary_pretrain_steps: 1170, adversary_steps: 39}
    methods:
      pg_bleu: {adversarial: {rounds: 800, monitor_every: 40}}
      rankgan: {adversarial: {batch_size: 32}}
      constant_reward: {adversarial: {batch_size: 32}}
    evaluate:
      text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}
    report:
      paper: oracle
      note: >-
        The authors' setting: 120 epochs, their batch sizes, 16 rollouts, 1,720 filters and 200
        rounds. The one cut is in the adversaries' updates. Each gets 1 in 20 of the 23,400 with
        which they pretrain the ranker, and of its 780 a round. Their SeqGAN has 2,340 a round; ours
        has as many as the ranker. Nothing was tuned.

  oracle_full_shuffled:
    kind: oracle
    run:
      methods: [shuffled_reward]
      seeds: [2]
    runtime: {threads: 1, rollout_memory_mb: 2048}
    oracle: {weights: target_params.pkl}
    pretrain: {epochs: 120}
    adversarial: {rounds: 200, adversary_pretrain_steps: 1170, adversary_steps: 39}
    methods:
      rankgan: {adversarial: {batch_size: 32}}
    evaluate:
      text: {samples: 10000, temperatures: [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]}
    report:
      note: >-
        The shuffled control of `oracle_full`, with the same settings. It trains as RankGAN does
        there, but each sentence gets another sentence's rewards.

  # ---- The papers' sizes, for a GPU. An epoch of the adversary is one pass over the training set. ----

  paper_oracle:
    kind: oracle
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    oracle: {weights: target_params.pkl}
    pretrain: {epochs: 120}
    adversarial: {rounds: 200, adversary_pretrain_steps: 23400, adversary_steps: 780}
    methods:
      pg_bleu: {adversarial: {rounds: 800}}
      seqgan: {adversarial: {adversary_steps: 2340}}
      rankgan: {adversarial: {batch_size: 32}}
      constant_reward: {adversarial: {batch_size: 32}}
    evaluate: {text: {samples: 10000}}
    report: {paper: oracle}

  paper_poems:
    kind: text
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    data: {text: quatrains_13123.txt, validation: 1000, test: 1025, shuffle: false}
    vocabulary: {tokenizer: characters, min_count: 5}
    pretrain: {epochs: 120}
    adversarial: {rounds: 200, adversary_pretrain_steps: 26000, adversary_steps: 870}
    methods:
      pg_bleu: {order: 2, adversarial: {rounds: 800}}
      seqgan: {adversarial: {adversary_steps: 2600}}
      rankgan: {adversarial: {batch_size: 32}}
      constant_reward: {adversarial: {batch_size: 32}}
    report: {paper: poems, note: "The paper gives no settings for this data; these are the oracle's."}

  paper_coco_text:
    kind: text
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    data: {text: captions_8to20.txt, validation: 3000, test: 5000, max_train: 80000}
    vocabulary: {tokenizer: alphanumeric, min_count: 5, min_length: 8, too_long: drop}
    pretrain: {epochs: 120}
    adversarial: {rounds: 200, adversary_pretrain_steps: 23400, adversary_steps: 780}
    methods:
      pg_bleu: {adversarial: {rounds: 800}}
      seqgan: {adversarial: {adversary_steps: 2340}}
      rankgan: {adversarial: {batch_size: 32}}
      constant_reward: {adversarial: {batch_size: 32}}
    report: {paper: coco_text, note: "The paper gives no settings for this data; these are the oracle's."}

  paper_shakespeare:
    kind: text
    run:
      methods: [pg_bleu, seqgan, rankgan, rankgan_authors, rankgan_ngrams, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    data: {text: pg1513.txt, format: play, validation: 200, test: 565}
    vocabulary: {min_count: 2}
    pretrain: {epochs: 120}
    adversarial: {rounds: 200, adversary_pretrain_steps: 5400, adversary_steps: 180}
    methods:
      pg_bleu: {adversarial: {rounds: 800}}
      seqgan: {adversarial: {adversary_steps: 540}}
      rankgan: {adversarial: {batch_size: 32}}
      constant_reward: {adversarial: {batch_size: 32}}
    evaluate: {text: {diversity_samples: 200}}
    report: {paper: shakespeare, note: "The paper gives no settings for this data; these are the oracle's."}

  paper_coco:
    kind: captions
    run:
      methods: [ggan, ggan_no_reg, cal, scst, cal_cider, constant_reward, shuffled_reward]
      seeds: [0, 1, 2]
    data: {captions: [dataset_coco.json]}
    vocabulary: {tokenizer: letters, min_count: 5}
    features: {batch_size: 128}
    pretrain:
      generator: {embedding: 512, hidden: 512}
      epochs: 20
      lr: 5.0e-4
      dropout: 0.5
      monitor_samples: 5000
    adversarial:
      rounds: 10000
      lr: 5.0e-4
      adversary_pretrain_steps: 88500
      adversary_lr: 5.0e-4
      monitor_every: 500
    encoder: {steps: 40000, monitor_every: 2000}
    evaluate: {captions: {scoring: {tokenizer: ptb, meteor: true}}}
    report: {paper: coco, note: 'The paper does not say how long adversarial training runs.'}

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

adversarial:
  start: mle                # mle is the last epoch, mle_best the best on validation
  rounds: 100               # 0 trains the adversary alone
  generator_steps: 1        # updates a round
  batch_size: 64
  draws: 1                  # captions for each picture of a batch
  rollouts: 16              # 0 gives every token its sentence's reward
  baseline: none            # none, mean or greedy
  mle_weight: 0.0           # a likelihood term in the loss
  kl_weight: 0.0            # holds the generator near its start
  lr: 0.01
  lr_decay: false           # true lowers it linearly to zero
  clip: 5.0
  adversary_pretrain_steps: 500
  adversary_steps: 5        # updates a round
  adversary_batch_size: 64  # human ones; as many are generated
  adversary_lr: 0.0001
  monitor_every: 10         # rounds
  monitor_samples: 1000

methods:                    # a method's `adversarial` block overrides the loop's for it alone
  cal:
    gamma: 10.0
    network: {embedding: 512, hidden: 512, dropout: 0.0}
  cal_cider:
    count_end: true
    gamma: 10.0
    network: {embedding: 512, hidden: 512, dropout: 0.0}
    cal_weight: 1.0
    cider_weight: 1.0
  constant_reward:
    adversarial: {rollouts: 0, baseline: none}
  cot:
    hidden: 64
    dropout: 0.25
    adversarial: {adversary_steps: 1, adversary_lr: 0.01}
  ggan:
    network: {embedding: 512, hidden: 512, dropout: 0.0}
  ggan_no_reg:
    network: {embedding: 512, hidden: 512, dropout: 0.0}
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
    network: {embedding: 64, dropout: 0.0, pretrained: null}
  rankgan_authors:
    references: 16
    network: {embedding: 64, dropout: 0.25, pretrained: null}
    adversarial: {batch_size: 32, baseline: none}
  rankgan_ngrams:
    gamma: 4.0
    references: 1
    comparisons: 1
    network: {order: 2, embedding: 16}
    adversarial: {adversary_pretrain_steps: 200, adversary_lr: 0.03}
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

runtime:
  device: auto              # auto (CUDA, MPS, then CPU), cpu, cuda, cuda:N or mps
  processes: 1              # more use torchrun; batch sizes stay global
  threads: null             # a process; null leaves it to torch
  precision: float32        # or bf16
  deterministic: true       # on CUDA, only kernels that repeat to the byte
  rollout_memory_mb: 512    # for one chunk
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
  workers: null             # loading processes; null is none on a CPU and up to 8 on a GPU

data:                       # paths are relative to data/raw/EXPERIMENT
  text: null                # one sentence a line, or a table
  format: lines             # or play: the spoken lines of a Project Gutenberg play
  captions: []              # a table, COCO or Karpathy JSON, Flickr's forms
  column: null              # a table's text, by name or from 1; null finds it
  image_column: null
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
    candidates: {}          # METHOD: N scores the best of every N samples, by its adversary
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
    clusters: 6
    keywords: {}            # NAME: [words] reports how often captions name the right one

compare:
  ablation:                 # CAL's Table 3
  - {method: ggan, decoding: {strategy: beam}}
  - {method: ggan, decoding: {strategy: sample, candidates: 16}}
  - {method: ggan, decoding: {strategy: sample, noise: true, candidates: 16}}
  - {method: cal, decoding: {strategy: sample, noise: true, candidates: 16}}

report:
  paper: null               # whose table to show, and whose claims to judge
  note: ''                  # how this experiment differs from the paper's
  samples: 8
  pictures: false           # copies a few into reports/, which git tracks

demo:
  pictures: 500
  seed: 0
