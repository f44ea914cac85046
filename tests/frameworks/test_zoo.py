"""Trained models, from `snnrtl.compile` with no options to the Verilog."""

from functools import cache
from statistics import mean

import pytest
import torch
from judging import compile_case, first_samples, judge, output_of
from styles import STYLES
from zoo import REFUSED, ZOO

import snnrtl

MODELS = [*ZOO, *STYLES]


@pytest.fixture(scope="session")
def compiled(trained, tmp_path_factory):
    """A model's folder and verdict. A float graph that differs from the framework raises."""

    @cache
    def compile_once(name):
        case, folder = trained(name), tmp_path_factory.mktemp(name) / "net"
        before = {key: value.clone() for key, value in case.model.named_parameters()}
        compile_case(case, folder, verilog_samples=0)
        assert all(before[key].equal(value) for key, value in case.model.named_parameters())
        return folder, judge(case, folder)

    return compile_once


@pytest.mark.parametrize("name", MODELS)
def test_fresh_samples_come_out_as_in_the_framework(name, trained, compiled):
    case, (_, verdict) = trained(name), compiled(name)
    if case.task == "values":
        assert verdict.ours <= 1.1 * verdict.framework < 0.5 * case.fresh_y.std()
        return
    assert verdict.framework >= 60  # or agreement would mean little
    if case.is_random:
        assert verdict.ours >= verdict.framework - 4  # the two drew different spikes
    else:
        assert verdict.unchanged >= 95


@pytest.mark.xdist_group("zoo")
def test_the_zoos_predictions_on_average(compiled):
    shares = [compiled(name)[1].unchanged for name in ZOO]
    assert mean(share for share in shares if share is not None) >= 97


@pytest.mark.parametrize("name", MODELS)
def test_the_verilog_equals_the_integer_model(name, trained, compiled):
    (folder, _), x = compiled(name), first_samples(trained(name), 2)
    assert output_of(folder, x, on="icarus").equal(output_of(folder, x))


@pytest.mark.parametrize("name", ["snntorch_loop"])
def test_the_judge_notices_another_network(name, trained, compiled):
    case, (folder, _) = trained(name), compiled(name)
    weight = case.model.out.weight
    with torch.no_grad():
        weight[3] *= -1
        verdict = judge(case, folder)
        weight[3] *= -1
    assert verdict.unchanged < 95


@pytest.mark.parametrize("name", REFUSED)
def test_what_has_no_circuit_is_refused_at_its_line(name, trained, tmp_path):
    case = trained(name)
    with pytest.raises(snnrtl.InputError, match=r"zoo\.py") as refusal:
        compile_case(case, tmp_path / "net")
    assert any(word in str(refusal.value).lower() for word in case.blame)
    assert not (tmp_path / "net").exists()
