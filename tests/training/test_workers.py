import threading

import pytest
import torch

from mt_cli.config import TrainConfig
from mt_cli.training.workers import Workers, start_workers, worker_count


@pytest.mark.parametrize(
    ("cores", "tokens", "expected"),
    [
        (1, 4096, 1),
        (2, 1024, 2),
        (2, 128, 1),
        (2, 256, 2),
        (8, 2176, 4),
        (8, 1664, 2),
        (16, 32768, 8),
        (6, 2176, 3),
        (7, 8192, 7),
    ],
)
def test_workers_get_large_shares_and_leave_no_cores_idle(cores, tokens, expected):
    assert worker_count(cores, tokens) == expected


def test_each_worker_has_its_share_of_torchs_threads_until_training_ends():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        with start_workers(TrainConfig(batch_tokens=1024), torch.device("cpu"), 1) as workers:
            assert workers.run([torch.get_num_threads] * workers.count) == [2, 2]
        assert torch.get_num_threads() == 4
    finally:
        torch.set_num_threads(before)


def test_an_error_is_raised_only_when_no_task_still_writes():
    failed, ended = threading.Event(), []

    def fail():
        failed.set()
        raise MemoryError

    def slow():
        failed.wait()
        threading.Event().wait(0.05)
        ended.append(True)

    with pytest.raises(MemoryError):
        Workers(2).run([fail, slow])
    assert ended
