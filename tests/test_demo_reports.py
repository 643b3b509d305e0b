"""The committed demo reports show learning. They are outputs of `make repro`."""

import json

from tests.helpers import ROOT


def test_the_demo_captioner_names_what_is_in_held_out_pictures():
    metrics = json.loads((ROOT / "reports/metrics/demo_scenes.json").read_text())
    for method in ("mle", "cal"):  # chance is 1 in 5 colours and 1 in 4 shapes
        assert min(metrics[method]["names_colour"], metrics[method]["names_shape"]) > 0.8
