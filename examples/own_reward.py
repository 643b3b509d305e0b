"""Train towards a reward of your own: python own_reward.py sentences.txt

A project runs the same file as a method: see docs/architecture.md.
"""

import sys

import rankgan

LOOP = {"rounds": 30, "rollouts": 0, "lr": 0.005, "kl_weight": 0.05}


class Brevity(rankgan.SentenceReward):
    def score(self, sentences: list[str]) -> list[float]:
        return [-len(sentence.split()) for sentence in sentences]


def build(settings: rankgan.Settings, corpus: rankgan.Corpus) -> rankgan.Reward:
    return Brevity(corpus)


if __name__ == "__main__":
    model = rankgan.train(sys.argv[1], Brevity, settings={"adversarial": LOOP})
    print("\n".join(model.sample(20)))
