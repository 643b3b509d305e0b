# Written by `rankgan pipeline`; do not edit. `run` in params.yaml chooses what runs.
stages:
  demo:
    cmd: python -m stages.demo
    params:
    - demo
    deps:
    - rankgan/__init__.py
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/scenes.py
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
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/parallel.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/runtime.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/caption_files.py
    - rankgan/data/caption_tables.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/pictures.py
    - rankgan/data/preparation.py
    - rankgan/data/prepared.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/text_files.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/sampling.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/training/__init__.py
    - rankgan/training/oracle_data.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/rollouts.py
    - rankgan/decoding/sampling.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/cider.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/models/text_cnn.py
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
    - evaluate
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation/__init__.py
    - rankgan/evaluation/captions.py
    - rankgan/evaluation/settings.py
    - rankgan/evaluation/text.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/rollouts.py
    - rankgan/decoding/sampling.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/cider.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/models/text_cnn.py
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
    - evaluate
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/${item.method}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation/__init__.py
    - rankgan/evaluation/captions.py
    - rankgan/evaluation/settings.py
    - rankgan/evaluation/text.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.method}/${item.seed}
  report_oracle:
    matrix:
      experiment: ${run.oracle.experiments}
    cmd: python -m stages.report ${item.experiment}
    params:
    - run.oracle.methods
    - run.oracle.seeds
    - report
    - experiments.${item.experiment}.report
    deps:
    - runs/${item.experiment}/scores
    - rankgan/__init__.py
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/runs.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/pictures.py
    - rankgan/reporting/__init__.py
    - rankgan/reporting/claims.py
    - rankgan/reporting/document.py
    - rankgan/reporting/evidence.py
    - rankgan/reporting/examples.py
    - rankgan/reporting/figures.py
    - rankgan/reporting/page.html.j2
    - rankgan/reporting/papers.py
    - rankgan/reporting/report.py
    - rankgan/reporting/results.py
    - rankgan/reporting/sheets.py
    - rankgan/reporting/tables.py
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
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/caption_files.py
    - rankgan/data/caption_tables.py
    - rankgan/data/feature_store.py
    - rankgan/data/pictures.py
    - rankgan/data/preparation.py
    - rankgan/data/prepared.py
    - rankgan/data/splits.py
    - rankgan/data/text_files.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/rollouts.py
    - rankgan/decoding/sampling.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/cider.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/models/text_cnn.py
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
    - evaluate
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/mle/${item.seed}
    - runs/${item.experiment}/models/mle_best/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation/__init__.py
    - rankgan/evaluation/captions.py
    - rankgan/evaluation/settings.py
    - rankgan/evaluation/text.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/rollouts.py
    - rankgan/decoding/sampling.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/cider.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/models/text_cnn.py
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
    - evaluate
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - runs/${item.experiment}/models/${item.method}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation/__init__.py
    - rankgan/evaluation/captions.py
    - rankgan/evaluation/settings.py
    - rankgan/evaluation/text.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.method}/${item.seed}
  report_text:
    matrix:
      experiment: ${run.text.experiments}
    cmd: python -m stages.report ${item.experiment}
    params:
    - run.text.methods
    - run.text.seeds
    - report
    - experiments.${item.experiment}.report
    deps:
    - runs/${item.experiment}/scores
    - rankgan/__init__.py
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/runs.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/pictures.py
    - rankgan/reporting/__init__.py
    - rankgan/reporting/claims.py
    - rankgan/reporting/document.py
    - rankgan/reporting/evidence.py
    - rankgan/reporting/examples.py
    - rankgan/reporting/figures.py
    - rankgan/reporting/page.html.j2
    - rankgan/reporting/papers.py
    - rankgan/reporting/report.py
    - rankgan/reporting/results.py
    - rankgan/reporting/sheets.py
    - rankgan/reporting/tables.py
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
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/caption_files.py
    - rankgan/data/caption_tables.py
    - rankgan/data/feature_store.py
    - rankgan/data/pictures.py
    - rankgan/data/preparation.py
    - rankgan/data/prepared.py
    - rankgan/data/splits.py
    - rankgan/data/text_files.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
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
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/parallel.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/runtime.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/feature_store.py
    - rankgan/data/pictures.py
    - rankgan/models/__init__.py
    - rankgan/models/backbone.py
    - rankgan/models/resnet.py
    - rankgan/training/__init__.py
    - rankgan/training/extraction.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/rollouts.py
    - rankgan/decoding/sampling.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/cider.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/models/text_cnn.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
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
    - evaluate
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/encoder
    - runs/${item.experiment}/models/mle/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation/__init__.py
    - rankgan/evaluation/captions.py
    - rankgan/evaluation/settings.py
    - rankgan/evaluation/text.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/rollouts.py
    - rankgan/decoding/sampling.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/cider.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - rankgan/models/text_cnn.py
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
    - evaluate
    - experiments.${item.experiment}.evaluate
    deps:
    - data/prepared/${item.experiment}
    - data/features/${item.experiment}.h5
    - runs/${item.experiment}/encoder
    - runs/${item.experiment}/models/${item.method}/${item.seed}
    - rankgan/__init__.py
    - rankgan/core
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation/__init__.py
    - rankgan/evaluation/captions.py
    - rankgan/evaluation/settings.py
    - rankgan/evaluation/text.py
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
    - stages/__init__.py
    - stages/common.py
    - stages/evaluate.py
    - stages/inputs.py
    outs:
    - runs/${item.experiment}/scores/${item.method}/${item.seed}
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
    - rankgan/data/__init__.py
    - rankgan/data/corpus.py
    - rankgan/data/feature_store.py
    - rankgan/data/sequences.py
    - rankgan/data/splits.py
    - rankgan/data/tokenizer.py
    - rankgan/data/vocabulary.py
    - rankgan/decoding/__init__.py
    - rankgan/decoding/beam.py
    - rankgan/decoding/captions.py
    - rankgan/decoding/sampling.py
    - rankgan/evaluation
    - rankgan/metrics/__init__.py
    - rankgan/metrics/bleu.py
    - rankgan/metrics/coco.py
    - rankgan/metrics/collapse.py
    - rankgan/metrics/embedding.py
    - rankgan/metrics/java.py
    - rankgan/metrics/likelihood.py
    - rankgan/metrics/ngrams.py
    - rankgan/metrics/text.py
    - rankgan/metrics/word_use.py
    - rankgan/models/__init__.py
    - rankgan/models/generator.py
    - rankgan/models/image_input.py
    - rankgan/models/joint_encoder.py
    - rankgan/models/model_file.py
    - rankgan/models/oracle.py
    - rankgan/models/recurrent.py
    - rankgan/models/softmax.py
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
    - run.captions.seeds
    - report
    - experiments.${item.experiment}.report
    deps:
    - runs/${item.experiment}/scores
    - runs/${item.experiment}/comparison.json
    - data/prepared/${item.experiment}
    - data/raw/${item.experiment}
    - rankgan/__init__.py
    - rankgan/core/__init__.py
    - rankgan/core/console.py
    - rankgan/core/errors.py
    - rankgan/core/files.py
    - rankgan/core/job.py
    - rankgan/core/layout.py
    - rankgan/core/params.py
    - rankgan/core/randomness.py
    - rankgan/core/runs.py
    - rankgan/core/settings.py
    - rankgan/core/sources.py
    - rankgan/data/__init__.py
    - rankgan/data/pictures.py
    - rankgan/reporting/__init__.py
    - rankgan/reporting/claims.py
    - rankgan/reporting/document.py
    - rankgan/reporting/evidence.py
    - rankgan/reporting/examples.py
    - rankgan/reporting/figures.py
    - rankgan/reporting/page.html.j2
    - rankgan/reporting/papers.py
    - rankgan/reporting/report.py
    - rankgan/reporting/results.py
    - rankgan/reporting/sheets.py
    - rankgan/reporting/tables.py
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
