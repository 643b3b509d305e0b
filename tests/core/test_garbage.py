"""Opening a model leaves the caller's garbage collector as it was."""

import gc

import pytest

import rankgan


@pytest.mark.parametrize("collecting", [True, False])
def test_a_load_that_fails_puts_the_collector_back(tmp_path, collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(rankgan.UserError):
            rankgan.load(tmp_path / "missing.safetensors")
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
