# `rankgan pipeline` writes this file from params.yaml. Stages of your own are kept.
stages:
  pipeline:
    desc: Check params.yaml, and keep this file in step with it.
    cmd: rankgan pipeline --check
    deps:
    - params.yaml
    outs:
    - .params-checked: {cache: false, persist: true}

  demo:
    desc: Generate the demos' raw data.
    cmd: rankgan demo
    params:
    - demo
    deps:
    - stages/demo.py
    - rankgan/core
    - rankgan/demos
    outs:
    - data/raw/demo_text/sentences.txt: {persist: true}
    - data/raw/demo_scenes/captions.csv: {persist: true}
    - data/raw/demo_scenes/images: {persist: true}

  demo_oracle_oracle:
    desc: Draw the splits from the oracle, an LSTM that stands for real text.
    cmd: rankgan oracle demo_oracle
    params:
    - oracle
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_oracle.oracle
    - experiments.demo_oracle.runtime
    deps:
    - .params-checked
    - stages/oracle.py
    - rankgan/core
    - rankgan/data
    - rankgan/preparation
    - rankgan/models
    - rankgan/training/oracle_data.py
    outs:
    - data/prepared/demo_oracle

  demo_oracle_pretrain:
    desc: Train by maximum likelihood. For text, mle is the last epoch, mle_best the best.
    matrix: {seed: [0]}
    cmd: rankgan pretrain demo_oracle --seed ${item.seed}
    params:
    - pretrain
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_oracle.pretrain
    - experiments.demo_oracle.runtime
    deps:
    - data/prepared/demo_oracle
    - stages/pretrain.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_oracle/models/mle/${item.seed}
    - runs/demo_oracle/models/mle_best/${item.seed}

  demo_oracle_rankgan:
    desc: Train on from MLE. Rewarded by a ranker, as in the paper's equations.
    matrix: {seed: [0]}
    cmd: rankgan adversarial demo_oracle rankgan --seed ${item.seed}
    params:
    - adversarial
    - methods.rankgan
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_oracle.adversarial
    - experiments.demo_oracle.methods.rankgan
    - experiments.demo_oracle.runtime
    deps:
    - data/prepared/demo_oracle
    - runs/demo_oracle/models/mle/${item.seed}
    - runs/demo_oracle/models/mle_best/${item.seed}
    - stages/adversarial.py
    - rankgan/methods/base.py
    - rankgan/methods/rankgan.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/registry.py
    outs:
    - runs/demo_oracle/models/rankgan/${item.seed}

  demo_oracle_shuffled_reward:
    desc: Train on from MLE. A control, each sentence gets another's rewards.
    matrix: {seed: [0]}
    cmd: rankgan adversarial demo_oracle shuffled_reward --seed ${item.seed}
    params:
    - adversarial
    - methods.shuffled_reward
    - methods.rankgan
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_oracle.adversarial
    - experiments.demo_oracle.methods.shuffled_reward
    - experiments.demo_oracle.methods.rankgan
    - experiments.demo_oracle.runtime
    deps:
    - data/prepared/demo_oracle
    - runs/demo_oracle/models/mle/${item.seed}
    - runs/demo_oracle/models/mle_best/${item.seed}
    - stages/adversarial.py
    - rankgan/methods/base.py
    - rankgan/methods/cal.py
    - rankgan/methods/rankgan.py
    - rankgan/methods/shuffled_reward.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/registry.py
    outs:
    - runs/demo_oracle/models/shuffled_reward/${item.seed}

  demo_oracle_baselines:
    desc: Score human text and the MLE generator on the held-out splits.
    matrix: {seed: [0]}
    cmd: rankgan evaluate demo_oracle human mle mle_best --seed ${item.seed}
    params:
    - evaluate.text
    - evaluate.metrics
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_oracle.evaluate.text
    - experiments.demo_oracle.evaluate.metrics
    - experiments.demo_oracle.runtime
    deps:
    - data/prepared/demo_oracle
    - runs/demo_oracle/models/mle/${item.seed}
    - runs/demo_oracle/models/mle_best/${item.seed}
    - stages/evaluate.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_oracle/scores/human/${item.seed}
    - runs/demo_oracle/scores/mle/${item.seed}
    - runs/demo_oracle/scores/mle_best/${item.seed}

  demo_oracle_evaluate:
    desc: Score each method's generator on the held-out splits.
    matrix: {method: [rankgan, shuffled_reward], seed: [0]}
    cmd: rankgan evaluate demo_oracle ${item.method} --seed ${item.seed}
    params:
    - evaluate.text
    - evaluate.metrics
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_oracle.evaluate.text
    - experiments.demo_oracle.evaluate.metrics
    - experiments.demo_oracle.runtime
    deps:
    - data/prepared/demo_oracle
    - runs/demo_oracle/models/${item.method}/${item.seed}
    - stages/evaluate.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_oracle/scores/${item.method}/${item.seed}

  demo_oracle_report:
    desc: Write the verdict and scores for git, and the page, tables and figures for DVC.
    cmd: rankgan report demo_oracle
    params:
    - report
    - evaluate.metrics
    - experiments.demo_oracle.report
    - experiments.demo_oracle.evaluate.metrics
    - run.oracle.methods
    - run.oracle.seeds
    - experiments.demo_oracle.run
    - experiments.demo_oracle.variants
    deps:
    - runs/demo_oracle/scores
    - stages/report.py
    - rankgan/core
    - rankgan/data
    - rankgan/metrics
    - rankgan/report
    - rankgan/models/held_out_auc.py
    - rankgan/methods/registry.py
    outs:
    - reports/demo_oracle/README.md: {cache: false}
    - reports/demo_oracle/quality_diversity.svg: {cache: false}
    - reports/demo_oracle/verdict.json: {cache: false}
    - reports/demo_oracle/about.json: {cache: false, persist: true}
    - reports/metrics/demo_oracle.json: {cache: false}
    - reports/curves/demo_oracle.csv: {cache: false}
    - reports/brief/demo_oracle: {cache: false}
    - reports/demo_oracle/report.html
    - reports/demo_oracle/runs.csv
    - reports/demo_oracle/table.csv
    - reports/demo_oracle/sweep.csv
    - reports/demo_oracle/table.tex
    - reports/demo_oracle/quality_diversity.pdf
    - reports/demo_oracle/learning_curves.pdf

  demo_text_vocabulary:
    desc: Split the raw data, build the vocabulary and encode the splits.
    cmd: rankgan vocabulary demo_text
    params:
    - data
    - vocabulary
    - pretrain.start_from
    - pretrain.generator.network
    - experiments.demo_text.data
    - experiments.demo_text.vocabulary
    - experiments.demo_text.pretrain
    deps:
    - .params-checked
    - data/raw/demo_text
    - stages/vocabulary.py
    - rankgan/core
    - rankgan/data
    - rankgan/preparation
    outs:
    - data/prepared/demo_text

  demo_text_pretrain:
    desc: Train by maximum likelihood. For text, mle is the last epoch, mle_best the best.
    matrix: {seed: [0]}
    cmd: rankgan pretrain demo_text --seed ${item.seed}
    params:
    - pretrain
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_text.pretrain
    - experiments.demo_text.runtime
    deps:
    - data/prepared/demo_text
    - stages/pretrain.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_text/models/mle/${item.seed}
    - runs/demo_text/models/mle_best/${item.seed}

  demo_text_seqgan:
    desc: Train on from MLE. Rewarded by a binary classifier.
    matrix: {seed: [0]}
    cmd: rankgan adversarial demo_text seqgan --seed ${item.seed}
    params:
    - adversarial
    - methods.seqgan
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_text.adversarial
    - experiments.demo_text.methods.seqgan
    - experiments.demo_text.runtime
    deps:
    - data/prepared/demo_text
    - runs/demo_text/models/mle/${item.seed}
    - runs/demo_text/models/mle_best/${item.seed}
    - stages/adversarial.py
    - rankgan/methods/base.py
    - rankgan/methods/seqgan.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/registry.py
    outs:
    - runs/demo_text/models/seqgan/${item.seed}

  demo_text_rankgan:
    desc: Train on from MLE. Rewarded by a ranker, as in the paper's equations.
    matrix: {seed: [0]}
    cmd: rankgan adversarial demo_text rankgan --seed ${item.seed}
    params:
    - adversarial
    - methods.rankgan
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_text.adversarial
    - experiments.demo_text.methods.rankgan
    - experiments.demo_text.runtime
    deps:
    - data/prepared/demo_text
    - runs/demo_text/models/mle/${item.seed}
    - runs/demo_text/models/mle_best/${item.seed}
    - stages/adversarial.py
    - rankgan/methods/base.py
    - rankgan/methods/rankgan.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/registry.py
    outs:
    - runs/demo_text/models/rankgan/${item.seed}

  demo_text_baselines:
    desc: Score human text and the MLE generator on the held-out splits.
    matrix: {seed: [0]}
    cmd: rankgan evaluate demo_text human mle mle_best --seed ${item.seed}
    params:
    - evaluate.text
    - evaluate.metrics
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_text.evaluate.text
    - experiments.demo_text.evaluate.metrics
    - experiments.demo_text.runtime
    deps:
    - data/prepared/demo_text
    - runs/demo_text/models/mle/${item.seed}
    - runs/demo_text/models/mle_best/${item.seed}
    - stages/evaluate.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_text/scores/human/${item.seed}
    - runs/demo_text/scores/mle/${item.seed}
    - runs/demo_text/scores/mle_best/${item.seed}

  demo_text_evaluate:
    desc: Score each method's generator on the held-out splits.
    matrix: {method: [seqgan, rankgan], seed: [0]}
    cmd: rankgan evaluate demo_text ${item.method} --seed ${item.seed}
    params:
    - evaluate.text
    - evaluate.metrics
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_text.evaluate.text
    - experiments.demo_text.evaluate.metrics
    - experiments.demo_text.runtime
    deps:
    - data/prepared/demo_text
    - runs/demo_text/models/${item.method}/${item.seed}
    - stages/evaluate.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_text/scores/${item.method}/${item.seed}

  demo_text_report:
    desc: Write the verdict and scores for git, and the page, tables and figures for DVC.
    cmd: rankgan report demo_text
    params:
    - report
    - evaluate.metrics
    - experiments.demo_text.report
    - experiments.demo_text.evaluate.metrics
    - run.text.methods
    - run.text.seeds
    - experiments.demo_text.run
    - experiments.demo_text.variants
    deps:
    - runs/demo_text/scores
    - stages/report.py
    - rankgan/core
    - rankgan/data
    - rankgan/metrics
    - rankgan/report
    - rankgan/models/held_out_auc.py
    - rankgan/methods/registry.py
    outs:
    - reports/demo_text/README.md: {cache: false}
    - reports/demo_text/quality_diversity.svg: {cache: false}
    - reports/demo_text/verdict.json: {cache: false}
    - reports/demo_text/about.json: {cache: false, persist: true}
    - reports/metrics/demo_text.json: {cache: false}
    - reports/curves/demo_text.csv: {cache: false}
    - reports/brief/demo_text: {cache: false}
    - reports/demo_text/report.html
    - reports/demo_text/runs.csv
    - reports/demo_text/table.csv
    - reports/demo_text/sweep.csv
    - reports/demo_text/table.tex
    - reports/demo_text/quality_diversity.pdf
    - reports/demo_text/learning_curves.pdf

  demo_scenes_vocabulary:
    desc: Split the raw data, build the vocabulary and encode the splits.
    cmd: rankgan vocabulary demo_scenes
    params:
    - data
    - vocabulary
    - pretrain.start_from
    - pretrain.generator.network
    - experiments.demo_scenes.data
    - experiments.demo_scenes.vocabulary
    - experiments.demo_scenes.pretrain
    deps:
    - .params-checked
    - data/raw/demo_scenes
    - stages/vocabulary.py
    - rankgan/core
    - rankgan/data
    - rankgan/preparation
    outs:
    - data/prepared/demo_scenes

  demo_scenes_features:
    desc: Extract the images' features to HDF5.
    cmd: rankgan features demo_scenes
    params:
    - features
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.features
    - experiments.demo_scenes.runtime
    deps:
    - data/raw/demo_scenes
    - data/prepared/demo_scenes/images.json
    - stages/features.py
    - rankgan/core
    - rankgan/data
    - rankgan/features
    outs:
    - data/features/demo_scenes.h5

  demo_scenes_encoder:
    desc: Train the encoders that measure diversity and recall.
    cmd: rankgan encoder demo_scenes
    params:
    - encoder
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.encoder
    - experiments.demo_scenes.runtime
    deps:
    - data/raw/demo_scenes
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - stages/encoder.py
    - rankgan/core
    - rankgan/data
    - rankgan/preparation
    - rankgan/features
    - rankgan/models
    - rankgan/training
    - rankgan/metrics
    - rankgan/judging
    - rankgan/methods/base.py
    outs:
    - runs/demo_scenes/encoder

  demo_scenes_pretrain:
    desc: Train by maximum likelihood. For text, mle is the last epoch, mle_best the best.
    matrix: {seed: [0]}
    cmd: rankgan pretrain demo_scenes --seed ${item.seed}
    params:
    - pretrain
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.pretrain
    - experiments.demo_scenes.runtime
    deps:
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - stages/pretrain.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_scenes/models/mle/${item.seed}

  demo_scenes_ggan:
    desc: Train on from MLE. Rewarded by a binary classifier.
    matrix: {seed: [0]}
    cmd: rankgan adversarial demo_scenes ggan --seed ${item.seed}
    params:
    - adversarial
    - methods.ggan
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.adversarial
    - experiments.demo_scenes.methods.ggan
    - experiments.demo_scenes.runtime
    deps:
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - runs/demo_scenes/models/mle/${item.seed}
    - stages/adversarial.py
    - rankgan/methods/base.py
    - rankgan/methods/ggan.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/registry.py
    outs:
    - runs/demo_scenes/models/ggan/${item.seed}

  demo_scenes_cal:
    desc: Train on from MLE. Rewarded for fitting a picture better than other captions.
    matrix: {seed: [0]}
    cmd: rankgan adversarial demo_scenes cal --seed ${item.seed}
    params:
    - adversarial
    - methods.cal
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.adversarial
    - experiments.demo_scenes.methods.cal
    - experiments.demo_scenes.runtime
    deps:
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - runs/demo_scenes/models/mle/${item.seed}
    - stages/adversarial.py
    - rankgan/methods/base.py
    - rankgan/methods/cal.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/training
    - rankgan/metrics/monitored
    - rankgan/methods/registry.py
    outs:
    - runs/demo_scenes/models/cal/${item.seed}

  demo_scenes_baselines:
    desc: Score human text and the MLE generator on the held-out splits.
    matrix: {seed: [0]}
    cmd: rankgan evaluate demo_scenes human mle --seed ${item.seed}
    params:
    - evaluate.captions
    - evaluate.metrics
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.evaluate.captions
    - experiments.demo_scenes.evaluate.metrics
    - experiments.demo_scenes.runtime
    deps:
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - runs/demo_scenes/encoder
    - runs/demo_scenes/models/mle/${item.seed}
    - stages/evaluate.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_scenes/scores/human/${item.seed}
    - runs/demo_scenes/scores/mle/${item.seed}

  demo_scenes_evaluate:
    desc: Score each method's generator on the held-out splits.
    matrix: {method: [ggan, cal], seed: [0]}
    cmd: rankgan evaluate demo_scenes ${item.method} --seed ${item.seed}
    params:
    - evaluate.captions
    - evaluate.metrics
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.evaluate.captions
    - experiments.demo_scenes.evaluate.metrics
    - experiments.demo_scenes.runtime
    deps:
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - runs/demo_scenes/encoder
    - runs/demo_scenes/models/${item.method}/${item.seed}
    - stages/evaluate.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_scenes/scores/${item.method}/${item.seed}

  demo_scenes_compare:
    desc: Measure diversity and recall in the CAL paper's protocol.
    cmd: rankgan compare demo_scenes
    params:
    - compare
    - evaluate.captions
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.demo_scenes.compare
    - experiments.demo_scenes.evaluate.captions
    - experiments.demo_scenes.runtime
    - run.captions.methods
    - run.captions.seeds
    - experiments.demo_scenes.run
    - experiments.demo_scenes.variants
    deps:
    - data/prepared/demo_scenes
    - data/features/demo_scenes.h5
    - runs/demo_scenes/encoder
    - runs/demo_scenes/models
    - runs/demo_scenes/scores
    - stages/compare.py
    - rankgan/core
    - rankgan/data
    - rankgan/models
    - rankgan/metrics
    - rankgan/evaluation
    - rankgan/methods/base.py
    - rankgan/methods/registry.py
    outs:
    - runs/demo_scenes/comparison.json

  demo_scenes_report:
    desc: Write the verdict and scores for git, and the page, tables and figures for DVC.
    cmd: rankgan report demo_scenes
    params:
    - report
    - evaluate.metrics
    - experiments.demo_scenes.report
    - experiments.demo_scenes.evaluate.metrics
    - run.captions.methods
    - run.captions.seeds
    - experiments.demo_scenes.run
    - experiments.demo_scenes.variants
    deps:
    - runs/demo_scenes/scores
    - runs/demo_scenes/comparison.json
    - data/prepared/demo_scenes
    - data/raw/demo_scenes
    - stages/report.py
    - rankgan/core
    - rankgan/data
    - rankgan/metrics
    - rankgan/report
    - rankgan/models/held_out_auc.py
    - rankgan/methods/registry.py
    outs:
    - reports/demo_scenes/README.md: {cache: false}
    - reports/demo_scenes/accuracy_recall.svg: {cache: false}
    - reports/demo_scenes/verdict.json: {cache: false}
    - reports/demo_scenes/about.json: {cache: false, persist: true}
    - reports/metrics/demo_scenes.json: {cache: false}
    - reports/curves/demo_scenes.csv: {cache: false}
    - reports/brief/demo_scenes: {cache: false}
    - reports/demo_scenes/report.html
    - reports/demo_scenes/runs.csv
    - reports/demo_scenes/table.csv
    - reports/demo_scenes/decodings.csv
    - reports/demo_scenes/table.tex
    - reports/demo_scenes/accuracy_recall.pdf
    - reports/demo_scenes/learning_curves.pdf
    - reports/demo_scenes/cluster_diversity.pdf
    - reports/demo_scenes/word_use.pdf
params: [params.yaml]
metrics: [reports/brief]  # validation scores; the test scores are in reports/metrics
plots:
- reports/curves: {template: reports/curves.vl.json, x: step, y: value}
