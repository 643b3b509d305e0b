"""The device, precision and processes that a stage runs on."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
import torch.distributed as dist
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rankgan.core.errors import UserError
from rankgan.core.files import MEGABYTE
from rankgan.core.jobs.timings import processor
from rankgan.core.parallel import world_size
from rankgan.core.randomness import Key
from rankgan.core.replay import replaying
from rankgan.core.settings import Settings

CPU = torch.device("cpu")
_PARENT = os.getppid()
_ROLLOUT_MB, _ROLLOUT_SHARE = 512, 0.1  # the share is of a CUDA card


class RuntimeSettings(Settings):
    device: str = Field("auto", description="auto (CUDA, MPS, then CPU), cpu, cuda, cuda:N or mps")
    processes: PositiveInt = Field(1, description="more use torchrun; batch sizes stay global")
    threads: PositiveInt | None = Field(None, description="a process; null leaves it to torch")
    precision: Literal["float32", "tf32", "bf16"] = Field(
        "float32", description="or tf32 (float32 where there is no CUDA), or bf16"
    )
    deterministic: bool = Field(True, description="on CUDA, only kernels that repeat to the byte")
    # These three change at most the rounding, so changing them discards no work.
    graphs: bool = Field(True, exclude=True, description="on CUDA, record each step and replay it")
    rollout_memory_mb: PositiveFloat | None = Field(
        None, exclude=True, description="for one chunk; null is a tenth of a CUDA card, or else 512"
    )
    checkpoint_seconds: NonNegativeFloat = Field(60, exclude=True)


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    settings: RuntimeSettings = field(default_factory=RuntimeSettings)

    @property
    def identity(self) -> list[str | int]:
        """What decides a result's rounding, beyond the settings. It names checkpoints too."""
        return [self.device.type, str(torch.__version__), world_size()]

    @property
    def rollout_memory_mb(self) -> float:
        """By the card's size and not by what is free on it, so that a run repeats."""
        if self.settings.rollout_memory_mb or self.device.type != "cuda":
            return self.settings.rollout_memory_mb or _ROLLOUT_MB
        total: int = torch.cuda.get_device_properties(self.device).total_memory
        return _ROLLOUT_SHARE * total / MEGABYTE

    def hardware(self) -> dict[str, str | int]:
        gpu = self.device.type == "cuda"
        return {
            "processor": processor(),
            "instructions": torch.backends.cpu.get_cpu_capability(),
            "device": torch.cuda.get_device_name(self.device) if gpu else self.device.type,
            "processes": world_size(),
            "threads": torch.get_num_threads(),
            "torch": str(torch.__version__),
        }

    def autocast(self) -> torch.autocast:
        enabled = self.settings.precision == "bf16"
        return torch.autocast(self.device.type, torch.bfloat16, enabled=enabled)


def pick_device(name: str) -> torch.device:
    """`auto` is CUDA, then MPS, then the CPU."""
    several = _launched_with_others()
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available() and not several,
        "cpu": True,
    }
    if name == "mps" and several:
        raise UserError("device 'mps' cannot be shared; set runtime.processes to 1, or use cpu")
    if name == "auto":
        name = next(kind for kind, there in available.items() if there)
    kind, _, index = name.partition(":")
    if kind not in available or (index and not index.isdecimal()):
        raise UserError(f"device '{name}': choose from auto, cpu, cuda, cuda:N and mps")
    if not available[kind]:
        raise UserError(f"device '{name}' is not available on this machine")
    if kind != "cuda":
        return torch.device(kind)
    number = int(index or 0) + int(os.environ.get("LOCAL_RANK", "0"))
    if number >= torch.cuda.device_count():
        raise UserError(f"GPU {number} was asked for, of {torch.cuda.device_count()} here")
    torch.backends.cudnn.allow_tf32 = False  # float32 means float32, as on a CPU
    return torch.device("cuda", number)


@contextmanager
def start(settings: RuntimeSettings, device: str | None = None) -> Iterator[Runtime]:
    """Configure torch, and join the other ranks when launched by torchrun."""
    chosen = pick_device(device or settings.device)
    if settings.threads:
        torch.set_num_threads(settings.threads)
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    if _launched_with_others():
        threading.Thread(target=_end_with_launcher, daemon=True).start()
        dist.init_process_group("nccl" if chosen.type == "cuda" else "gloo")
    with (
        cuda_kernels(settings) if chosen.type == "cuda" else nullcontext(),
        replaying(settings.graphs and world_size() == 1),
    ):
        yield Runtime(chosen, settings)
    if dist.is_initialized():
        dist.destroy_process_group()


@contextmanager
def cuda_kernels(settings: RuntimeSettings) -> Iterator[None]:
    """Choose them by the settings. The caller's own choices of speed come back afterwards."""
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    memory: Any = torch.utils.deterministic
    before = matmul.fp32_precision == "tf32", cudnn.benchmark, memory.fill_uninitialized_memory
    matmul.allow_tf32, cudnn.benchmark = settings.precision == "tf32", not settings.deterministic
    if settings.deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        memory.fill_uninitialized_memory = (
            False  # a kernel for each `empty`; we read none unwritten
        )
    try:
        yield
    finally:
        matmul.allow_tf32, cudnn.benchmark, memory.fill_uninitialized_memory = before


def seed_dropout(key: Key, device: torch.device) -> None:
    """`torch.manual_seed` would visit every kind of device, at each update."""
    seed = key.integer()
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed_all(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def _launched_with_others() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1


def _end_with_launcher() -> None:
    """torchrun's workers outlive a `kill -9` of it, and would keep the output's lock."""
    while os.getppid() == _PARENT:
        time.sleep(0.2)
    os._exit(1)


@contextmanager
def initialising(key: Key) -> Iterator[None]:
    """Networks built inside get the same weights whichever device they then move to."""
    with torch.random.fork_rng(devices=[]), CPU:
        torch.default_generator.manual_seed(key.integer())
        yield
