"""What `rankgan publish` keeps, withholds and refuses. DVC's part is tested with the pipeline."""

import io
import json
import re
import shutil

import pytest
from PIL import Image

from rankgan.project import publishing
from rankgan.reporting.examples import picture_file
from tests.helpers import COLOURS, ROOT, cli, contents, edit_params, shell

METHODS = {"t": "seqgan", "c": "cal"}
# Every sentence and caption of the tiny project names a colour and an animal.
HER_WORDS = re.compile(rf"\b({'|'.join(COLOURS)}|cat|dog|fox)\b|\d\.jpg|image/jpeg".encode())
SECRET = b"taken at 12 Home Street"


@pytest.fixture(autouse=True)
def current(monkeypatch):
    monkeypatch.setattr(publishing, "_require_current", lambda *_: True)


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
    return [name for name, content in files.items() if HER_WORDS.search(content)]


@pytest.mark.parametrize("name", METHODS)
def test_she_sees_her_data_and_git_gets_none_of_it(project, name):
    page = (project / f"reports/{name}/report.html").read_bytes()
    assert HER_WORDS.search(page) and (b"image/jpeg" in page) == (name == "c")
    assert "report.share_examples" in cli(project, "publish", name).stderr
    choose(project, name, 1)
    cli(project, "publish", name, "--add")
    shell(project, "git", "init", "--quiet")
    shell(project, "git", "add", "reports")
    staged = shell(project, "git", "ls-files").splitlines()
    assert f"reports/published/{name}/scores/mle/1/scores.json" in staged
    assert not [file for file in staged if file.endswith(".jpg")]
    assert not revealing({file: (project / file).read_bytes() for file in staged})


def test_she_can_share_examples_and_their_thumbnails_have_no_metadata(project):
    edit_params(project, {"report": {"share_examples": True}})
    cli(project, "publish", "c")
    files = contents(project / "reports/published/c")
    assert {"README.md", "examples.json", "scores/cal/0/scores.json"} <= {*revealing(files)}
    numbers = json.loads(files["examples.json"])["pictures"]
    assert numbers
    for thumbnail in (files[picture_file(n)] for n in numbers):
        assert SECRET not in thumbnail
        assert [marker for marker, _ in Image.open(io.BytesIO(thumbnail)).applist] == ["APP0"]


def test_a_version_3_publication_is_rebuilt_with_its_scores(tmp_path):
    folder = tmp_path / "reports/published/c"
    shutil.unpack_archive(ROOT / "tests/stored/v3/publication.zip", folder)
    before = json.loads((folder / "metrics.json").read_text())
    (folder / "metrics.json").unlink()
    cli(tmp_path, "publish", "c", "--rebuild")
    after = json.loads((folder / "metrics.json").read_text())
    assert all(scores.items() <= after[method].items() for method, scores in before.items())
    assert "pictures are left out" in (folder / "report.html").read_text(encoding="utf-8")
