"""An accelerator's updates are read late, and all at once."""

import pytest
import torch

from rankgan.core.devices import as_accelerator
from rankgan.training import likelihood
from tests.helpers import edit_params, refused


@pytest.mark.parametrize("seconds", [0, 1000])  # a checkpoint finds it, or the curve's next point
def test_a_loss_that_was_not_finite_is_named_by_its_own_update(project, monkeypatch, seconds):
    loss, factors = likelihood.likelihood_loss, iter([1, 1, 1, torch.nan, 1, 1])
    monkeypatch.setattr(likelihood, "likelihood_loss", lambda *a: loss(*a) * next(factors))
    edit_params(project, {"runtime": {"checkpoint_seconds": seconds}})
    with as_accelerator():
        message = refused(project, "pretrain", "t", "--seed", 1)
    assert "the loss or its gradient is not finite after 0.5 of 3 epochs; lower lr" in message
    assert ("The last good checkpoint, after 0.5 of 3 epochs" in message) == (seconds == 0)
