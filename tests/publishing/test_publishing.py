"""What `rankgan publish` keeps, withholds and refuses. DVC's part is tested with the pipeline."""

import errno
import gzip
import io
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from rankgan.cli.publish import publish
from rankgan.core.errors import UserError
from rankgan.publishing import publish as publishing
from rankgan.publishing.publication import open_publication, read_publication
from tests.helpers import COLOURS, ROOT, cli, contents, edit_params, refused, shell

METHODS = {"t": "seqgan", "c": "cal"}
# Every sentence and caption of the tiny project names a colour and an animal.
HER_WORDS = re.compile(rf"\b({'|'.join(COLOURS)}|cat|dog|fox)\b|\d\.jpg|image/jpeg".encode())
TRACKED = (".gitignore", "README.md", "metrics.json", "record.json", "results.json.gz")
KEY_FIGURES = {"t": "quality_diversity.svg", "c": "accuracy_recall.svg"}
SECRET = b"taken at 12 Home Street"


@pytest.fixture(autouse=True, scope="module")
def current():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "_require_current", lambda *_: True)
        yield


@pytest.fixture(scope="module")
def two_seeds(pretrained, tmp_path_factory):
    """Its captioner has photographs with metadata, and the params of an earlier `init`."""
    project = shutil.copytree(pretrained, tmp_path_factory.mktemp("two_seeds") / "p")
    lists = {"text": {"methods": ["seqgan"]}, "captions": {"methods": ["cal"]}}
    edit_params(project, {"run": lists, "report": {"pictures": True}})
    for name, method in METHODS.items():
        cli(project, "pretrain", name, "--seed=1")
        for seed in ("--seed=0", "--seed=1"):
            cli(project, "adversarial", name, method, seed)
            rows = ("human", "mle", method) + ("mle_best",) * (name == "t")
            cli(project, "evaluate", name, *rows, seed)
    cli(project, "compare", "c", "--seed=0", "--seed=1")
    listing = json.loads((file := project / "data/prepared/c/images.json").read_text())
    listing["source"] |= {"precomputed": None, "images": "."}
    file.write_text(json.dumps(listing))
    exif = Image.Exif()
    exif[0x010E] = SECRET.decode()
    for name in listing["names"]["test"]:
        metadata = {"comment": SECRET, "exif": exif, "xmp": SECRET, "icc_profile": SECRET}
        Image.new("RGB", (300, 20), "teal").save(project / "data/raw/c" / name, **metadata)
    for name in METHODS:
        cli(project, "report", name)
    return project


@pytest.fixture
def project(two_seeds, tmp_path):
    return shutil.copytree(two_seeds, tmp_path / "p")


def choose(project, name, *seeds, methods=None):
    """As a report of just these runs would, in a fraction of its time."""
    about = json.loads((file := project / f"reports/{name}/about.json").read_text())
    signatures = dict.fromkeys([METHODS[name]] if methods is None else methods)
    file.write_text(json.dumps(about | {"seeds": seeds, "signatures": signatures}))


def revealing(files):
    plain = {name: gzip.decompress(c) if name.endswith(".gz") else c for name, c in files.items()}
    return [name for name, content in plain.items() if HER_WORDS.search(content)]


@pytest.mark.parametrize("name", METHODS)
def test_she_sees_her_data_and_git_gets_none_of_it(project, name):
    page = (project / f"reports/{name}/report.html").read_bytes()
    assert HER_WORDS.search(page) and b"image/jpeg" not in page
    linked = re.findall(r'<img src="(?!data:)(.*?)"', page.decode())
    assert bool(linked) == (name == "c")
    for thumbnail in ((project / "reports" / name / link).resolve() for link in linked):
        assert thumbnail.parent == project / "runs/c/thumbnails"
        assert SECRET not in thumbnail.read_bytes()
    assert "report.share_examples" in cli(project, "publish", name).stderr
    choose(project, name, 1)
    cli(project, "publish", name, "--add")
    cli(project, "study", "export", name, "human", "--output", "study")
    shell(project, "git", "init", "--quiet")
    shell(project, "git", "add", "reports", "study")
    staged = shell(project, "git", "ls-files").splitlines()
    folder, figure = f"reports/published/{name}/", KEY_FIGURES[name]
    assert {file.removeprefix(folder) for file in staged if folder in file} == {*TRACKED, figure}
    assert open_publication(project / folder).seeds == (0, 1)
    assert not revealing(contents(project / folder))
    assert not [file for file in staged if file.endswith(".jpg")]
    assert not revealing({file: (project / file).read_bytes() for file in staged})


def test_she_can_share_examples_and_their_thumbnails_have_no_metadata(project):
    edit_params(project, {"report": {"share_examples": True}})
    cli(project, "publish", "c")
    files = contents(project / "reports/published/c")
    assert {"README.md", "results.json.gz"} <= {*revealing(files)}
    thumbnails = read_publication(project / "reports/published/c").examples.thumbnails
    assert thumbnails
    for thumbnail in thumbnails.values():
        assert SECRET not in thumbnail
        assert [marker for marker, _ in Image.open(io.BytesIO(thumbnail)).applist] == ["APP0"]


def unpacked(root, version):
    shutil.unpack_archive(
        ROOT / f"tests/stored/v{version}/publication.zip", folder := root / "reports/published/c"
    )
    return folder


@pytest.mark.parametrize(("version", "said"), [(3, "pictures are left out"), (4, "image/jpeg")])
def test_a_stored_publication_is_rebuilt_with_its_scores_and_loses_no_file(tmp_path, version, said):
    folder = unpacked(tmp_path, version)
    before = json.loads((folder / "metrics.json").read_text())
    (folder / "metrics.json").unlink()
    stored = {name: c for name, c in contents(folder).items() if name != "record.json"}
    cli(tmp_path, "publish", "c", "--rebuild")
    after = json.loads((folder / "metrics.json").read_text())
    assert all(scores.items() <= after[method].items() for method, scores in before.items())
    assert said in (folder / "report.html").read_text(encoding="utf-8")
    assert stored.items() <= contents(folder).items()
    assert open_publication(folder).summary() == after


@pytest.mark.parametrize("damage", [lambda c: c[:-99], lambda c: c[9:], lambda c: c[:99] + c[199:]])
def test_a_damaged_publication_gets_one_message(tmp_path, damage):
    file = unpacked(tmp_path, 4) / "results.json.gz"
    file.write_bytes(damage(file.read_bytes()))
    assert "results.json.gz: the file is damaged" in refusal(tmp_path, "c", "--rebuild")


def test_a_seed_joins_a_publication_of_version_3(adding):
    folder = adding / "reports/published/t"
    record = record_of(adding) | {"version": 3}
    del record["verdict"]
    shutil.rmtree(folder)
    shutil.copytree(adding / "runs/t/scores", folder / "scores", ignore=shutil.ignore_patterns("1"))
    (folder / "record.json").write_text(json.dumps(record))
    (folder / "examples.json").write_text('{"texts": {}, "names": {}, "pictures": []}')
    cli(adding, "publish", "t", "--add")
    joined = read_publication(folder)
    assert joined.record["version"] == 4
    assert joined.scores["seqgan"] == {
        seed: json.loads((adding / f"runs/t/scores/seqgan/{seed}/scores.json").read_text())
        for seed in "01"
    }


def record_of(project, name="t"):
    return json.loads((project / f"reports/published/{name}/record.json").read_text())


def refusal(project, name, *flags):
    kept = contents(project / "reports/published")
    said = refused(project, "publish", name, *flags)
    assert contents(project / "reports/published") == kept
    return said


def test_published_runs_are_dropped_only_by_force(adding):
    choose(project := adding, "t", 0, 1)
    cli(project, "publish", "t")
    choose(project, "t", 1)
    assert "has seed 0, which" in refusal(project, "t")
    choose(project, "t", 0, 1, methods=[])
    assert "has seqgan, which" in refusal(project, "t")
    assert "one of the two" in refusal(project, "t", "--add", "--force")
    cli(project, "publish", "t", "--force")
    assert "seqgan" not in record_of(project)["methods"]


@pytest.fixture(scope="module")
def one_published(two_seeds, tmp_path_factory):
    project = shutil.copytree(two_seeds, tmp_path_factory.mktemp("one_published") / "p")
    choose(project, "t", 0)
    cli(project, "publish", "t")
    choose(project, "t", 1)
    return project


@pytest.fixture
def adding(one_published, tmp_path):
    """Seed 0 is published, and the last report is of seed 1."""
    return shutil.copytree(one_published, tmp_path / "p")


def test_a_key_that_only_one_side_has_is_compared(adding):
    def publish_as(stage, section, without="", **more):
        record = json.loads(original)
        record["settings"][stage][section].pop(without, None)
        record["settings"][stage][section] |= more
        file.write_text(json.dumps(record))

    original = (file := adding / "reports/published/t/record.json").read_text()
    publish_as("pretrain", "pretrain", without="epochs")  # the project's is not the default
    assert "another pretrain.epochs" in refusal(adding, "t", "--add")
    publish_as("evaluate", "evaluate.text", candidates={"seqgan": 4})
    assert "another evaluate.text.candidates.seqgan" in refusal(adding, "t", "--add")
    publish_as("adversarial seqgan", "methods.seqgan", of_a_later_release=1)
    assert "another methods.seqgan" in refusal(adding, "t", "--add")
    publish_as("pretrain", "pretrain", without="clip")
    cli(adding, "publish", "t", "--add")
    assert record_of(adding)["seeds"] == [0, 1]


def test_every_seeds_own_settings_are_checked(project):
    scores = json.loads((file := project / "runs/t/scores/seqgan/0/scores.json").read_text())
    del scores["settings"]["adversarial"]["rounds"]
    file.write_text(json.dumps(scores))
    choose(project, "t", 0, 1)
    assert "adversarial.rounds changed since" in refusal(project, "t")


def test_a_full_disk_gets_one_message(adding, monkeypatch):
    def full(source, copy, **_):
        raise OSError(errno.ENOSPC, "No space left on device", str(source), None, str(copy))

    monkeypatch.setattr(shutil, "copyfile", full)
    said = refusal(adding, "t", "--add").splitlines()[-1]
    assert said == "error: cannot write reports/published/t: No space left on device"


def test_a_publication_that_a_kill_left_aside_keeps_its_seeds(adding):
    folder = adding / "reports/published/t"
    folder.rename(folder.with_name(".t.old.partial"))
    cli(adding, "publish", "t", "--add")
    assert record_of(adding)["seeds"] == [0, 1]


def test_two_at_once_take_turns(adding, monkeypatch):
    monkeypatch.chdir(adding)
    with ThreadPoolExecutor(2) as pool:
        both = [pool.submit(publish, "t", add=True) for _ in range(2)]
    (error,) = filter(None, (each.exception() for each in both))
    assert isinstance(error, UserError) and "has seed 1 already" in str(error)
    assert record_of(adding)["seeds"] == [0, 1]
