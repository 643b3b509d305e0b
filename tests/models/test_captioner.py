"""A pretrained captioner: alone, tuned in a project, and exported."""

import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import rankgan
from rankgan.api.images import Encoded
from rankgan.core import hub
from rankgan.core.devices import as_accelerator
from rankgan.core.randomness import Key
from rankgan.core.runtime import CPU
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch
from rankgan.demos.scenes import write_scenes
from rankgan.models.decoding.beam import beam_search
from rankgan.models.decoding.rollouts import rollout_scores
from rankgan.models.decoding.writing import for_a_reader
from rankgan.models.generators.hub.captioner import request
from rankgan.models.model_file import load_model
from rankgan.preparation.readers.columns import Wanted
from rankgan.project.choices import are_tags
from rankgan.project.user_images import take_captions
from tests.helpers import cli, edit_params, load_yaml, refused, write_hub_model
from tests.projects import run
from tests.tiny_captioner import log_probability, write_captioner

CAPTIONS = ["a red cat", "The naïve fox eats a lot.", "x"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captioner")
    write_captioner(folder / "tiny")
    write_hub_model(folder / "bert", "BertModel")
    write_scenes(folder, 12, 0)
    return folder


def opened(name, pictures):
    model = rankgan.load(name, device="cpu")
    features = torch.stack([*Encoded(model._backbone(None)).of(pictures).values()])
    tokens = torch.from_numpy(model._parts.vocabulary.encode_texts(CAPTIONS)).long()
    return model._parts.generator, Condition(features), tokens


@torch.no_grad()
def test_captions_that_share_a_prefix_get_the_models_own_probabilities(folder):
    pictures, owners = sorted((folder / "images").iterdir())[:2], [1, 0, 1]
    generator, images, tokens = opened(folder / "tiny", pictures)
    expected = [
        log_probability(folder / "tiny", pictures[owner], text)
        for owner, text in zip(owners, CAPTIONS, strict=True)
    ]
    assert generator(tokens, images[owners]).sum(1).tolist() == pytest.approx(expected, rel=1e-4)
    assert not torch.allclose(generator(tokens, images[[0, 1, 0]]).sum(1), torch.tensor(expected))


def test_an_instruction_is_read_as_transformers_reads_it_and_stored_with_the_model(
    folder, tmp_path
):
    picture, asked = min((folder / "images").iterdir()), "List {the} cat's tags."
    plain, image, tokens = opened(folder / "tiny", [picture])
    vocabulary = rankgan.load(folder / "tiny", device="cpu")._parts.vocabulary
    found = plain.asked(asked, vocabulary, str(folder / "tiny"))(tokens[:1], image).sum().item()
    assert found == pytest.approx(
        log_probability(folder / "tiny", picture, CAPTIONS[0], asked), rel=1e-5
    )
    assert found != pytest.approx(plain(tokens[:1], image).sum().item(), rel=1e-4)
    pairs = [(path, "red, cat") for path in (folder / "images").iterdir()]
    settings = {"pretrain": {"epochs": 1}}
    rankgan.train(
        pairs, generator=folder / "tiny", instruction=asked, max_length=9, settings=settings
    ).save(tmp_path / "m")
    model = rankgan.load(tmp_path / "m", device="cpu")
    own, same, other = (
        model.caption(picture, instruction=text, weights=folder / "tiny").confidences
        for text in (None, asked, "Other.")
    )
    assert own == same != other and model._parts.vocabulary.settings.max_length == 9
    model.export(tmp_path / "export", weights=folder / "tiny")
    assert asked in (tmp_path / "export/README.md").read_text()
    for wrong in (" ", "<image> twice", "x" * 5000):
        with pytest.raises(rankgan.UserError, match="the instruction"):
            model.caption(picture, instruction=wrong, weights=folder / "tiny")
    with pytest.raises(rankgan.UserError, match="for a pretrained captioner"):
        rankgan.train(pairs, generator="lstm", instruction=asked)


def test_tags_get_the_pretrained_captioner_and_are_printed_as_they_were_written(folder):
    tags = ["beach, two dogs, sunset", "#cat #sofa", "tree; sky", "car"]
    assert are_tags(tags) and not are_tags(["Two dogs run along the beach, and one barks at us"])
    vocabulary = rankgan.load(folder / "tiny", device="cpu")._parts.vocabulary
    assert for_a_reader([*tags, "a dog runs ."], "", vocabulary) == [*tags, "A dog runs."]


@pytest.mark.parametrize("accelerator", [False, True])
@torch.no_grad()
def test_stepping_and_rollouts_agree_with_reading_at_once(folder, accelerator):
    generator, images, tokens = opened(folder / "tiny", sorted((folder / "images").iterdir())[:2])
    images, tokens = images[[1, 0, 1]], tokens[:, :6]
    expected = generator(tokens, images)[:, 0]

    def scores(rows):
        fake = Batch(tokens[rows], images[rows])
        return rollout_scores(generator, fake, lambda c, _: c.sum(2).float(), 2, Key(0), 99)

    with as_accelerator() if accelerator else torch.no_grad():
        logits = generator.output(generator.hidden(generator.begin(3, images)))
        assert torch.equal(scores([0, 1, 2])[0], scores([0])[0])
    torch.testing.assert_close(logits.log_softmax(1).gather(1, tokens[:, :1])[:, 0], expected)


def test_in_bfloat16_the_tower_and_the_captioner_give_nearly_the_same_numbers(folder, monkeypatch):
    pictures = sorted((folder / "images").iterdir())[:3]
    monkeypatch.setattr(hub, "locate", lambda *_, **__: folder / "tiny")  # as if from the hub
    full, images, tokens = opened("nobody/tiny", pictures)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    half, rounded, _ = opened("nobody/tiny", pictures)
    assert (
        half.in_bfloat16
        and 0 < (rounded.features - images.features).norm() < 0.05 * images.features.norm()
    )
    log_p = half(tokens, rounded)
    assert (log_p - full(tokens, images)).abs().max() < 0.1
    log_p.sum().backward()
    assert all(weight.grad.isfinite().all() for weight in half.parameters())
    assert len(rankgan.caption("nobody/tiny", pictures, distinct=True, device="cpu")) == 3


@pytest.mark.parametrize("hardware", [False, True])
def test_weights_in_bfloat16_give_the_numbers_of_their_float32_copy(
    folder, tmp_path, monkeypatch, hardware
):
    pictures, found = sorted((folder / "images").iterdir())[:3], []
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: hardware)
    monkeypatch.setattr(hub, "locate", lambda *_, **__: tmp_path / kind)
    for kind in ("bfloat16", "float32"):
        file = shutil.copytree(folder / "tiny", tmp_path / kind) / "model.safetensors"
        rounded = {n: w.bfloat16().to(getattr(torch, kind)) for n, w in load_file(file).items()}
        save_file(rounded, file, {"format": "pt"})
        mapped = hub.pretrained_network(hub.CAPTIONER_CLASS, "nobody/tiny", mapped=True)
        assert mapped.dtype == getattr(torch, kind)
        generator, images, tokens = opened("nobody/tiny", pictures)
        assert generator.in_bfloat16 == hardware
        assert {weight.dtype for weight in generator.parameters()} == {torch.float32}
        tower = rankgan.load("nobody/tiny", device="cpu")._backbone(None).extractor
        numbers = images.features.tolist(), generator(tokens, images).tolist()
        found.append((*numbers, generator.bfloat16_error, tower.weights_sha256))
        assert generator.architecture()["config"]["dtype"] == "float32"
    assert found[0] == found[1]


def test_smolvlm_captions_a_photograph_with_no_training(real_data):
    picture = min((real_data / "coco-mini").rglob("*.jpg"))
    model = rankgan.load(hub.CAPTIONER, device="cpu")
    captions = model.caption(picture, strategy="greedy", prompt="A photo of")
    (text,), (confidence,) = captions[str(picture)], captions.confidences[str(picture)]
    assert text.startswith("A photo of") and len(text.split()) > 4
    count = 1 + len(model._parts.vocabulary.spell(text))
    expected = log_probability(hub.locate(hub.CAPTIONER), picture, text) / count
    assert torch.tensor(confidence).log().item() == pytest.approx(expected, abs=0.01)


@pytest.fixture(scope="module")
def tuned(folder):
    data = ["--images", "images", "--captions", "captions.csv"]
    said = cli(folder, "init", "p", *data, "--generator", "tiny").stderr
    assert said.index("time: ") < said.index("download: ") < said.index("disk: ")
    network = {"network": {"pretrained": str(folder / "bert"), "hidden": 8}}
    loop = {"rounds": 2, "batch_size": 3, "adversary_pretrain_steps": 2, "lr": 0.01}
    changes = {"adversarial": loop, "methods": {"cal_cider": network}, "pretrain": {"lr": 0.02}}
    loop["monitor_samples"] = 4
    changes["vocabulary"] = {"max_length": 8}
    changes["encoder"] = {"steps": 2, "judge": {"text": None}}
    changes["evaluate"] = {"captions": {"decodings": {"apart": {"distinct": True}}}}
    edit_params(folder / "p", changes)
    run(folder / "p", "mine")
    return folder / "p"


@pytest.mark.usefixtures("any_adversary")
def test_the_project_runs_mle_beside_the_untrained_model_and_its_methods_when_asked(
    tuned, folder, tmp_path
):
    stages = load_yaml(tuned / "dvc.yaml")["stages"]
    assert "mine_untrained" in stages and not {"mine_compare", "mine_cal"} & stages.keys()
    verdict = json.loads((tuned / "reports/mine/verdict.json").read_text())
    assert verdict["method"] == "mle" and "CIDEr" in verdict["answers"][1]
    assert "discriminators judge" not in (tuned / "reports/mine/report.html").read_text("utf-8")
    project = shutil.copytree(tuned, tmp_path / "p")
    cli(project, "publish", "mine")
    run(project, "mine", "--method", "cal_cider")
    scores = json.loads((project / "runs/mine/scores/cal_cider/0/scores.json").read_text())
    assert {row["decoding"] for row in scores["decodings"]} == {"greedy", "beam", "apart"}
    models = project / "runs/mine/models"
    assert not any(
        "body" in key for key in load_model(models / "cal_cider/0", CPU).encoder.state_dict()
    )
    plain, untrained, mle = (
        rankgan.caption(model, folder / "images", strategy="greedy", no_repeat=0)
        for model in (folder / "tiny", models / "untrained/0", models / "mle/0")
    )
    assert all(plain[key][0][:5] == untrained[key][0][:5] for key in plain) and untrained != mle
    reranked = rankgan.caption(models / "cal_cider/0", folder / "images", candidates=2)
    assert len(reranked) == 12


def test_plain_transformers_writes_the_same_tokens_from_the_export(tuned, folder, tmp_path):
    model, pictures = tuned / "runs/mine/models/mle/0", sorted((folder / "images").iterdir())[:3]
    cli(tmp_path, "export", model, "out")
    generator, images, _ = opened(model, pictures)
    vocabulary, ours = load_model(model, CPU).vocabulary, beam_search(generator, 3, 1, images)
    captioner = transformers.pipeline("image-text-to-text", str(tmp_path / "out"))
    for picture, tokens in zip(pictures, ours, strict=True):
        content = [{"type": "image", "url": str(picture)}, request()[0]["content"][1]]
        (found,) = captioner(text=[{"role": "user", "content": content}], return_tensors=True)
        words = vocabulary.swapped(tokens[generator.space.actions(tokens)].tolist())
        assert found["generated_token_ids"][-len(words) :].tolist() == words
    assert "never overwrites" in refused(tmp_path, "export", model, "out")


def test_a_new_project_goes_on_from_the_tuned_captioner(tuned, folder, tmp_path):
    data, start = (
        ["--images", "images", "--captions", "captions.csv"],
        tuned / "runs/mine/models/mle/0",
    )
    cli(folder, "init", tmp_path / "p", *data, "--from", start)
    edit_params(
        tmp_path / "p", {"pretrain": {"lr": 1e-9, "epochs": 1}, "vocabulary": {"max_length": 8}}
    )
    for stage in ("vocabulary", "features", "pretrain"):
        cli(tmp_path / "p", stage, "mine")
    old, new = (
        rankgan.caption(model, folder / "images", strategy="greedy", no_repeat=0)
        for model in (start, tmp_path / "p/runs/mine/models/mle/0")
    )
    assert old == new


def test_sidecars_are_what_init_reads_and_replace_nothing_unasked(folder, tmp_path):
    pictures = shutil.copytree(folder / "images", tmp_path / "my photos")
    first, second = sorted(pictures.iterdir())[:2]
    first.with_suffix(".txt").write_text("my own words")
    command = ["caption", folder / "tiny", first, second, "--sidecar", "--prompt", "a red"]
    done = cli(tmp_path, *command, "--strategy", "greedy")
    assert first.with_suffix(".txt").read_text() == "my own words" and "no --force" in done.stderr
    assert second.with_suffix(".txt").read_text() == done.stdout.split("\t")[-1]
    cli(tmp_path, *command, "--strategy", "greedy", "--force")
    with take_captions([pictures], [], Wanted()) as (records, _, _):
        assert [record.caption[:5] for record in records] == ["a red"] * 2
    shutil.copy(first, first.with_suffix(".jpeg"))
    assert "would share one file" in refused(tmp_path, "caption", "absent", pictures, "--sidecar")


def test_each_mistake_is_named_before_any_picture_is_read(tuned, folder, tmp_path, monkeypatch):
    data = ["--images", "images", "--captions", "captions.csv"]
    assert "same family as" in refused(folder, "init", tmp_path / "p", *data, "--generator", "bert")
    assert "same family as" in refused(folder, "caption", "bert", "images")
    both = ["--generator", "tiny", "--backbone", "resnet18"]
    assert "leave out the backbone" in refused(folder, "init", tmp_path / "p", *data, *both)
    project = shutil.copytree(tuned, tmp_path / "copy")
    edit_params(project, {"features": {"backbone": "resnet18"}})
    assert "set features.backbone to" in run(project, "mine", ok=False).stderr
    monkeypatch.setattr(hub, "locate", None)  # a mistyped path is not asked of the hub
    for path in ("images/absent", "old/model.safetensors", "runs/mine/0"):
        assert "no such file" in refused(folder, "caption", path, "images")
