# Written by `rankgan pipeline`; do not edit. `run` in params.yaml chooses what runs.
stages:
  demo:
    cmd: python -m stages.demo
    params:
    - demo
    deps:
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/preparation/__init__.py
    - rankgan/preparation/scenes.py
    - stages/__init__.py
    - stages/common.py
    - stages/demo.py
    outs:
    - data/raw/demo_oracle
    - data/raw/demo_text
    - data/raw/demo_scenes
  oracle:
    matrix:
      experiment: ${run.oracle.experiments}
    cmd: python -m stages.oracle ${item.experiment}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - oracle
    - experiments.${item.experiment}.oracle
    deps:
    - data/raw/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding/__init__.py
    - rankgan/decoding/sampling.py
    - rankgan/models
    - rankgan/preparation
    - rankgan/training/__init__.py
    - rankgan/training/oracle_data.py
    - rankgan/vision/__init__.py
    - rankgan/vision/pictures.py
    - stages/__init__.py
    - stages/common.py
    - stages/oracle.py
    outs:
    - data/prepared/${item.experiment}
  pretrain_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
      seed: ${run.oracle.seeds}
    cmd: python -m stages.pretrain ${item.experiment} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - pretrain
    - experiments.${item.experiment}.pretrain
    deps:
    - data/prepared/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards/__init__.py
    - rankgan/rewards/base.py
    - rankgan/training/__init__.py
    - rankgan/training/likelihood.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - stages/__init__.py
    - stages/common.py
    - stages/inputs.py
    - stages/pretrain.py
    outs:
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
  evaluate_baselines_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
      seed: ${run.oracle.seeds}
    cmd: python -m stages.evaluate ${item.experiment} human mle mle_best --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.text
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/human/${item.seed}
    - runs/${item.experiment}/scores/mle/${item.seed}
    - runs/${item.experiment}/scores/mle_best/${item.seed}
  adversarial_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
      method: ${run.oracle.methods}
      seed: ${run.oracle.seeds}
    cmd: python -m stages.adversarial ${item.experiment} ${item.method} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - adversarial
    - methods.${item.method}
    - experiments.${item.experiment}.adversarial
    - experiments.${item.experiment}.methods.${item.method}
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards/__init__.py
    - rankgan/rewards/base.py
    - rankgan/rewards/cal.py
    - rankgan/rewards/discriminator.py
    - rankgan/rewards/rankgan.py
    - rankgan/rewards/registry.py
    - rankgan/training/__init__.py
    - rankgan/training/adversarial.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - rankgan/training/policy_gradient.py
    - stages/__init__.py
    - stages/adversarial.py
    - stages/common.py
    - stages/inputs.py
    - rankgan/rewards/${item.method}.py
    outs:
    - runs/${item.experiment}/models/${item.method}/${item.seed}
  evaluate_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
      method: ${run.oracle.methods}
      seed: ${run.oracle.seeds}
    cmd: python -m stages.evaluate ${item.experiment} ${item.method} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.text
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/${item.method}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.method}/${item.seed}
  adversarial_variant_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
      variant: ${run.oracle.variants}
      seed: ${run.oracle.seeds}
    cmd: python -m stages.adversarial ${item.experiment} ${item.variant} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.${item.experiment}.variants.${item.variant}
    - adversarial
    - methods
    - experiments.${item.experiment}.adversarial
    - experiments.${item.experiment}.methods
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards
    - rankgan/training/__init__.py
    - rankgan/training/adversarial.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - rankgan/training/policy_gradient.py
    - stages/__init__.py
    - stages/adversarial.py
    - stages/common.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/models/${item.variant}/${item.seed}
  evaluate_variant_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
      variant: ${run.oracle.variants}
      seed: ${run.oracle.seeds}
    cmd: python -m stages.evaluate ${item.experiment} ${item.variant} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.text
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/${item.variant}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.variant}/${item.seed}
  report_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
    cmd: python -m stages.report ${item.experiment}
    params:
    - run.oracle.methods
    - run.oracle.variants
    - run.oracle.seeds
    - report
    - experiments.${item.experiment}.report
    deps:
    - runs/${item.experiment}/scores
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/reporting
    - rankgan/vision/__init__.py
    - rankgan/vision/pictures.py
    - stages/__init__.py
    - stages/common.py
    - stages/report.py
    outs:
    - reports/${item.experiment}:
        cache: false
    - reports/metrics/${item.experiment}.json:
        cache: false
    - reports/curves/${item.experiment}.csv:
        cache: false
  vocabulary_text:
    matrix:
      experiment: ${run.text.experiments}
    cmd: python -m stages.vocabulary ${item.experiment}
    params:
    - data
    - vocabulary
    - experiments.${item.experiment}.data
    - experiments.${item.experiment}.vocabulary
    deps:
    - data/raw/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/preparation
    - rankgan/vision/__init__.py
    - rankgan/vision/pictures.py
    - stages/__init__.py
    - stages/common.py
    - stages/vocabulary.py
    outs:
    - data/prepared/${item.experiment}
  pretrain_text:
    matrix:
      experiment: ${run.text.experiments}
      seed: ${run.text.seeds}
    cmd: python -m stages.pretrain ${item.experiment} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - pretrain
    - experiments.${item.experiment}.pretrain
    deps:
    - data/prepared/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards/__init__.py
    - rankgan/rewards/base.py
    - rankgan/training/__init__.py
    - rankgan/training/likelihood.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - stages/__init__.py
    - stages/common.py
    - stages/inputs.py
    - stages/pretrain.py
    outs:
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
  evaluate_baselines_text:
    matrix:
      experiment: ${run.text.experiments}
      seed: ${run.text.seeds}
    cmd: python -m stages.evaluate ${item.experiment} human mle mle_best --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.text
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/human/${item.seed}
    - runs/${item.experiment}/scores/mle/${item.seed}
    - runs/${item.experiment}/scores/mle_best/${item.seed}
  adversarial_text:
    matrix:
      experiment: ${run.text.experiments}
      method: ${run.text.methods}
      seed: ${run.text.seeds}
    cmd: python -m stages.adversarial ${item.experiment} ${item.method} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - adversarial
    - methods.${item.method}
    - experiments.${item.experiment}.adversarial
    - experiments.${item.experiment}.methods.${item.method}
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards/__init__.py
    - rankgan/rewards/base.py
    - rankgan/rewards/cal.py
    - rankgan/rewards/discriminator.py
    - rankgan/rewards/rankgan.py
    - rankgan/rewards/registry.py
    - rankgan/training/__init__.py
    - rankgan/training/adversarial.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - rankgan/training/policy_gradient.py
    - stages/__init__.py
    - stages/adversarial.py
    - stages/common.py
    - stages/inputs.py
    - rankgan/rewards/${item.method}.py
    outs:
    - runs/${item.experiment}/models/${item.method}/${item.seed}
  evaluate_text:
    matrix:
      experiment: ${run.text.experiments}
      method: ${run.text.methods}
      seed: ${run.text.seeds}
    cmd: python -m stages.evaluate ${item.experiment} ${item.method} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.text
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/${item.method}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.method}/${item.seed}
  adversarial_variant_text:
    matrix:
      experiment: ${run.text.experiments}
      variant: ${run.text.variants}
      seed: ${run.text.seeds}
    cmd: python -m stages.adversarial ${item.experiment} ${item.variant} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.${item.experiment}.variants.${item.variant}
    - adversarial
    - methods
    - experiments.${item.experiment}.adversarial
    - experiments.${item.experiment}.methods
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards
    - rankgan/training/__init__.py
    - rankgan/training/adversarial.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - rankgan/training/policy_gradient.py
    - stages/__init__.py
    - stages/adversarial.py
    - stages/common.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/models/${item.variant}/${item.seed}
  evaluate_variant_text:
    matrix:
      experiment: ${run.text.experiments}
      variant: ${run.text.variants}
      seed: ${run.text.seeds}
    cmd: python -m stages.evaluate ${item.experiment} ${item.variant} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.text
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/${item.variant}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.variant}/${item.seed}
  report_text:
    matrix:
      experiment: ${run.text.experiments}
    cmd: python -m stages.report ${item.experiment}
    params:
    - run.text.methods
    - run.text.variants
    - run.text.seeds
    - report
    - experiments.${item.experiment}.report
    deps:
    - runs/${item.experiment}/scores
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/reporting
    - rankgan/vision/__init__.py
    - rankgan/vision/pictures.py
    - stages/__init__.py
    - stages/common.py
    - stages/report.py
    outs:
    - reports/${item.experiment}:
        cache: false
    - reports/metrics/${item.experiment}.json:
        cache: false
    - reports/curves/${item.experiment}.csv:
        cache: false
  vocabulary_captions:
    matrix:
      experiment: ${run.captions.experiments}
    cmd: python -m stages.vocabulary ${item.experiment}
    params:
    - data
    - vocabulary
    - experiments.${item.experiment}.data
    - experiments.${item.experiment}.vocabulary
    deps:
    - data/raw/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/preparation
    - rankgan/vision/__init__.py
    - rankgan/vision/pictures.py
    - stages/__init__.py
    - stages/common.py
    - stages/vocabulary.py
    outs:
    - data/prepared/${item.experiment}
  features:
    matrix:
      experiment: ${run.captions.experiments}
    cmd: python -m stages.features ${item.experiment}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - features
    - experiments.${item.experiment}.features
    deps:
    - data/raw/${item.experiment}
    - data/prepared/${item.experiment}/images.json
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/feature_store.py
    - rankgan/training/__init__.py
    - rankgan/training/extraction.py
    - rankgan/vision
    - stages/__init__.py
    - stages/common.py
    - stages/features.py
    outs:
    - data/features/${item.experiment}.h5
  pretrain_captions:
    matrix:
      experiment: ${run.captions.experiments}
      seed: ${run.captions.seeds}
    cmd: python -m stages.pretrain ${item.experiment} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - pretrain
    - experiments.${item.experiment}.pretrain
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards/__init__.py
    - rankgan/rewards/base.py
    - rankgan/training/__init__.py
    - rankgan/training/likelihood.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - stages/__init__.py
    - stages/common.py
    - stages/inputs.py
    - stages/pretrain.py
    outs:
    - runs/${item.experiment}/models/mle/${item.seed}
  encoder:
    matrix:
      experiment: ${run.captions.experiments}
    cmd: python -m stages.encoder ${item.experiment}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - encoder
    - experiments.${item.experiment}.encoder
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/metrics/__init__.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/models
    - rankgan/training/__init__.py
    - rankgan/training/encoder.py
    - rankgan/training/loop.py
    - stages/__init__.py
    - stages/common.py
    - stages/encoder.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/encoder
  evaluate_baselines_captions:
    matrix:
      experiment: ${run.captions.experiments}
      seed: ${run.captions.seeds}
    cmd: python -m stages.evaluate ${item.experiment} human mle --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.captions
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/encoder
    - runs/${item.experiment}/models/mle/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/human/${item.seed}
    - runs/${item.experiment}/scores/mle/${item.seed}
  adversarial_captions:
    matrix:
      experiment: ${run.captions.experiments}
      method: ${run.captions.methods}
      seed: ${run.captions.seeds}
    cmd: python -m stages.adversarial ${item.experiment} ${item.method} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - adversarial
    - methods.${item.method}
    - experiments.${item.experiment}.adversarial
    - experiments.${item.experiment}.methods.${item.method}
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/models/mle/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards/__init__.py
    - rankgan/rewards/base.py
    - rankgan/rewards/cal.py
    - rankgan/rewards/discriminator.py
    - rankgan/rewards/ggan.py
    - rankgan/rewards/rankgan.py
    - rankgan/rewards/registry.py
    - rankgan/rewards/scst.py
    - rankgan/training/__init__.py
    - rankgan/training/adversarial.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - rankgan/training/policy_gradient.py
    - stages/__init__.py
    - stages/adversarial.py
    - stages/common.py
    - stages/inputs.py
    - rankgan/rewards/${item.method}.py
    outs:
    - runs/${item.experiment}/models/${item.method}/${item.seed}
  evaluate_captions:
    matrix:
      experiment: ${run.captions.experiments}
      method: ${run.captions.methods}
      seed: ${run.captions.seeds}
    cmd: python -m stages.evaluate ${item.experiment} ${item.method} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.captions
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/encoder
    - runs/${item.experiment}/models/${item.method}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.method}/${item.seed}
  adversarial_variant_captions:
    matrix:
      experiment: ${run.captions.experiments}
      variant: ${run.captions.variants}
      seed: ${run.captions.seeds}
    cmd: python -m stages.adversarial ${item.experiment} ${item.variant} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - experiments.${item.experiment}.variants.${item.variant}
    - adversarial
    - methods
    - experiments.${item.experiment}.adversarial
    - experiments.${item.experiment}.methods
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/models/mle/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/metrics
    - rankgan/models
    - rankgan/rewards
    - rankgan/training/__init__.py
    - rankgan/training/adversarial.py
    - rankgan/training/loop.py
    - rankgan/training/monitor.py
    - rankgan/training/policy_gradient.py
    - stages/__init__.py
    - stages/adversarial.py
    - stages/common.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/models/${item.variant}/${item.seed}
  evaluate_variant_captions:
    matrix:
      experiment: ${run.captions.experiments}
      variant: ${run.captions.variants}
      seed: ${run.captions.seeds}
    cmd: python -m stages.evaluate ${item.experiment} ${item.variant} --seed ${item.seed}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - evaluate.captions
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/encoder
    - runs/${item.experiment}/models/${item.variant}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.variant}/${item.seed}
  compare:
    matrix:
      experiment: ${run.captions.experiments}
    cmd: python -m stages.compare ${item.experiment}
    params:
    - runtime.device
    - runtime.processes
    - runtime.threads
    - runtime.precision
    - runtime.deterministic
    - run.captions.methods
    - run.captions.variants
    - run.captions.seeds
    - compare
    - evaluate
    - experiments.${item.experiment}.compare
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/encoder
    - runs/${item.experiment}/models
    - runs/${item.experiment}/scores
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data
    - rankgan/decoding
    - rankgan/evaluation
    - rankgan/metrics
    - rankgan/models
    - stages/__init__.py
    - stages/common.py
    - stages/compare.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/comparison.json
  report_captions:
    matrix:
      experiment: ${run.captions.experiments}
    cmd: python -m stages.report ${item.experiment}
    params:
    - run.captions.methods
    - run.captions.variants
    - run.captions.seeds
    - report
    - experiments.${item.experiment}.report
    deps:
    - runs/${item.experiment}/scores
    - runs/${item.experiment}/comparison.json
    - data/prepared/${item.experiment}
    - data/raw/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/reporting
    - rankgan/vision/__init__.py
    - rankgan/vision/pictures.py
    - stages/__init__.py
    - stages/common.py
    - stages/report.py
    outs:
    - reports/${item.experiment}:
        cache: false
    - reports/metrics/${item.experiment}.json:
        cache: false
    - reports/curves/${item.experiment}.csv:
        cache: false
metrics:
- reports/metrics
plots:
- reports/curves:
    template: reports/curves.vl.json
    x: step
    y: value
