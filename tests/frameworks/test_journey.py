"""What a user with a trained model types: the tutorial, the command line, and mistakes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import snntorch
import torch
from support import ROOT, examples

import snnrtl


def test_the_tutorial_runs(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"))
    [script] = examples("docs/tutorial.md", "python")
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "weights have" in done.stdout and "crosses the port once" in done.stdout


def test_the_command_line_takes_a_function_and_run_needs_no_torch(cli):
    done = cli("compile -o net --json --verilog-samples 0", f"{ROOT}/examples/digits.py:build")
    assert json.loads(done.out)["comparisons"][-1]["same_predictions"] >= 396
    np.savez("in.npz", x=np.random.default_rng(0).random((3, 1, 8, 8)))
    line = ["run", "net", "--input", "in.npz", "--output", "out.npz", "--on", "model"]
    script = (
        f"import sys; sys.modules['torch'] = None; from snnrtl.cli import main; exit(main({line}))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert np.load("out.npz")["output"].shape == (3, 10)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def other(): pass", "has no function 'build'"),
        ("def build():\n    return 1 / 0", "model.py:2 raised ZeroDivisionError"),
        ("def build():\n    return 7", "it must return (model, x)"),
        ("def build():\n    return 7, [[0]]", "give a torch.nn.Module"),
    ],
)
def test_a_bad_model_file_is_named(cli, text, message):
    Path("model.py").write_text(text)
    failed = cli("compile model.py:build -o net")
    assert failed.status == 2 and message in failed.err


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.fc, self.cells = torch.nn.Linear(6, 3), snntorch.Leaky(beta=1.0, threshold=0.5)
        self.fc.weight.data.abs_()

    def forward(self, x):
        state = self.cells.reset_mem()
        spikes = []
        for _ in range(30):
            fired, state = self.cells(self.fc(x), state)
            spikes.append(fired)
        return torch.stack(spikes).mean(0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"example": None}, "needs example="),
        ({"framework": "snntorch"}, "framework is for a NIR file"),
        ({"labels": torch.zeros(7)}, "the example has 40 samples"),
        ({"score": lambda rates: rates.sum(0)}, r"score gives the shape \(3,\)"),
        ({"input_range": (0, 0.01)}, "allowed: numbers from 0 to 0.01"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(snnrtl.InputError, match=message):
        snnrtl.compile(Counter().eval(), "net", **{"example": torch.rand(40, 6) / 4} | options)
    assert not Path("net").exists()


def test_a_mean_over_the_steps_may_be_counted():
    model, x = Counter().eval(), torch.rand(40, 6) / 4
    snnrtl.compile(model, "net", example=x, mode="count", tolerance=10, verilog_samples=0)
    rates = snnrtl.run(Path("net"), {"x": x.requires_grad_()}, on="icarus").outputs["output"]
    assert rates.any() and np.abs(rates - model(x).detach().numpy()).max() < 1.5 / 30
