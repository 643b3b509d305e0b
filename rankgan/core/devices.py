"""The one switch between the code for a CPU and the code for an accelerator."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

_AS_ACCELERATOR = ContextVar("as_accelerator", default=False)


def cpu_path(tensor: Tensor) -> bool:
    """Whether to skip padding, share prefixes and work in cache-sized blocks.

    All of that reads values on the host: free on a CPU, and a stall anywhere else.
    """
    return tensor.device.type == "cpu" and not _AS_ACCELERATOR.get()


def padded_size(count: int, like: Tensor) -> int:
    """Off a CPU, up to a quarter more, so that a size which varies takes few values to record."""
    unit = 1 if cpu_path(like) else 2 ** max(0, count.bit_length() - 3)
    return -(-count // unit) * unit


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """On CUDA the host does not wait for earlier kernels, and may reuse the array at once."""
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def has_bfloat16(device: torch.device) -> bool:
    """In its hardware. Where that is emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def as_accelerator() -> Iterator[None]:
    """Run the accelerator's side on a CPU, so that the two can be compared."""
    token = _AS_ACCELERATOR.set(True)
    try:
        yield
    finally:
        _AS_ACCELERATOR.reset(token)
