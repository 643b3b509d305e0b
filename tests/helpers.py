"""Tiny models, data and projects."""

import contextlib
import copy
import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from ruamel.yaml import YAML
from typer.testing import CliRunner

from rankgan.core.config.overrides import merge
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU, Runtime, RuntimeSettings, initialising
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch, Space
from rankgan.data.subwords import Subwords
from rankgan.data.vocabulary import VocabularySettings
from rankgan.demos.scenes import write_scenes
from rankgan.models.generators.building import blank_generator
from rankgan.models.generators.policy import GeneratorSettings
from stages.__main__ import app

ROOT = Path(__file__).resolve().parents[1]
RUNTIME = Runtime(CPU)
CNN = {"embedding": 8, "filters": [[1, 8], [2, 8]], "dropout": 0.1}
JOINT = {"embedding": 8, "hidden": 12}
TEXT_METHODS = [
    "pg_bleu",
    "seqgan",
    "rankgan",
    "rankgan_authors",
    "rankgan_ngrams",
    "constant_reward",
    "shuffled_reward",
    "maligan",
    "cot",
    "relgan",
    "rankgan_self",
]
CAPTION_METHODS = [
    "ggan",
    "ggan_no_reg",
    "cal",
    "scst",
    "cal_cider",
    "constant_reward",
    "shuffled_reward",
    "rankgan_self",
    "rankgan_self_shuffled",
]
HUB_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
HUB_SIZES |= {"intermediate_size": 24, "num_key_value_heads": 1, "initializer_range": 0.2}
COLOURS = ["red", "green", "blue", "pink"]


def runtime(**settings):
    return Runtime(CPU, RuntimeSettings(**settings))


def tiny_generator(space, feature_size=0, seed=0, std=0.8, network="lstm", cells=0):
    """Any network but our own is a type of hub model."""
    sizes = {"embedding": 6, "hidden": 7 if network == "lstm" else 8, "heads": 2, "noise": 3}
    settings = GeneratorSettings(network=network, init_std=std, **sizes)
    config = HUB_SIZES | {"model_type": network, "vocab_size": space.size}
    config |= {"bos_token_id": 0, "eos_token_id": 0}
    with initialising(Key(seed)):
        return blank_generator(settings, space, feature_size, cells, {"config": config, "first": 0})


def write_hub_model(folder, architecture):
    """A tiny random model in the hub's layout, whose end token is its tokenizer's last."""
    import transformers
    from tokenizers import Tokenizer

    definition = Subwords.train(sentences(50), VocabularySettings(size=290)).definition
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(definition)
    )
    tokenizer.add_special_tokens({"eos_token": "</s>", "bos_token": "<s>"})
    ids = {"bos_token_id": tokenizer.bos_token_id, "eos_token_id": tokenizer.eos_token_id}
    network = getattr(transformers, architecture)
    config = network.config_class(vocab_size=len(tokenizer) + 3, **ids, **HUB_SIZES)
    with initialising(Key(0)):
        network(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def printed(text):
    """A random model spells control characters and halves of others, which we never print."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f\ufffd]", "", " ".join(text.split())).split())


def random_batch(count, space, feature_size=0, seed=0):
    rng = np.random.default_rng(seed)
    tokens = space.clean(torch.from_numpy(rng.integers(0, space.size, (count, space.max_length))))
    features = torch.from_numpy(rng.normal(size=(count, feature_size))).float()
    return Batch(tokens, Condition(features if feature_size else None))


def all_sentences(space: Space):
    rows = torch.tensor(list(itertools.product(range(space.size), repeat=space.max_length)))
    return space.clean(rows).unique(dim=0)


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    words = [["the", "a"], COLOURS, ["cat", "dog", "fox"], ["sleeps", "runs fast", "eats a lot"]]
    return [" ".join(rng.choice(options) for options in words) for _ in range(count)]


def save_yaml(path, values):
    YAML(typ="safe").dump(values, path)


def load_yaml(path):
    return YAML(typ="safe").load(path)


def edit_params(folder, changes):
    save_yaml(folder / "params.yaml", merge(load_yaml(folder / "params.yaml"), changes))


def tiny_params():
    """The repository's own defaults, with three experiments that train in a moment."""
    common = {
        "pretrain": {
            "generator": {"embedding": 12, "hidden": 16, "noise": 4},
            "epochs": 3,
            "batch_size": 16,
        },
        "adversarial": {
            "rounds": 3,
            "batch_size": 8,
            "rollouts": 2,
            "adversary_batch_size": 8,
            "adversary_pretrain_steps": 3,
            "adversary_steps": 1,
            "monitor_every": 2,
            "monitor_samples": 16,
        },
        "evaluate": {"text": {"samples": 50, "temperatures": [0.7, 1.0], "sweep_samples": 30}},
    }
    common["pretrain"]["monitor_samples"] = 16
    methods = {name: {} for name in TEXT_METHODS + CAPTION_METHODS}
    methods |= {name: {"network": CNN} for name in ("seqgan", "rankgan", "maligan")}
    methods |= {name: {"network": JOINT} for name in ("ggan", "ggan_no_reg", "cal", "cal_cider")}
    methods["rankgan_authors"] = {"network": CNN, "references": 3}
    methods["leakgan"] = {"dropout": 0.1}  # it needs its own generator, so it is in neither list
    methods["cot"] = {"hidden": 12, "dropout": 0.1}
    methods["relgan"] = {"representations": 4, "filters": 6, "dropout": 0.1}
    methods["rankgan_ngrams"] = {"references": 1, "comparisons": 1}
    methods["shuffled_reward"] = {"text": {"network": CNN}, "captions": {"network": JOINT}}
    common["methods"] = methods
    sizes = {"words": 30, "hidden": 8, "length": 5, "train": 100, "validation": 20, "test": 20}
    experiments = {
        "o": {"kind": "oracle", "oracle": sizes},
        "t": {"kind": "text", "data": {"text": "my text é.txt"}, "vocabulary": {"max_length": 7}},
        "c": {
            "kind": "captions",
            "data": {"captions": ["captions.csv"], "precomputed": "features.h5", "test": 12},
            "vocabulary": {"max_length": 7},
            "features": {"backbone": "other"},
            "encoder": {"network": JOINT, "steps": 30, "batch_size": 16, "lr": 0.01},
        },
    }
    params = load_yaml(ROOT / "params.yaml")
    params["experiments"] = {name: copy.deepcopy(common) | own for name, own in experiments.items()}
    params["runtime"] |= {"device": "cpu", "threads": 1}
    for kind, name, listed in (
        ("oracle", "o", ["rankgan"]),
        ("text", "t", TEXT_METHODS),
        ("captions", "c", CAPTION_METHODS),
    ):
        params["run"][kind] = {
            "experiments": [name],
            "methods": listed,
            "variants": [],
            "seeds": [0],
        }
    return json.loads(json.dumps(params))  # shared blocks would be written as YAML anchors


def write_tiny_project(folder):
    raw = folder / "data/raw"
    for name in "tc":
        (raw / name).mkdir(parents=True)
    save_yaml(folder / "params.yaml", tiny_params())
    (raw / "t/my text é.txt").write_text("\n".join(sentences(120)))
    # The features say which colour the captions name.
    rng, names = np.random.default_rng(0), [f"{n}.jpg" for n in range(60)]
    rows = [
        f"{name},{article} {COLOURS[n % 4]} {rng.choice(['cat', 'dog'])} "
        + rng.choice(["sits", "runs off"])
        for n, name in enumerate(names)
        for article in ("a", "the", "one")
    ]
    (raw / "c/captions.csv").write_text("\n".join(["image,caption", *rows]))
    with h5py.File(raw / "c/features.h5", "w") as file:
        file["names"] = names
        file["features"] = np.eye(4).repeat(2, 1)[np.arange(60) % 4] + 0.1 * rng.random((60, 8))


def cli(folder, *arguments, ok=True):
    """Run a command in this process. A traceback fails the test, whatever `ok` is.

    With `ok=None`, it may succeed or be refused.
    """
    with contextlib.chdir(folder):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert ok in (None, result.exit_code == 0), result.output
    return result


def refused(folder, *arguments):
    return cli(folder, *arguments, ok=False).stderr


def environment(**more):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    identity = {
        f"GIT_{who}_{key}": v
        for who in ("AUTHOR", "COMMITTER")
        for key, v in (("NAME", "Test"), ("EMAIL", "test@example.com"))
    }
    packages = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    ours = {"PATH": path, "DVC_NO_ANALYTICS": "1", "PYTHONPATH": packages}
    return os.environ | ours | identity | more


def finish(folder, *command, **variables):
    """Run a program, which must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment(**variables),
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def shell(folder, *command, **variables):
    return finish(folder, *command, **variables).stdout


def dvc(folder, *arguments):
    packages = os.environ.get("PYTHONPATH", "")  # without this checkout
    return shell(folder, sys.executable, "-m", "dvc", *arguments, PYTHONPATH=packages)


def commit(folder):
    shell(folder, "git", "add", "--all")
    shell(folder, "git", "commit", "--quiet", "--message", "run")


def ran(output):
    """The stages that DVC or `rankgan run` ran, but for the checks of params.yaml."""
    names = re.findall(r"Running stage '(?:.*:)?(.*)'", output)
    names += re.findall(r"(?m)^(\S+): started", output)
    return {name for name in names if not name.endswith("pipeline")}


def contents(folder):
    """Without TensorBoard's events, which hold times, and Python's bytecode."""
    files = (p for p in sorted(folder.rglob("*")) if p.is_file() and p.suffix != ".pyc")
    files = (p for p in files if ".tfevents." not in p.name)
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def needs(condition, reason):
    """Skip where a tool is missing, except in CI, which installs them all."""
    return pytest.mark.skipif(not condition and not os.environ.get("CI"), reason=reason)


def use_generator(folder, name, network):
    """Pretrain the tiny project's experiment with another network, and add a KL term."""
    if network == "./hub":
        write_hub_model(folder / "data/raw" / name / network, "GPT2LMHeadModel")
    changes = {"pretrain": {"generator": {"network": network}, "epochs": 1}}
    edit_params(folder, {"experiments": {name: changes | {"adversarial": {"kl_weight": 0.1}}}})
    for stage in ("vocabulary", "pretrain"):
        cli(folder, stage, name)


def use_pictures(folder, count=12):
    """Turn the tiny project's `c` into drawn pictures through ResNet-18. Returns their folder."""
    write_scenes(folder / "data/raw/c", count, 0)
    (folder / "data/features/c.h5").unlink(missing_ok=True)
    changes = {"data": {"precomputed": None, "images": "images", "test": 2}}
    changes |= {"features": {"backbone": "resnet18", "batch_size": 1}, "report": {"pictures": True}}
    edit_params(folder, {"experiments": {"c": changes}})
    return folder / "data/raw/c/images"
