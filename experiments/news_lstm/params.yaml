# One of three generators on 4,000 news sentences, each as `init` sizes it.
kind: text
run: {methods: []}
runtime: {threads: 2}
data: {text: valid.txt, validation: 500, test: 500, max_train: 4000}
vocabulary: {tokenizer: subwords, size: 3000, max_length: 53}
pretrain: {generator: {embedding: 64, hidden: 64}, epochs: 40, dropout: 0.2}
evaluate: {text: {samples: 100, temperatures: [0.8, 1.0], sweep_samples: 50}}
report: {share_examples: true}
download:
  valid.txt:
    instructions: >-
      the validation file of the EMNLP 2017 news set, from
      https://github.com/pclucas14/GansFallingShort
