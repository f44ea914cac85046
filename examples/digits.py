"""An ordinary snnTorch network for scikit-learn's 8x8 digits. See docs/tutorial.md.

`snnrtl compile examples/digits.py:build -o build/digits` compiles it from the command line.
"""

from typing import Any

import snntorch
import torch
from sklearn.datasets import load_digits
from snntorch import utils
from torch import nn

STEPS, TEST_IMAGES = 10, 400

torch.manual_seed(0)
pixels, classes = load_digits(return_X_y=True)
order = torch.randperm(len(classes))
x, y = torch.tensor(pixels).float().view(-1, 1, 8, 8)[order] / 16, torch.tensor(classes)[order]
test_x, test_y = x[:TEST_IMAGES], y[:TEST_IMAGES]

model = nn.Sequential(
    nn.Conv2d(1, 8, 3),
    nn.MaxPool2d(2),
    snntorch.Leaky(beta=0.8, init_hidden=True),
    nn.Flatten(),
    nn.Linear(8 * 3 * 3, 10),
    snntorch.Leaky(beta=0.8, init_hidden=True),
)


def evaluate(images: torch.Tensor) -> torch.Tensor:
    """Each class's spikes, with the same image shown in every step."""
    utils.reset(model)
    return torch.stack([model(images) for _ in range(STEPS)]).sum(0)


def train() -> None:
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for rows in torch.randint(TEST_IMAGES, len(y), (300, 32)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(evaluate(x[rows]), y[rows]).backward()
        optimiser.step()
    model.eval()


def build() -> dict[str, Any]:
    train()
    return {"model": model, "example": test_x, "call": evaluate, "labels": test_y}
