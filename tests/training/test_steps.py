"""What an update leaves behind, and when an accelerator's is read."""

import pytest
import torch

from rankgan.core.devices import as_accelerator
from rankgan.training import likelihood
from rankgan.training.step import Learner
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


def test_an_update_leaves_no_gradient_on_another_network():
    """As RelGAN's generator would on the discriminator, where a record would go on adding to it."""
    ours, other = torch.nn.Linear(2, 2), torch.nn.Linear(2, 1)
    assert Learner(ours, 0.1, 1).descend(other(ours(torch.ones(2))).sum()) > 0
    assert other.weight.grad is None
