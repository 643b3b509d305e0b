"""Recording a function of tensors once, as a CUDA graph, and running that record again.

A small network leaves a GPU waiting for Python to launch its kernels. A graph launches them all.
"""

import copy
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn

from rankgan.core.console import say
from rankgan.core.garbage import uncollected

Result = TypeVar("Result")
_ON = ContextVar("replaying", default=True)
_ONE_AT_A_TIME = threading.RLock()  # a record has one place for its inputs and its outputs
_PLAIN_CALLS = 2  # of each shape, so that whatever torch sets up on first use exists
_SHAPES_COUNTED = 1024
# Of the card. Nothing else can use a record's memory, and work of that size keeps it busy anyway.
_LARGEST_SHARE = 0.25
_TRIES = 2  # to fit a shape into that, so that two shapes cannot drive each other out for ever
_BROKEN: list[torch.cuda.CUDAGraph] = []


@contextmanager
def replaying(on: bool) -> Iterator[None]:
    token = _ON.set(on)
    try:
        yield
    finally:
        _ON.reset(token)


def replays(tensor: Tensor) -> bool:
    """Whether a `Replayed` function of this tensor would be recorded."""
    return Graph.suits(tensor) and _ON.get()


class Replayed(Generic[Result]):
    """`function`, which on CUDA is recorded at the third call of a shape, and then replayed.

    Inputs and outputs are tensors, nested in tuples, lists, dicts and dataclasses. A record keeps
    the addresses and the Python values that it met, and runs no Python. So the function:

    - reads no value on the host, and makes no tensor from the host's data;
    - takes all that changes as an input. One that is no tensor is part of the shape;
    - takes the networks that it reads as inputs too. Their weights may change in place; if they
      are moved or replaced, it is recorded anew. Their training flags are part of the shape;
    - writes to no input, and leaves nothing behind but what it writes in place to older tensors.

    The first `most` shapes to be recorded share their working memory. Others run plainly, and so
    does a shape that needs too much of it.
    """

    def __init__(self, function: Callable[..., Result], name: str = "", most: int = 16) -> None:
        self.function, self.name, self.most = function, name or function.__qualname__, most
        self._calls: Counter[Hashable] = Counter()
        self._records: dict[Hashable, _Record] = {}
        self._addresses: list[int] = []
        self._overflows: Counter[Hashable] = Counter()
        self._warned: set[str] = set()

    def __call__(self, *inputs: Any) -> Result:
        tensors = _tensors(inputs)
        if not (self.most and tensors and all(map(replays, tensors))):
            return self.function(*inputs)
        with _ONE_AT_A_TIME:
            if record := self._record(inputs):
                for held, given in zip(record.inputs, tensors, strict=True):
                    held.copy_(given)
                record.graph.replay()
                return cast(Result, _cloned(record.graph.output))
        with replaying(False):  # a record will hold those that it calls
            return self.function(*inputs)

    def _record(self, inputs: Any) -> "_Record | None":
        addresses: list[int] = []
        shape = _modes(), _shape(inputs, addresses)
        addresses = list(dict.fromkeys(addresses))  # a network may be among the inputs twice
        if addresses != self._addresses:
            self._addresses, self._records, self._calls = addresses, {}, Counter()
        if shape in self._records or len(self._records) >= self.most:
            return self._records.get(shape)
        if len(self._calls) > _SHAPES_COUNTED:
            self._calls.clear()
        self._calls[shape] += 1
        while self._calls[shape] > _PLAIN_CALLS and self._overflows[shape] < _TRIES:
            try:
                self._records[shape] = self._captured(inputs)
                return self._records[shape]
            except MemoryError as error:
                # Smaller shapes can use a larger one's memory, but not it theirs. So it goes first.
                self._overflows[shape] += 1 if self._records else _TRIES
                self._records = {}
                if self._overflows[shape] >= _TRIES:
                    self._warn(f"{self.name}, for its largest inputs,", error)
            except Exception as error:  # no kernel ran; a fault of the function's will come again
                self._records, self.most = {}, 0
                self._warn(self.name, error.__context__ or error)
                break
        return None

    def _captured(self, inputs: Any) -> "_Record":
        sibling = next((record.graph for record in reversed(self._records.values())), None)
        tensors = _tensors(held := _cloned(inputs))
        with replaying(False), _apart():
            return _Record(tensors, Graph(lambda: self.function(*held), tensors[0].device, sibling))

    def _warn(self, what: str, error: BaseException) -> None:
        if what not in self._warned:
            self._warned.add(what)
            reason = str(error).partition("\n")[0]
            say(f"warning: {what} goes on without a CUDA graph, which may be slower: {reason}")


class Graph:
    """What `run` launches, and the tensors in which each replay leaves its result."""

    def __init__(
        self, run: Callable[[], Any], device: torch.device, sibling: "Graph | None"
    ) -> None:
        """It shares the `sibling`'s memory. So copy either's output before the other is run."""
        self.pool: Any = sibling.pool if sibling else torch.cuda.graph_pool_handle()
        self.stream: Any = sibling.stream if sibling else torch.cuda.Stream(device)
        self.graph = torch.cuda.CUDAGraph()
        # The outer stream comes back even when a broken capture leaves its own.
        with torch.cuda.device(device), torch.cuda.stream(torch.cuda.current_stream(device)):
            try:
                with self._capture():
                    before = torch.cuda.memory_reserved(device)
                    self.output = run()
            except BaseException:
                self._recover(device)
                raise
        self.size: int = torch.cuda.memory_reserved(device) - before
        self.size += sibling.size if sibling else 0
        if self.size > _LARGEST_SHARE * torch.cuda.get_device_properties(device).total_memory:
            raise MemoryError(f"it would keep {self.size / 2**30:.1f} GB to itself")

    @staticmethod
    def suits(tensor: Tensor) -> bool:
        return tensor.is_cuda and not tensor.requires_grad

    def replay(self) -> None:
        self.graph.replay()

    @contextmanager
    def _capture(self) -> Iterator[None]:
        # cuBLAS would keep its workspace in the first graph's memory, and lend it to later ones.
        torch._C._cuda_clearCublasWorkspaces()
        try:
            with torch.cuda.graph(self.graph, self.pool, self.stream, "thread_local"):
                yield
        finally:
            torch._C._cuda_clearCublasWorkspaces()

    def _recover(self, device: torch.device) -> None:
        """If CUDA broke a capture off, torch's allocator and generator may take it to go on."""
        with suppress(RuntimeError):  # unless the allocator knows
            torch._C._cuda_endAllocateToPool(device.index, self.pool)
            _BROKEN.append(self.graph)  # torch may still point to it
        with torch.cuda.stream(self.stream):  # the end of any capture tells the generator
            (trivial := torch.cuda.CUDAGraph()).capture_begin(capture_error_mode="thread_local")
            torch.zeros(1, device=device)
            trivial.capture_end()


class _Record(NamedTuple):
    inputs: list[Tensor]
    graph: Graph


@contextmanager
def _apart() -> Iterator[None]:
    """A record shares no cast weight with other code, and no old graph is freed during it."""
    torch.clear_autocast_cache()
    try:
        with uncollected():
            yield
    finally:
        torch.clear_autocast_cache()


def _modes() -> Hashable:
    """The switches by which torch chooses kernels."""
    return (
        torch.is_grad_enabled(),
        torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cuda") and torch.get_autocast_dtype("cuda"),
        torch.backends.cuda.matmul.fp32_precision,
        torch.are_deterministic_algorithms_enabled(),
    )


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, tuple | list):
        return dict(enumerate(value))
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value if isinstance(value, dict) else None


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    return [tensor for part in (_parts(value) or {}).values() for tensor in _tensors(part)]


def _shape(value: Any, addresses: list[int]) -> Hashable:
    """All of `value` that a record freezes. Where its networks' weights are goes in `addresses`."""
    if isinstance(value, Tensor):
        return value.shape, value.stride(), value.dtype, value.device
    if isinstance(value, nn.Module):
        modules = [value]
        for module in modules:  # torch's own walks name each one, and an adapter has thousands
            for child in module._modules.values():
                if child is not None:
                    modules.append(child)
            for weights in (module._parameters, module._buffers):
                if weights:
                    addresses += [w.data_ptr() for w in weights.values() if w is not None]
        return tuple(module.training for module in modules)
    if (parts := _parts(value)) is None:
        return cast(Hashable, (type(value), value))
    return type(value), *((name, _shape(part, addresses)) for name, part in parts.items())


def _cloned(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.clone()
    if not (parts := _parts(value)):
        return value
    parts = {name: _cloned(part) for name, part in parts.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(parts.values())
    if isinstance(value, dict):
        return parts
    vars(value := copy.copy(value)).update(parts)
    return value
