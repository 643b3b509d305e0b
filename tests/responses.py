"""A tiny chat model, and a tiny project on it: `p` has pairs, and `l` has labels."""

import csv
import itertools
import json

import pytest

from rankgan.core.runtime import CPU
from rankgan.data.corpus import Corpus
from tests.helpers import COLOURS, cli, save_yaml, tiny_params, write_hub_model

TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>\\n' }}"
    "{% endfor %}{{ '<|im_start|>assistant\\n' if add_generation_prompt }}"
)
ANIMALS = ["cat", "dog", "fox"]
DEEDS = ["sleeps", "runs fast", "eats a lot"]
LABELS = ["cat", "dog", "fox"]


def write_chat_model(folder, template=TEMPLATE, architecture="LlamaForCausalLM"):
    """As in many real ones, a reply ends with another token than the tokenizer's own end."""
    import transformers

    write_hub_model(folder, architecture)  # its matrices have three rows to spare
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<|im_start|>", "<|im_end|>"], special_tokens=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    return folder


def pairs():
    """36 prompts of several lengths, each with two responses."""
    return [
        (f"{colour} {animal} {deed}", f"{article} {colour} {animal} {deed}")
        for colour, animal, deed in itertools.product(COLOURS, ANIMALS, DEEDS)
        for article in ("the", "a")
    ]


def labelled():
    """24 texts for each of three labels."""
    return [(prompt.split()[1], text) for prompt, text in pairs()]


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_responses_project(folder):
    """Up to the `vocabulary` stage. `l` trains on 8 texts a label, and leaves 8 unused."""
    params = tiny_params()
    common = {key: params["experiments"]["t"][key] for key in ("pretrain", "adversarial")}
    common["pretrain"] |= {"generator": {"network": "./chat", "adapter_rank": 2}, "epochs": 1}
    common["adversarial"] |= {"rollouts": 0}
    common |= {"kind": "responses", "vocabulary": {"tokenizer": "subwords", "max_length": 16}}
    sizes = {"text": "data.csv", "validation": 4, "test": 4}
    params["experiments"] = {
        "p": common | {"data": sizes | {"prompt_column": "facts"}},
        "l": common | {"data": sizes | {"label_column": "animal", "max_train": 8}},
    }
    params["run"] = {"responses": {"experiments": ["p", "l"], "methods": [], "seeds": [0]}}
    write_csv(folder / "data/raw/p/data.csv", ["facts", "sentence"], pairs())
    write_csv(folder / "data/raw/l/data.csv", ["animal", "sentence"], labelled())
    save_yaml(folder / "params.yaml", json.loads(json.dumps(params)))  # with no YAML anchors
    for name in "pl":
        write_chat_model(folder / "data/raw" / name / "chat")
        cli(folder, "vocabulary", name)
    return folder


@pytest.fixture(scope="session")
def responses_project(tmp_path_factory):
    """Copy it before you change it."""
    return write_responses_project(tmp_path_factory.mktemp("responses"))


def responses_corpus(project, name="p"):
    return Corpus(project / "data/prepared" / name, None, CPU)
