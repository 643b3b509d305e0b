import shutil

import pytest
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from rankgan.core.errors import UserError
from rankgan.data.vocabulary import Vocabulary, VocabularySettings
from rankgan.metrics.coco import CaptionScorer
from rankgan.metrics.monitored import java
from rankgan.metrics.monitored.java import ScoringSettings, ptb_tokenize, require_java
from tests.helpers import edit_params, needs, refused

with_java = needs(shutil.which("java"), "needs Java")
VOCABULARY = Vocabulary(("a",), VocabularySettings())
PLAIN = ["a dog runs on the grass", "two men ride red bikes", "a child eats an ice cream"]
AWKWARD = [
    "a dog runs\ron the grass",
    "two men\u2028ride red\x0bbikes",
    "a child eats\nan ice\x0ccream",
]


def fake_java(folder, monkeypatch, script):
    (folder / "java").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@with_java
def test_ptb_tokens_equal_pycocoevalcaps():
    captions = [
        "A man's \"big\" dog (brown), isn't it?",
        "",
        "Café -- 3 1/2 well-lit...",
        "cannot; $5",
    ]
    theirs = PTBTokenizer().tokenize({i: [{"caption": text}] for i, text in enumerate(captions)})
    assert ptb_tokenize(captions) == [theirs[i][0] for i in range(4)]


@pytest.mark.parametrize("tokenizer", ["vocabulary", pytest.param("ptb", marks=with_java)])
def test_odd_line_breaks_leave_each_caption_with_its_image(tokenizer):
    scorer = CaptionScorer(ScoringSettings(tokenizer=tokenizer), VOCABULARY)
    scores, each = scorer(PLAIN, [[text] for text in AWKWARD])
    assert each == pytest.approx([10, 10, 10])
    assert scores == pytest.approx(
        {"bleu_4": 1, "meteor": None, "rouge_l": 1, "cider": 10, "spice": None}
    )


@with_java
def test_meteor_for_real_where_decimals_have_a_comma(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    scorer = CaptionScorer(ScoringSettings(tokenizer="ptb", meteor=True), VOCABULARY)
    references = [[text.replace(" ", " ||| ", 1)] for text in AWKWARD]
    assert scorer(PLAIN, references)[0]["meteor"] == pytest.approx(1)
    assert scorer([*PLAIN[1:], ""], references)[0]["meteor"] < 0.1
    assert 0.25 < scorer(["dogs running on the lawn"], [PLAIN[:1]])[0]["meteor"] < 0.6


@pytest.mark.parametrize("script", [None, "exit 3", "exit 0", "echo nonsense"])
def test_a_missing_or_broken_java_is_found_before_training(project, tmp_path, monkeypatch, script):
    edit_params(project, {"evaluate": {"captions": {"scoring": {"meteor": True}}}})
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        fake_java(tmp_path, monkeypatch, script)
    for command in ("pretrain c --seed 5", "adversarial c cal", "encoder c"):
        assert "apt install default-jre-headless" in refused(project, *command.split())
    assert not (project / ".rankgan").exists()


def test_a_hanging_java_is_stopped(tmp_path, monkeypatch):
    fake_java(tmp_path, monkeypatch, f"exec {shutil.which('sleep')} 60")
    with pytest.raises(UserError, match="no answer"):
        java.run_java([], seconds=0.2)


def test_a_meteor_that_dies_is_an_error(tmp_path, monkeypatch):
    fake_java(tmp_path, monkeypatch, 'echo "a dog \'s ball"')
    with pytest.raises(UserError, match="METEOR"):
        CaptionScorer(ScoringSettings(meteor=True), VOCABULARY)(PLAIN, [PLAIN] * 3)


def test_spice_checks_its_files_and_its_java(tmp_path, monkeypatch):
    fake_java(tmp_path, monkeypatch, 'echo "a dog \'s ball"; echo \'openjdk version "17.0.1"\' >&2')
    monkeypatch.setattr(java, "package_file", lambda _: tmp_path)
    with pytest.raises(UserError, match=r"stanford-corenlp-3\.6\.0-models\.jar"):
        require_java(ScoringSettings(spice=True))
    for name in java._CORENLP:
        (tmp_path / name).touch()
    with pytest.raises(UserError, match="this is Java 17"):
        require_java(ScoringSettings(spice=True))
