"""FireFly's CIFAR-10 network, as `snnrtl compile benchmarks/snn7.py` takes it."""

import runpy
from typing import Any

import numpy as np
from inputs import SNN7, SNN7_EXAMPLES


def build() -> dict[str, Any]:
    model, call = runpy.run_path(str(SNN7 / "model.py"))["snn7"]()
    images = np.load(SNN7 / "samples.npz")["x"][:SNN7_EXAMPLES]
    return {"model": model, "example": images.astype(np.float32), "call": call}
