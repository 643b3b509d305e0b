"""Every method's learning curve on the tiny project, against the values in golden.json.

Published results are records of their commits, and no edit makes them stale. A failure here says
that they would no longer reproduce. If that is meant, run with RANKGAN_GOLDEN=write.
"""

import json
import os

import pytest

from tests.helpers import ROOT, cli, edit_params

GOLDEN = ROOT / "tests/golden.json"
# AVX-512, AVX2 and scalar kernels differ here by under 1e-5.
TOLERANCE = {"rel": 2e-4, "abs": 2e-5}
# Counts and ranks are left out: rounding can turn a tie, and move them by a whole step.
SMOOTH = ("train_nll", "heldout_nll", "oracle_nll", "entropy", "reward", "adversary_loss", "loss")


def curves(project):
    found = {}
    for path in sorted(project.glob("runs/**/curve.json")):
        points = json.loads(path.read_text())
        for name in SMOOTH:
            if values := [point[name] for point in points if name in point]:
                found[f"{path.parent.relative_to(project / 'runs').as_posix()} {name}"] = values
    return found


def moved(found):
    golden = json.loads(GOLDEN.read_text())
    return [
        key for key, values in found.items() if values != pytest.approx(golden[key], **TOLERANCE)
    ]


def test_training_gives_the_golden_numbers(finished):
    found = curves(finished)
    if os.environ.get("RANKGAN_GOLDEN") == "write":
        lines = (f'"{key}": {[float(f"{v:.7g}") for v in values]}' for key, values in found.items())
        GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    assert found.keys() == json.loads(GOLDEN.read_text()).keys()
    assert not moved(found)


def test_the_tolerance_sees_a_change_of_one_per_cent(project):
    edit_params(project, {"methods": {"rankgan": {"gamma": 4.04}}})
    cli(project, "adversarial", "t", "rankgan")
    assert {key.split()[0] for key in moved(curves(project))} == {"t/models/rankgan/0"}
