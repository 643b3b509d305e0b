import functools
import hashlib
import json
import random
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from rankgan.core.errors import UserError
from rankgan.core.files import sha256
from rankgan.pipeline.raw_data import Source
from rankgan.project import download
from rankgan.project.download import fetch
from tests.helpers import cli, contents, refused

RAW = Path("raw")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and its address on loopback."""
    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_checked_and_then_left_alone(served):
    folder, url = served
    (folder / "f").write_text("data")
    with pytest.raises(UserError, match="expected SHA-256"):
        fetch({"x": Source(url=f"{url}/f", sha256="0" * 64)}, RAW)
    assert not contents(RAW)
    source = Source(url=f"{url}/f", sha256=sha256(folder / "f"))
    fetch({"x": source}, RAW)
    assert contents(RAW) == {"x": b"data"}
    (RAW / "x").write_text("mine")
    fetch({"x": source}, RAW)
    assert contents(RAW) == {"x": b"mine"}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes_and_so_does_the_next_call(tmp_path, monkeypatch, ranges):
    data, starts = random.Random(0).randbytes(5 * 2**16), []
    budgets = iter([2**16, 2**16, 0, 0, 0, len(data)] if ranges else [2**16, 0, 0, 0, len(data)])

    class Flaky(BaseHTTPRequestHandler):
        def do_GET(self):
            starts.append(start := int(self.headers.get("Range", "bytes=0-")[6:-1]) * ranges)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", len(data) - start)
            self.end_headers()
            self.wfile.write(data[start : start + next(budgets)])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "_PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/f"
        source = Source(url=url, sha256=hashlib.sha256(data).hexdigest())
        with pytest.raises(UserError, match="again to resume"):
            fetch({"x": source}, RAW)
        fetch({"x": source}, RAW)
        server.shutdown()
    assert contents(RAW) == {"x": data}
    assert starts == ([0, 2**16, *[2**17] * 4] if ranges else [0] * 5)


def test_a_malformed_proxy_is_not_called_a_wrong_checksum(served, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", "http://")
    with pytest.raises(UserError, match="through your proxy"):
        fetch({"x": Source(url=f"{served[1]}/f", sha256="0" * 64)}, RAW)


def test_a_failed_download_says_where_to_put_the_file(served):
    with pytest.raises(UserError, match="put it at raw/x"):
        fetch({"x": Source(url=f"{served[1]}/absent")}, RAW)


def test_an_archive_cannot_write_outside_its_folder(served, tmp_path):
    folder, url = served
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        for name in ("pictures/1.jpg", "pictures/../../../../out.jpg", "../out.jpg", "other/2.jpg"):
            archive.writestr(name, "x")
    fetch({"pictures": Source(url=f"{url}/a.zip", unpack="zip")}, RAW)
    assert set(contents(tmp_path)) == {"served/a.zip", "raw/pictures/1.jpg", "raw/pictures/out.jpg"}


def test_coco_text_is_the_distinct_captions_of_8_to_20_words(served):
    folder, url = served
    captions = [{"raw": " ".join(["w"] * n) + "."} for n in (7, 8, 8, 20, 21)]
    with zipfile.ZipFile(folder / "k.zip", "w") as archive:
        archive.writestr(
            "dataset_coco.json", json.dumps({"images": [{"filename": "a", "sentences": captions}]})
        )
    fetch({"c.txt": Source(url=f"{url}/k.zip", unpack="coco_text")}, RAW)
    assert [len(line.split()) for line in (RAW / "c.txt").read_text().splitlines()] == [8, 20]


def test_data_with_no_address_is_described_and_paper_experiments_share_it(tmp_path):
    assert "data/raw/paper_poems/quatrains_13123.txt: take" in refused(
        tmp_path, "download", "paper_poems"
    )
    (tmp_path / "data/raw/poems/quatrains_13123.txt").write_text("x")
    assert "is in place" in cli(tmp_path, "download", "paper_poems").stderr
    assert "did you mean 'poems'" in refused(tmp_path, "download", "poem")
