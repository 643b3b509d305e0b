# The pipeline of every rankgan project. `run` in params.yaml lists the experiments, methods,
# variants and seeds of each kind (oracle, text, captions), and an empty list turns a stage off.
#
#   vocabulary - [features] -+- pretrain - adversarial - evaluate - [compare] - report
#   oracle ------------------+  [encoder]                             [for captions only]
#
# A stage is written once. `<<: *name` repeats it for the lists of another kind.
stages:
  # Writes each stage's settings, and a digest of its code, to a small file. A stage depends on
  # that file, and so reruns for its own changes and for no others.
  plan:
    cmd: rankgan plan
    always_changed: true
    outs: [.rankgan/plan]

  vocabulary_text: &vocabulary
    matrix: &text {exp: "${run.text.experiments}"}
    cmd: rankgan vocabulary ${item.exp}
    deps:
      - .rankgan/plan/${item.exp}/vocabulary.json
      - &raw data/raw/${item.exp}
    outs:
      - &prepared data/prepared/${item.exp}
  vocabulary_captions:
    <<: *vocabulary
    matrix: &captions {exp: "${run.captions.experiments}"}

  features:
    matrix: *captions
    cmd: rankgan features ${item.exp}
    deps: [".rankgan/plan/${item.exp}/features.json", *raw, "data/prepared/${item.exp}/images.json"]
    outs:
      - &features data/features/${item.exp}.h5

  oracle:
    matrix: &oracle {exp: "${run.oracle.experiments}"}
    cmd: rankgan oracle ${item.exp}
    deps: [".rankgan/plan/${item.exp}/oracle.json", *raw]
    outs: [*prepared]

  pretrain_text: &pretrain
    matrix: &text_seeds {exp: "${run.text.experiments}", seed: "${run.text.seeds}"}
    cmd: rankgan pretrain ${item.exp} --seed ${item.seed}
    deps: [&pretrain_plan ".rankgan/plan/${item.exp}/pretrain.json", *prepared]
    outs:
      - &mle runs/${item.exp}/models/mle/${item.seed}
      - &mle_best runs/${item.exp}/models/mle_best/${item.seed}
  pretrain_oracle:
    <<: *pretrain
    matrix: &oracle_seeds {exp: "${run.oracle.experiments}", seed: "${run.oracle.seeds}"}
  pretrain_captions:
    <<: *pretrain
    matrix: &caption_seeds {exp: "${run.captions.experiments}", seed: "${run.captions.seeds}"}
    deps: [*pretrain_plan, *prepared, *features]
    outs: [*mle]

  adversarial_text: &adversarial
    matrix: &text_methods
      {exp: "${run.text.experiments}", method: "${run.text.methods}", seed: "${run.text.seeds}"}
    cmd: rankgan adversarial ${item.exp} ${item.method} --seed ${item.seed}
    deps: [&method_plan ".rankgan/plan/${item.exp}/methods/${item.method}.json", *prepared, *mle, *mle_best]
    outs:
      - &model runs/${item.exp}/models/${item.method}/${item.seed}
  adversarial_oracle:
    <<: *adversarial
    matrix: &oracle_methods
      {exp: "${run.oracle.experiments}", method: "${run.oracle.methods}", seed: "${run.oracle.seeds}"}
  adversarial_captions: &adversarial_captions
    <<: *adversarial
    matrix: &caption_methods
      {exp: "${run.captions.experiments}", method: "${run.captions.methods}", seed: "${run.captions.seeds}"}
    deps: [*method_plan, *prepared, *features, *mle]
  adversarial_variant_text:
    <<: *adversarial
    matrix: &text_variants
      {exp: "${run.text.experiments}", method: "${run.text.variants}", seed: "${run.text.seeds}"}
  adversarial_variant_oracle:
    <<: *adversarial
    matrix: &oracle_variants
      {exp: "${run.oracle.experiments}", method: "${run.oracle.variants}", seed: "${run.oracle.seeds}"}
  adversarial_variant_captions:
    <<: *adversarial_captions
    matrix: &caption_variants
      {exp: "${run.captions.experiments}", method: "${run.captions.variants}", seed: "${run.captions.seeds}"}

  encoder:  # what measures captions' diversity and recall
    matrix: *captions
    cmd: rankgan encoder ${item.exp}
    deps: [".rankgan/plan/${item.exp}/encoder.json", *raw, *prepared, *features]
    outs:
      - &encoder runs/${item.exp}/encoder

  evaluate_baselines_text: &baselines
    matrix: *text_seeds
    cmd: rankgan evaluate ${item.exp} human mle mle_best --seed ${item.seed}
    deps: [&evaluate_plan ".rankgan/plan/${item.exp}/evaluate.json", *prepared, *mle, *mle_best]
    outs:
      - &human_scores runs/${item.exp}/scores/human/${item.seed}
      - &mle_scores runs/${item.exp}/scores/mle/${item.seed}
      - runs/${item.exp}/scores/mle_best/${item.seed}
  evaluate_baselines_oracle: {<<: *baselines, matrix: *oracle_seeds}
  evaluate_baselines_captions:
    matrix: *caption_seeds
    cmd: rankgan evaluate ${item.exp} human mle --seed ${item.seed}
    deps: [*evaluate_plan, *prepared, *features, *encoder, *mle]
    outs: [*human_scores, *mle_scores]

  evaluate_text: &evaluate
    matrix: *text_methods
    cmd: rankgan evaluate ${item.exp} ${item.method} --seed ${item.seed}
    deps: [*evaluate_plan, *prepared, *model]
    outs:
      - runs/${item.exp}/scores/${item.method}/${item.seed}
  evaluate_oracle: {<<: *evaluate, matrix: *oracle_methods}
  evaluate_captions: &evaluate_captions
    <<: *evaluate
    matrix: *caption_methods
    deps: [*evaluate_plan, *prepared, *features, *encoder, *model]
  evaluate_variant_text: {<<: *evaluate, matrix: *text_variants}
  evaluate_variant_oracle: {<<: *evaluate, matrix: *oracle_variants}
  evaluate_variant_captions: {<<: *evaluate_captions, matrix: *caption_variants}

  compare:  # the CAL paper's protocol, where one method's discriminator scores another
    matrix: *captions
    cmd: rankgan compare ${item.exp}
    deps:
      - .rankgan/plan/${item.exp}/compare.json
      - runs/${item.exp}/models
      - &scores runs/${item.exp}/scores
      - *prepared
      - *features
      - *encoder
    outs:
      - &comparison runs/${item.exp}/comparison.json

  report_text: &report
    matrix: *text
    cmd: rankgan report ${item.exp}
    deps: [&report_plan ".rankgan/plan/${item.exp}/report.json", *scores]
    outs:  # small, and kept in git
      - reports/${item.exp}: {cache: false}
      - reports/metrics/${item.exp}.json: {cache: false}
      - reports/curves/${item.exp}.csv: {cache: false}
      - reports/brief/${item.exp}: {cache: false}
  report_oracle: {<<: *report, matrix: *oracle}
  report_captions:
    <<: *report
    matrix: *captions
    deps: [*report_plan, *scores, *comparison, *prepared, *raw]

params: [params.yaml]
metrics: [reports/brief]  # validation scores; the test scores are in reports/metrics
plots:
  - reports/curves: {template: reports/curves.vl.json, x: step, y: value}
