"""Data-parallel training over gloo and NCCL. With one process, every call here is a no-op."""

import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, cast

import torch
from torch import distributed

from mt_cli.engines import usable_cores
from mt_cli.errors import UserError


@dataclass(frozen=True)
class DistContext:
    rank: int = 0
    world_size: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process writes files and prints."""
        return self.rank == 0

    def run_on_main[T](self, action: Callable[[], T]) -> T:
        """Run `action` on the main process. Every rank gets its result, or its error."""
        if self.world_size == 1:
            return action()
        box: list[Any] = [None]
        if self.is_main:
            try:
                box[0] = action()
            except UserError as error:
                box[0] = error
        distributed.broadcast_object_list(box, device=torch.device("cpu"))
        if isinstance(box[0], UserError):
            raise box[0] if self.is_main else SystemExit(1)
        return cast(T, box[0])

    def all_reduce_max(self, *values: float) -> list[float]:
        """Each value's maximum over all ranks. It goes through gloo, so no GPU waits for it."""
        if self.world_size == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.tolist()

    def all_reduce_(self, value: torch.Tensor) -> torch.Tensor:
        """Sum over all ranks, in place."""
        if self.world_size > 1:
            distributed.all_reduce(value)
        return value


@contextmanager
def init_distributed(device: str) -> Iterator[DistContext]:
    world_size = int(os.environ.get("WORLD_SIZE", "1"))
    if world_size == 1:
        yield DistContext()
        return
    backend = "gloo"
    if torch.cuda.is_available() and device != "cpu":
        if (rank := int(os.environ["LOCAL_RANK"])) >= (gpus := torch.cuda.device_count()):
            raise UserError(f"Each process needs a GPU of its own. Start at most {gpus} on this machine.")
        torch.cuda.set_device(rank)
        backend = "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, timeout=timedelta(days=1))  # rank 0 may be back-translating for hours
    try:
        yield DistContext(distributed.get_rank(), world_size)
    finally:
        distributed.destroy_process_group()


def launch(processes: int, arguments: list[str]) -> int:
    """Run `mt` with these arguments under torchrun, which by itself ends every interrupted run with a traceback."""
    from torch.distributed.elastic.multiprocessing import SignalException
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    logging.disable(logging.ERROR)  # the processes have said what went wrong, in plainer words
    os.environ["OMP_NUM_THREADS"] = str(max(1, usable_cores() // processes))
    if sys.platform != "win32":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    rendezvous = ["--master-addr=127.0.0.1", f"--master-port={port}", f"--nproc-per-node={processes}"]
    try:
        torchrun([*rendezvous, "-m", "--", "mt_cli", *arguments])
    except SignalException as stop:
        return 128 + stop.sigval
    except ChildFailedError as failure:
        return max(1, *(process.exitcode for process in failure.failures.values()))
    return 0
