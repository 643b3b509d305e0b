"""The command that records the GPU tests and the benchmarks."""

import json
import subprocess
import sys

from tests.helpers import ROOT

PLANTED = """
import pytest

def test_bad(): raise ValueError(__file__)
def test_left_out(): pytest.skip("no card")
def test_good(): pass
"""


def test_the_record_carries_on_past_failures(tmp_path):
    planted, output = tmp_path / "test_planted.py", tmp_path / "new/record.json"
    planted.write_text(PLANTED)
    command = [sys.executable, "-m", "benchmarks.record", "nonesuch", "cider", "--repeats=1"]
    command += ["--device=cpu", f"--tests={planted}", f"--output={output}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "these failed: test_bad, nonesuch" in done.stderr
    record = json.loads(output.read_text())
    outcomes = {name: list(result) for name, result in record["tests"].items()}
    assert outcomes == {
        "test_bad": ["failed"],
        "test_left_out": ["skipped"],
        "test_good": ["passed"],
    }
    assert "no benchmark is named" in record["benchmarks"]["nonesuch"]["failed"]
    assert record["benchmarks"]["cider"]["baseline"] == "pycocoevalcap"
    assert record["hardware"]["device"] == "cpu"
    assert str(tmp_path) not in output.read_text()
