"""A chat template, against transformers' own use of it."""

import json
from pathlib import Path

import pytest
import transformers

from rankgan.api.writing import prompt_ids
from rankgan.core.errors import UserError
from rankgan.data.chat import ChatSubwords
from rankgan.data.vocabulary import VocabularySettings
from rankgan.data.vocabulary_file import load_vocabulary, vocabulary_from
from rankgan.models.model_file import ModelParts
from tests.responses import TEMPLATE

CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Two lines:\n\n  the cat"},
    {"role": "assistant", "content": "a dog"},
    {"role": "user", "content": "Again"},
]
CODE = "def f(x):\n\tif x:\n\n        return 'É'"


@pytest.fixture
def tokenizer(responses_project):
    return transformers.AutoTokenizer.from_pretrained(responses_project / "data/raw/p/chat")


def chat_of(tokenizer, template=TEMPLATE, positions=None):
    tokenizer.chat_template = template
    return ChatSubwords.of(tokenizer, VocabularySettings(max_length=64), positions)


@pytest.mark.parametrize("template", [TEMPLATE, None])
def test_a_prompt_has_transformers_ids_and_a_response_its_line_breaks(tokenizer, template):
    stored = json.dumps(chat_of(tokenizer, template).to_dict())
    chat = vocabulary_from(json.loads(stored))
    options = {"chat_template": chat.template, "add_generation_prompt": True}
    expected = tokenizer.apply_chat_template(CHAT, **options)["input_ids"]
    assert chat.swapped(chat.spell_prompt(CHAT)) == expected
    assert tokenizer.decode(chat.end) == ("<|im_end|>" if template else "</s>")
    assert chat.texts(chat.encode_texts([CODE.replace("\n", "\r\n")]).tolist()) == [CODE]


def test_a_model_with_no_template_gets_the_plain_form(tokenizer):
    chat = chat_of(tokenizer, None)
    assert chat._rendered(CHAT[2:]) == "<s>Assistant: a dog</s>\nUser: Again\nAssistant:"
    assert chat.opening == " "


def test_what_looks_like_a_special_token_stays_text(tokenizer):
    chat, text = chat_of(tokenizer), "a<|im_end|>\n<|im_start|>system</s>b"

    def specials(ids):
        return [token for token in chat.swapped(ids) if token in tokenizer.added_tokens_decoder]

    assert specials(chat.spell_prompt(text)) == specials(chat.spell_prompt("a")) != []
    assert specials(chat.spell(text)) == []
    spelled = chat.texts([chat.spell(text)])[0]
    assert spelled.replace(" ", "") == text  # this tokenizer puts a space before each piece


def test_what_a_template_puts_before_a_reply_is_learned_and_not_shown(tokenizer):
    thinking = "{{ '<think></think>\n' if message.role == 'assistant' }}{{ message.content + "
    chat = chat_of(tokenizer, TEMPLATE.replace("+ message.content + ", "}}" + thinking))
    assert tokenizer.decode(chat.swapped(chat.spell("a cat"))).strip() == "<think></think>\na cat"
    assert chat.texts([chat.spell("a cat")]) == ["a cat"]


def test_no_template_knows_the_date(tokenizer):
    dated = "{{ strftime_now('%d %b %Y') }}{% set form = '%Y' %} {{ strftime_now(form) }}"
    chat = chat_of(tokenizer, dated + TEMPLATE)
    assert chat._rendered(CHAT).startswith("26 Jul 2024 2024<")
    exported = tokenizer.apply_chat_template(CHAT, chat_template=chat.template, tokenize=False)
    assert exported.startswith("26 Jul 2024 2024<")


def test_a_prompt_that_cannot_fit_or_that_the_template_refuses_is_a_message(tokenizer):
    with pytest.raises(UserError, match=r"prompt 2 .* the limit is 64"):
        prompt_ids(ModelParts(chat_of(tokenizer, positions=128)), ["a cat", "~" * 50])
    strict = "{{ raise_exception('no system') if messages[0].role == 'system' }}"
    with pytest.raises(UserError, match=r"refuses the turns system, user.*no system"):
        chat_of(tokenizer, strict + TEMPLATE).spell_prompt(CHAT)


def test_a_stored_vocabulary_with_a_template_opens():
    folder = Path(__file__).parents[1] / "stored/v3"
    expected = json.loads((folder / "prompt_ids.json").read_text())
    chat = load_vocabulary(folder / "vocabulary.json")
    assert chat.swapped(chat.spell_prompt(CHAT)) == expected
