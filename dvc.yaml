# `rankgan pipeline` writes this file from params.yaml. Stages of your own are kept.
stages:
  pipeline:
    cmd: rankgan pipeline --check
    deps: [params.yaml]
    outs: [.params-checked: {cache: false, persist: true}]
  demo:
    cmd: rankgan demo
    params: [demo]
    deps: [stages/demo.py, rankgan/__init__.py, rankgan/core, rankgan/data/preparation/scenes.py, rankgan/project/demos.py]
    outs: [data/raw/demo_text/sentences.txt: {persist: true}, data/raw/demo_scenes/captions.csv: {persist: true}, data/raw/demo_scenes/images: {persist: true}]
  demo_oracle_oracle:
    cmd: rankgan oracle demo_oracle
    params: [oracle, experiments.demo_oracle.oracle, runtime.device, runtime.processes, runtime.threads, experiments.demo_oracle.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [.params-checked, stages/oracle.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/data/readers, rankgan/data/preparation, rankgan/data/images/pictures.py, rankgan/models, rankgan/training/oracle_data.py]
    outs: [data/prepared/demo_oracle]
  demo_oracle_pretrain:
    matrix: {seed: '${run.oracle.seeds}'}
    cmd: rankgan pretrain demo_oracle --seed ${item.seed}
    params: [pretrain, experiments.demo_oracle.pretrain, runtime.device, runtime.processes, runtime.threads, experiments.demo_oracle.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_oracle, stages/pretrain.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_oracle/models/mle/${item.seed}', 'runs/demo_oracle/models/mle_best/${item.seed}']
  demo_oracle_rankgan:
    matrix: {seed: '${run.oracle.seeds}'}
    cmd: rankgan adversarial demo_oracle rankgan --seed ${item.seed}
    params: [adversarial, experiments.demo_oracle.adversarial, methods.rankgan, experiments.demo_oracle.methods.rankgan, runtime.device, runtime.processes, runtime.threads, experiments.demo_oracle.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_oracle, 'runs/demo_oracle/models/mle/${item.seed}', 'runs/demo_oracle/models/mle_best/${item.seed}', stages/adversarial.py, rankgan/methods/base.py, rankgan/methods/rankgan.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_oracle/models/rankgan/${item.seed}']
  demo_oracle_shuffled_reward:
    matrix: {seed: '${run.oracle.seeds}'}
    cmd: rankgan adversarial demo_oracle shuffled_reward --seed ${item.seed}
    params: [adversarial, experiments.demo_oracle.adversarial, methods.rankgan, experiments.demo_oracle.methods.rankgan, runtime.device, runtime.processes, runtime.threads, experiments.demo_oracle.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_oracle, 'runs/demo_oracle/models/mle/${item.seed}', 'runs/demo_oracle/models/mle_best/${item.seed}', stages/adversarial.py, rankgan/methods/base.py, rankgan/methods/cal.py, rankgan/methods/discriminator.py, rankgan/methods/rankgan.py, rankgan/methods/shuffled_reward.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_oracle/models/shuffled_reward/${item.seed}']
  demo_oracle_baselines:
    matrix: {seed: '${run.oracle.seeds}'}
    cmd: rankgan evaluate demo_oracle human mle mle_best --seed ${item.seed}
    params: [evaluate.text, experiments.demo_oracle.evaluate.text, runtime.device, runtime.processes, runtime.threads, experiments.demo_oracle.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_oracle, 'runs/demo_oracle/models/mle/${item.seed}', 'runs/demo_oracle/models/mle_best/${item.seed}', stages/evaluate.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: ['runs/demo_oracle/scores/human/${item.seed}', 'runs/demo_oracle/scores/mle/${item.seed}', 'runs/demo_oracle/scores/mle_best/${item.seed}']
  demo_oracle_evaluate:
    matrix: {method: [rankgan, shuffled_reward], seed: '${run.oracle.seeds}'}
    cmd: rankgan evaluate demo_oracle ${item.method} --seed ${item.seed}
    params: [evaluate.text, experiments.demo_oracle.evaluate.text, runtime.device, runtime.processes, runtime.threads, experiments.demo_oracle.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_oracle, 'runs/demo_oracle/models/${item.method}/${item.seed}', stages/evaluate.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: ['runs/demo_oracle/scores/${item.method}/${item.seed}']
  demo_oracle_report:
    cmd: rankgan report demo_oracle
    params: [report, experiments.demo_oracle.report, run.oracle.methods, run.oracle.seeds]
    deps: [runs/demo_oracle/scores/human, runs/demo_oracle/scores/mle, runs/demo_oracle/scores/mle_best, runs/demo_oracle/scores/rankgan, runs/demo_oracle/scores/shuffled_reward, stages/report.py, rankgan/__init__.py, rankgan/core, rankgan/report, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/metrics/own.py, rankgan/metrics/registry.py, rankgan/metrics/repetition.py, rankgan/project/reports.py, rankgan/data/images/pictures.py]
    outs: [reports/demo_oracle/README.md: {cache: false}, reports/demo_oracle/quality_diversity.svg: {cache: false}, reports/demo_oracle/verdict.json: {cache: false}, reports/demo_oracle/about.json: {cache: false}, reports/metrics/demo_oracle.json: {cache: false}, reports/curves/demo_oracle.csv: {cache: false}, reports/brief/demo_oracle: {cache: false}]
  demo_text_vocabulary:
    cmd: rankgan vocabulary demo_text
    params: [data, experiments.demo_text.data, vocabulary, experiments.demo_text.vocabulary, pretrain.start_from, pretrain.generator.network]
    deps: [.params-checked, data/raw/demo_text, stages/vocabulary.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/data/readers, rankgan/data/preparation, rankgan/data/images/pictures.py]
    outs: [data/prepared/demo_text]
  demo_text_pretrain:
    matrix: {seed: '${run.text.seeds}'}
    cmd: rankgan pretrain demo_text --seed ${item.seed}
    params: [pretrain, experiments.demo_text.pretrain, runtime.device, runtime.processes, runtime.threads, experiments.demo_text.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_text, stages/pretrain.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_text/models/mle/${item.seed}', 'runs/demo_text/models/mle_best/${item.seed}']
  demo_text_seqgan:
    matrix: {seed: '${run.text.seeds}'}
    cmd: rankgan adversarial demo_text seqgan --seed ${item.seed}
    params: [adversarial, experiments.demo_text.adversarial, methods.seqgan, experiments.demo_text.methods.seqgan, runtime.device, runtime.processes, runtime.threads, experiments.demo_text.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_text, 'runs/demo_text/models/mle/${item.seed}', 'runs/demo_text/models/mle_best/${item.seed}', stages/adversarial.py, rankgan/methods/base.py, rankgan/methods/seqgan.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_text/models/seqgan/${item.seed}']
  demo_text_rankgan:
    matrix: {seed: '${run.text.seeds}'}
    cmd: rankgan adversarial demo_text rankgan --seed ${item.seed}
    params: [adversarial, experiments.demo_text.adversarial, methods.rankgan, experiments.demo_text.methods.rankgan, runtime.device, runtime.processes, runtime.threads, experiments.demo_text.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_text, 'runs/demo_text/models/mle/${item.seed}', 'runs/demo_text/models/mle_best/${item.seed}', stages/adversarial.py, rankgan/methods/base.py, rankgan/methods/rankgan.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_text/models/rankgan/${item.seed}']
  demo_text_baselines:
    matrix: {seed: '${run.text.seeds}'}
    cmd: rankgan evaluate demo_text human mle mle_best --seed ${item.seed}
    params: [evaluate.text, experiments.demo_text.evaluate.text, runtime.device, runtime.processes, runtime.threads, experiments.demo_text.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_text, 'runs/demo_text/models/mle/${item.seed}', 'runs/demo_text/models/mle_best/${item.seed}', stages/evaluate.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: ['runs/demo_text/scores/human/${item.seed}', 'runs/demo_text/scores/mle/${item.seed}', 'runs/demo_text/scores/mle_best/${item.seed}']
  demo_text_evaluate:
    matrix: {method: [seqgan, rankgan], seed: '${run.text.seeds}'}
    cmd: rankgan evaluate demo_text ${item.method} --seed ${item.seed}
    params: [evaluate.text, experiments.demo_text.evaluate.text, runtime.device, runtime.processes, runtime.threads, experiments.demo_text.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_text, 'runs/demo_text/models/${item.method}/${item.seed}', stages/evaluate.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: ['runs/demo_text/scores/${item.method}/${item.seed}']
  demo_text_report:
    cmd: rankgan report demo_text
    params: [report, experiments.demo_text.report, run.text.methods, run.text.seeds]
    deps: [runs/demo_text/scores/human, runs/demo_text/scores/mle, runs/demo_text/scores/mle_best, runs/demo_text/scores/seqgan, runs/demo_text/scores/rankgan, stages/report.py, rankgan/__init__.py, rankgan/core, rankgan/report, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/metrics/own.py, rankgan/metrics/registry.py, rankgan/metrics/repetition.py, rankgan/project/reports.py, rankgan/data/images/pictures.py]
    outs: [reports/demo_text/README.md: {cache: false}, reports/demo_text/quality_diversity.svg: {cache: false}, reports/demo_text/verdict.json: {cache: false}, reports/demo_text/about.json: {cache: false}, reports/metrics/demo_text.json: {cache: false}, reports/curves/demo_text.csv: {cache: false}, reports/brief/demo_text: {cache: false}]
  demo_scenes_vocabulary:
    cmd: rankgan vocabulary demo_scenes
    params: [data, experiments.demo_scenes.data, vocabulary, experiments.demo_scenes.vocabulary, pretrain.start_from, pretrain.generator.network]
    deps: [.params-checked, data/raw/demo_scenes, stages/vocabulary.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/data/readers, rankgan/data/preparation, rankgan/data/images/pictures.py]
    outs: [data/prepared/demo_scenes]
  demo_scenes_features:
    cmd: rankgan features demo_scenes
    params: [features, experiments.demo_scenes.features, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/raw/demo_scenes, data/prepared/demo_scenes/images.json, stages/features.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/data/images]
    outs: [data/features/demo_scenes.h5]
  demo_scenes_encoder:
    cmd: rankgan encoder demo_scenes
    params: [encoder, experiments.demo_scenes.encoder, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/raw/demo_scenes, data/prepared/demo_scenes, data/features/demo_scenes.h5, stages/encoder.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics, rankgan/data/images, rankgan/data/readers, rankgan/evaluation/agreement.py, rankgan/project/judge_setup.py]
    outs: [runs/demo_scenes/encoder]
  demo_scenes_pretrain:
    matrix: {seed: '${run.captions.seeds}'}
    cmd: rankgan pretrain demo_scenes --seed ${item.seed}
    params: [pretrain, experiments.demo_scenes.pretrain, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_scenes, data/features/demo_scenes.h5, stages/pretrain.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_scenes/models/mle/${item.seed}']
  demo_scenes_ggan:
    matrix: {seed: '${run.captions.seeds}'}
    cmd: rankgan adversarial demo_scenes ggan --seed ${item.seed}
    params: [adversarial, experiments.demo_scenes.adversarial, methods.ggan, experiments.demo_scenes.methods.ggan, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_scenes, data/features/demo_scenes.h5, 'runs/demo_scenes/models/mle/${item.seed}', stages/adversarial.py, rankgan/methods/base.py, rankgan/methods/discriminator.py, rankgan/methods/ggan.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_scenes/models/ggan/${item.seed}']
  demo_scenes_cal:
    matrix: {seed: '${run.captions.seeds}'}
    cmd: rankgan adversarial demo_scenes cal --seed ${item.seed}
    params: [adversarial, experiments.demo_scenes.adversarial, methods.cal, experiments.demo_scenes.methods.cal, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_scenes, data/features/demo_scenes.h5, 'runs/demo_scenes/models/mle/${item.seed}', stages/adversarial.py, rankgan/methods/base.py, rankgan/methods/cal.py, rankgan/methods/discriminator.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/training, rankgan/metrics/bleu.py, rankgan/metrics/cider.py, rankgan/metrics/collapse.py, rankgan/metrics/java.py, rankgan/metrics/language_model.py, rankgan/metrics/likelihood.py, rankgan/metrics/ngrams.py, rankgan/metrics/repetition.py, rankgan/metrics/text.py, rankgan/metrics/undefined.py]
    outs: ['runs/demo_scenes/models/cal/${item.seed}']
  demo_scenes_baselines:
    matrix: {seed: '${run.captions.seeds}'}
    cmd: rankgan evaluate demo_scenes human mle --seed ${item.seed}
    params: [evaluate.captions, experiments.demo_scenes.evaluate.captions, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_scenes, data/features/demo_scenes.h5, runs/demo_scenes/encoder, 'runs/demo_scenes/models/mle/${item.seed}', stages/evaluate.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: ['runs/demo_scenes/scores/human/${item.seed}', 'runs/demo_scenes/scores/mle/${item.seed}']
  demo_scenes_evaluate:
    matrix: {method: [ggan, cal], seed: '${run.captions.seeds}'}
    cmd: rankgan evaluate demo_scenes ${item.method} --seed ${item.seed}
    params: [evaluate.captions, experiments.demo_scenes.evaluate.captions, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic]
    deps: [data/prepared/demo_scenes, data/features/demo_scenes.h5, runs/demo_scenes/encoder, 'runs/demo_scenes/models/${item.method}/${item.seed}', stages/evaluate.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: ['runs/demo_scenes/scores/${item.method}/${item.seed}']
  demo_scenes_compare:
    cmd: rankgan compare demo_scenes
    params: [compare, evaluate.captions, experiments.demo_scenes.evaluate.captions, runtime.device, runtime.processes, runtime.threads, experiments.demo_scenes.runtime.threads, runtime.precision, runtime.deterministic, run.captions.methods, run.captions.seeds]
    deps: [data/prepared/demo_scenes, data/features/demo_scenes.h5, runs/demo_scenes/encoder, runs/demo_scenes/models/mle, runs/demo_scenes/models/ggan, runs/demo_scenes/models/cal, runs/demo_scenes/scores/human, runs/demo_scenes/scores/mle, runs/demo_scenes/scores/ggan, runs/demo_scenes/scores/cal, stages/compare.py, rankgan/__init__.py, rankgan/core, rankgan/data/__init__.py, rankgan/data/corpus.py, rankgan/data/feature_store.py, rankgan/data/look_alikes.py, rankgan/data/model_header.py, rankgan/data/seen.py, rankgan/data/sequences.py, rankgan/data/splits.py, rankgan/data/subwords.py, rankgan/data/tokenizer.py, rankgan/data/vocabulary.py, rankgan/models, rankgan/methods/base.py, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/project/inputs.py, rankgan/metrics, rankgan/evaluation]
    outs: [runs/demo_scenes/comparison.json]
  demo_scenes_report:
    cmd: rankgan report demo_scenes
    params: [report, experiments.demo_scenes.report, run.captions.methods, run.captions.seeds]
    deps: [runs/demo_scenes/scores/human, runs/demo_scenes/scores/mle, runs/demo_scenes/scores/ggan, runs/demo_scenes/scores/cal, runs/demo_scenes/comparison.json, data/prepared/demo_scenes, data/raw/demo_scenes, stages/report.py, rankgan/__init__.py, rankgan/core, rankgan/report, rankgan/methods/registry.py, rankgan/methods/own.py, rankgan/metrics/own.py, rankgan/metrics/registry.py, rankgan/metrics/repetition.py, rankgan/project/reports.py, rankgan/data/images/pictures.py]
    outs: [reports/demo_scenes/README.md: {cache: false}, reports/demo_scenes/accuracy_recall.svg: {cache: false}, reports/demo_scenes/verdict.json: {cache: false}, reports/demo_scenes/about.json: {cache: false}, reports/metrics/demo_scenes.json: {cache: false}, reports/curves/demo_scenes.csv: {cache: false}, reports/brief/demo_scenes: {cache: false}]
params: [params.yaml]
metrics: [reports/brief]  # validation scores; the test scores are in reports/metrics
plots:
- reports/curves: {template: reports/curves.vl.json, x: step, y: value}
