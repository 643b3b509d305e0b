"""Ways round work that takes much of the tests' time, and that they are not about."""

import os
import pickle
import shutil
from functools import cache
from hashlib import sha256
from pathlib import Path

import pytest
from filelock import FileLock
from ruamel.yaml import YAML

from rankgan.core.jobs import sources

_load, _parse = YAML.load, YAML.parse
_documents, _events = {}, {}


def built_once(tmp_path_factory, name, build):
    """A folder that `build` fills. The first of xdist's workers builds it, and the others copy."""
    folder = tmp_path_factory.mktemp(name)
    if "PYTEST_XDIST_WORKER" not in os.environ:
        build(folder)
        return folder
    original = tmp_path_factory.getbasetemp().parent / name
    with FileLock(original.with_suffix(".lock")):
        if original.exists():
            return shutil.copytree(original, folder, symlinks=True, dirs_exist_ok=True)
        build(folder)
        shutil.copytree(folder, original, symlinks=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _shortcuts():
    """Each text of YAML is parsed once, the package is hashed once, and no write is synced."""
    digest = cache(sources.code_digest)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(YAML, "load", _load_once)
        patch.setattr(YAML, "parse", _parse_once)
        patch.setattr(sources, "source_files", cache(sources.source_files))
        patch.setattr(sources, "code_digest", lambda files: digest(tuple(files)))
        patch.setattr(os, "fsync", lambda _: None)
        yield


def _load_once(yaml, source):
    text = source.read_bytes() if isinstance(source, Path) else source
    if yaml.typ != ["safe"] or not isinstance(text, str | bytes):
        return _load(yaml, source)
    if text not in _documents:
        _documents[text] = pickle.dumps(_load(yaml, source))
    return pickle.loads(_documents[text])  # a copy, which the caller may change


def _parse_once(yaml, text):
    if text in _events:
        yield from _events[text]
        return
    events = []
    for event in _parse(yaml, text):  # the caller may stop early
        events.append(event)
        yield event
    _events[text] = events


@pytest.fixture(autouse=True)
def _undrawn(request, monkeypatch):
    """A test of a project under DVC builds its figures, but renders none unless marked `drawn`.

    Each file then holds a hash of its figure's lines, so it still changes with the results.
    """
    under_dvc = "own_after_a_run" in request.fixturenames or request.path.parent.name == "pipeline"
    if not under_dvc or request.node.get_closest_marker("drawn"):
        return

    def save(figure, file, format, **_):
        lines = [line for axes in figure.axes for line in axes.lines]
        plotted = [(line.get_label(), line.get_xydata().tolist()) for line in lines]
        text = f"<svg>{sha256(repr(plotted).encode()).hexdigest()}</svg>"
        file.write(text if format == "svg" else text.encode())

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)
