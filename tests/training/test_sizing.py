from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mt_cli.config import TrainConfig
from mt_cli.config.loading import build_config, flatten, load_settings
from mt_cli.training import sizing

tokens = st.integers(2, 9).flatmap(lambda digits: st.integers(10 ** (digits - 1), 10**digits))
SLOW, FAST, GPU = sizing.Speed(3e10, 3e-3), sizing.Speed(4e11, 2e-3), sizing.Speed(1e14, 2e-3, device="cuda")
speeds = st.sampled_from([SLOW, sizing.Speed(1e11, 2e-3), FAST, GPU])
seconds = st.sampled_from([1, 30, 300, 3600, 86400])


def sized(settings, target_tokens, speed):
    config = sizing.draft_config(settings)
    return build_config(sizing.size_model(config, settings, target_tokens, 0.02, speed) | settings)


@given(tokens, speeds, seconds)
def test_more_time_never_gives_a_smaller_model(target_tokens, speed, time):
    short, long = (sized({"train.time": budget}, target_tokens, speed).model for budget in (time, 4 * time))
    assert long.width >= short.width and long.encoder_layers >= short.encoder_layers


@given(tokens, speeds)
def test_with_no_budget_a_run_takes_from_half_a_minute_to_half_an_hour(target_tokens, speed):
    assert 30 <= sized({}, target_tokens, speed).train.time <= 1800


@given(tokens, speeds, st.sampled_from([{"model.heads": 6}, {"model.width": 200}, {"model.decoder_layers": 1}]))
def test_what_the_user_sets_stays_and_the_rest_fits_it(target_tokens, speed, settings):
    assert settings.items() <= flatten(sized(settings, target_tokens, speed)).items()


def test_a_run_of_steps_is_the_same_on_any_cpu():
    assert sized({"train.steps": 5000}, 10**6, SLOW) == sized({"train.steps": 5000}, 10**6, None)


def test_the_papers_model_is_not_resized():
    settings = load_settings("paper.yaml", [], {})
    assert sized(settings, 10**4, FAST).model == build_config(settings).model


def test_a_gpu_gets_larger_batches_and_more_gpus_get_larger_still():
    one_cpu, one_gpu, eight = (
        sized({"train.time": 600, "model.width": 256}, 10**8, speed).train.batch_tokens
        for speed in (FAST, GPU, GPU._replace(processes=8))
    )
    assert one_cpu < one_gpu and eight > 6 * one_gpu


@pytest.mark.parametrize(("device", "flops"), [("cpu", 1e11), ("cuda", 5e13)])
def test_the_probe_finds_the_speed_of_a_simulated_device(monkeypatch, device, flops):
    def step_seconds(shape, tokens, *_):
        weights = 16 * shape.width**2 + 4 * shape.width * shape.width + shape.width * sizing.PROBE_OUTPUTS
        return 0.004 + 6 * weights * tokens / flops

    monkeypatch.setattr(sizing, "_step_seconds", step_seconds)
    speed = sizing.measure_speed(TrainConfig(), torch.device(device), torch.float32, 1)
    assert (speed.flops, speed.layer_seconds) == pytest.approx((flops, 0.002), rel=0.02)


@pytest.mark.parametrize(("seconds", "widest"), [(0.01, 256), (1.0, 128)])
def test_timings_that_are_all_noise_do_not_lead_to_huge_probes(seconds, widest):
    with mock.patch("mt_cli.training.sizing._step_seconds", return_value=seconds) as probe:
        sizing.measure_speed(TrainConfig(), torch.device("cpu"), torch.float32, 1)
    assert max(call.args[0].width for call in probe.call_args_list) == widest
