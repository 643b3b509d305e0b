"""`Replayed` itself: with tapes on a CPU, and with graphs where there is CUDA."""

from typing import NamedTuple

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from rankgan.core import replay
from rankgan.core.replay import Replayed, replaying
from rankgan.data.condition import Condition
from rankgan.data.sequences import Batch
from tests.taped import DEVICES, Tape, recording


class Both(NamedTuple):
    batch: Batch
    more: dict


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def replays(device):
    with recording(device) as replays:
        yield replays


def test_nested_inputs_are_copied_in_and_outputs_are_the_callers_own(device, replays):
    def function(both, power):
        total = both.batch.tokens + both.batch.features * both.more["scale"][0]
        return {"powers": Batch(total**power)}

    replayed, results = Replayed(function, "f"), []
    for number in range(10):
        x = torch.full((3,), float(number), device=device)
        results.append(replayed(Both(Batch(x, Condition(x + 1)), {"scale": [-x]}), 1 + number % 2))
    assert [result["powers"].tokens[0] for result in results] == [
        (-n * n) ** (1 + n % 2) for n in range(10)
    ]
    assert replays == {"f": 6}


def test_each_call_does_its_work_once_with_the_plain_dropout(device, replays):
    def run():
        total = torch.zeros(50, device=device)
        add = Replayed(lambda x: total.add_(F.dropout(x)), "add")
        for seed in range(5):
            torch.manual_seed(seed)
            add(torch.ones(50, device=device))
            total.add_(torch.rand(50, device=device))
        return total

    with replaying(False):
        plain = run()
    assert not replays
    assert torch.equal(run(), plain) and replays == {"add": 3}


@torch.no_grad()
def test_a_record_follows_its_network(device, replays):
    network, x = nn.Sequential(nn.Linear(4, 4), nn.Dropout(1)), torch.ones(2, 4, device=device)
    replayed = Replayed(lambda network, x: network(x), "f")
    for change in (
        lambda: network.to(device).eval(),
        lambda: network.load_state_dict({k: 2 * v for k, v in network.state_dict().items()}),
        lambda: setattr(network[0].weight, "data", network[0].weight + 1),
        network.train,
    ):
        change()
        for _ in range(3):
            assert torch.equal(replayed(network, x), network(x))
    assert replays == {"f": 1 + 3 + 1 + 1}


def test_a_weight_that_autocast_has_cast_before_is_cast_again(device, replays):
    layer, x = nn.Linear(4, 4).to(device), torch.ones(2, 4, device=device)
    replayed = Replayed(lambda layer, x: layer(x).detach(), "f")
    for _ in range(5):
        layer.weight.data += 1
        with torch.autocast(device, torch.bfloat16):
            assert torch.equal(layer(x), replayed(layer, x))
    assert replays == {"f": 3}


def test_shapes_beyond_the_limit_and_inner_functions_run_plainly(device, replays):
    inner = Replayed(torch.neg, "inner")
    outer = Replayed(lambda x: inner(x).sum(), "outer", most=2)
    for size in [1, 2, 3] * 4:
        assert outer(torch.ones(size, device=device)) == -size
    assert replays == {"outer": 4}


def test_a_network_that_is_given_twice_keeps_its_records(device, replays):
    layer, x = nn.Linear(4, 4).to(device).requires_grad_(False), torch.ones(2, 4, device=device)
    replayed = Replayed(lambda x, first, *_: first(x), "f")
    for _ in range(4):
        assert torch.equal(replayed(x, layer), replayed(x, layer, layer))
    assert replays == {"f": 4}


@pytest.mark.parametrize(
    ("sizes", "reuses", "replayed", "warnings"),
    [([4, 7], True, {4, 7}, 0), ([4, 11, 12], True, {4}, 1), ([4, 7], False, {4}, 1)],
)
def test_only_the_shapes_that_do_not_fit_run_plainly(
    monkeypatch, sizes, reuses, replayed, warnings
):
    """There is room for 10. A shape takes its size, unless it `reuses` a larger one's memory."""
    said, ran = [], []

    class Measured(Tape):
        def __init__(self, run, device, sibling):
            super().__init__(run, device, sibling)
            earlier, size = sibling.blocks if sibling else [], len(self.output)
            self.blocks = (
                earlier if reuses and max(earlier, default=0) >= size else [*earlier, size]
            )
            if sum(self.blocks) > 10:
                raise MemoryError("too large")

    function = Replayed(lambda x: (ran.append(len(x)), -x)[1], "f")
    with recording("cpu"), monkeypatch.context() as patch:
        patch.setattr(replay, "Graph", Measured)
        patch.setattr(replay, "say", said.append)
        for number in range(8):
            ran.clear()
            for size in sizes:
                assert function(torch.full((size,), number)).tolist() == [-number] * size
    assert ran == [size for size in sizes if size not in replayed]
    assert len(said) == warnings


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.sum().item(),
        lambda x: x.tolist(),
        lambda x: x[x > 0],
        lambda x: torch.tensor([1, 2], device=x.device),
        lambda x: x[torch.arange(2)],
    ],
)
def test_a_failed_capture_costs_nothing_and_is_told_once(device, replays, monkeypatch, fault):
    def run():
        total = torch.zeros(50, device=device)
        bad = Replayed(lambda x: (total.add_(F.dropout(x)), fault(x)), "bad")
        good = Replayed(lambda x: total.add_(F.dropout(x)), "good")
        for seed in range(6):
            torch.manual_seed(seed)
            for function in (good, bad):
                function(torch.ones(50, device=device))
        return total

    with replaying(False):
        plain = run()
    with monkeypatch.context() as patch:
        patch.setattr(replay, "say", (said := []).append)
        assert torch.equal(run(), plain) and replays == {"good": 4}
    assert len(said) == 1 and "bad goes on without a CUDA graph" in said[0]


def test_the_tape_freezes_numbers_and_misses_a_freed_tensor():
    outside = {"number": 1, "tensor": torch.ones(1)}
    with recording("cpu"):
        replayed = Replayed(lambda x: x * outside["number"] * outside["tensor"])
        for number in range(1, 6):
            outside["number"] = number
            assert replayed(torch.ones(1)) == min(number, 3)
        outside["tensor"] = torch.ones(1)
        with pytest.raises(pytest.fail.Exception, match="freed"):
            replayed(torch.ones(1))
