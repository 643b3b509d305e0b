"""What `train` takes as a reward of one's own."""

from functools import partial

import pytest

import rankgan
from tests.api.test_train import NEW, SHORT


def brevity(sentences):
    return [-len(sentence) for sentence in sentences]


class Brevity(rankgan.SentenceReward):
    def score(self, sentences):
        return brevity(sentences)


def annotated(data: rankgan.Corpus):
    return Brevity(data)


def weights(method):
    generator = rankgan.train(NEW, method, settings=SHORT)._parts.generator
    return generator.output.weight.tolist()


def test_a_function_trains_as_its_class_does():
    expected = weights(Brevity)
    assert expected != weights(lambda sentences: [len(sentence) for sentence in sentences])
    for method in (brevity, partial(Brevity), lambda corpus: Brevity(corpus), annotated):
        assert weights(method) == expected


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (len, "on a list of sentences .* must return a number for each"),
        (lambda sentence: len(sentence.split()), "no attribute 'split'"),
        (lambda sentences: sentences, "could not convert"),
        (lambda sentences: [1.0], "1 numbers for 2 sentences"),
    ],
)
def test_a_function_that_is_no_reward_is_refused_before_training(function, cause, capsys):
    with pytest.raises(rankgan.UserError, match=cause):
        rankgan.train(NEW, function, settings=SHORT)
    assert "pretrain 1" not in capsys.readouterr().err
