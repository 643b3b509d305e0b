"""A CUDA graph's limits on a CPU: a record of operators, their addresses and their Python numbers.

It cannot see an operator that only CUDA refuses to capture, or one that waits only there.
"""

import sys
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from rankgan.core import replay
from rankgan.core.devices import as_accelerator

aten = torch.ops.aten
_BY_INDEX = (aten.index.Tensor, aten.index_put_.default, aten.index_put.default)
_WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
DEVICES = ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, _NEEDS_CUDA])]


def recording(device):
    """For a test of each of `DEVICES`: tapes on a CPU, and real graphs on CUDA."""
    return taped() if device == "cpu" else counted()


@contextmanager
def taped():
    """The accelerator's code on a CPU, with tapes for graphs. Yields the replays, by name.

    For the plain run to compare with, add `replaying(False)` or `runtime.graphs: false`.
    """
    with (
        as_accelerator(),
        patch.object(replay, "Graph", Tape),
        torch.backends.mkldnn.flags(False, None, None, None),  # its LSTM hides a workspace
        counted() as replays,
    ):
        yield replays


@contextmanager
def counted():
    """Yields the replays by name, of graphs or of tapes. A failed capture fails the test."""
    replays, find = Counter(), replay.Replayed._record

    def counting(self, inputs):
        record = find(self, inputs)
        if record:
            replays[self.name] += 1
        return record

    with (
        patch.object(replay.Replayed, "_record", counting),
        patch.object(replay, "say", pytest.fail),
    ):
        yield replays


class Tape(TorchDispatchMode):
    """In the place of `replay.Graph`. As after a capture, the work is not done until a replay."""

    def __init__(self, run, device, sibling):
        super().__init__()
        self.steps, self.own, self.borrowed, self.overwritten = [], {}, {}, []
        try:
            with torch.random.fork_rng(devices=[]), _without_the_host(), self:
                self.output = run()
        finally:
            for tensor, values in reversed(self.overwritten):
                tensor.copy_(values)
        self.overwritten.clear()
        for storage in self.own.values():
            storage.fill_(255)  # NaN, or -1

    @staticmethod
    def suits(tensor):
        return not tensor.requires_grad

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        _require_capturable(operator, args)
        named = dict(zip((a.name for a in operator._schema.arguments), args, strict=False)) | kwargs
        written = [
            self._at_its_address(tensor)
            for argument in operator._schema.arguments
            if argument.alias_info and argument.alias_info.is_write
            for tensor in _tensors(named.get(argument.name))
            if _address(tensor) not in self.own
        ]
        self.overwritten += [(tensor, tensor.clone()) for tensor in written]
        given = tree_map_only(torch.Tensor, self._at_its_address, (args, kwargs))
        known = set(map(_address, _tensors(given)))
        result = operator(*args, **kwargs)
        new = {n: t for n, t in enumerate(_tensors(result)) if _address(t) not in known}
        self.own |= {_address(tensor): tensor.untyped_storage() for tensor in new.values()}
        if new or (operator._schema.is_mutable and torch.Tag.inplace_view not in operator.tags):
            self.steps.append(
                (operator, *given, {n: self._at_its_address(t) for n, t in new.items()})
            )
        return result

    def _at_its_address(self, tensor):
        """The same memory. Like a graph, this keeps no older tensor alive."""
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in self.own and storage.nbytes():
            self.borrowed.setdefault(storage.data_ptr(), weakref.ref(storage))
            storage = torch._C._construct_storage_from_data_pointer(
                storage.data_ptr(), tensor.device, storage.nbytes()
            )
        place = storage, tensor.storage_offset(), tensor.shape, tensor.stride()
        return torch.empty(0, dtype=tensor.dtype).set_(*place)

    @torch.no_grad()
    def replay(self):
        if any(storage() is None for storage in self.borrowed.values()):
            pytest.fail("the record uses a tensor that has been freed since")
        with torch.autocast("cpu", enabled=False):
            for operator, args, kwargs, results in self.steps:
                again = operator(*args, **kwargs)
                again = [again] if isinstance(again, torch.Tensor) else _tensors(again)
                for number, tensor in results.items():
                    tensor.copy_(again[number])


def _tensors(nested):
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, torch.Tensor)]


def _address(tensor):
    return tensor.untyped_storage().data_ptr()


def _require_capturable(operator, args):
    if operator in _BY_INDEX:
        waits = any(index is not None and index.dtype == torch.bool for index in args[1])
    else:
        waits = _WAITS & {*operator.tags}
    if waits:
        raise RuntimeError(f"{operator} makes the host wait for the device")
    if operator is aten.lift_fresh.default or any(tensor.is_meta for tensor in _tensors(args)):
        raise RuntimeError("a tensor is made from the host's data")


@contextmanager
def _without_the_host():
    """Refuse what calls no operator on a CPU. transformers asks whether it is being recorded."""

    def refuse(*_, **__):
        raise RuntimeError("the host reads a tensor, or the random generator")

    with ExitStack() as stack:
        stack.enter_context(torch.device("meta"))  # marks a tensor whose device nobody named
        for name in ("tolist", "numpy", "cpu"):
            stack.enter_context(patch.object(torch.Tensor, name, refuse))
        for name in ("get_rng_state", "manual_seed"):
            stack.enter_context(patch.object(torch, name, refuse))
        if utilities := sys.modules.get("transformers.utils.import_utils"):
            stack.enter_context(patch.object(utilities, "is_cuda_stream_capturing", lambda: True))
        yield
