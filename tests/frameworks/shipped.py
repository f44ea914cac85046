"""SpikingJelly's own networks, with random weights that make each layer fire."""

import sys
from collections.abc import Callable
from functools import partial
from unittest.mock import Mock

import torch
from torch import nn
from zoo import Case

STEPS = 4
CHANNELS = 16


def _calibrated(net: nn.Module, shape: tuple[int, ...], takes_events: bool, samples: int) -> Case:
    """Batch normalisation learns its statistics, and each Linear is scaled to a like spread."""
    from spikingjelly.activation_based import functional

    functional.set_step_mode(net, "m")

    def draw():
        if takes_events:
            return torch.poisson(torch.rand(samples, *shape).expand(STEPS, -1, -1, -1, -1) / 2)
        return torch.randint(256, (samples, *shape)) / 255

    def call(x):
        functional.reset_net(net)
        return net(x if takes_events else x.unsqueeze(0).repeat(STEPS, 1, 1, 1, 1)).mean(0)

    def rescale(linear, _, output):
        factor = 2 / output.std()
        for parameter in linear.parameters():
            parameter *= factor
        return output * factor

    x, hooks = draw(), []
    for module in net.eval().modules():
        if isinstance(module, nn.BatchNorm2d):
            module.train().momentum = 1.0
            nn.init.uniform_(module.weight, 1.0, 2.0)
        elif isinstance(module, nn.Linear):
            hooks.append(module.register_forward_hook(rescale))
    with torch.no_grad():
        call(x)
        for hook in hooks:
            hook.remove()
        net.eval()
        fresh = draw()
        return Case(net, call, x, call(x).argmax(1), fresh, call(fresh).argmax(1), "classes")


def parametric(name: str, shape: tuple[int, ...], samples: int = 32) -> Case:
    from spikingjelly.activation_based import neuron
    from spikingjelly.activation_based.model import parametric_lif_net

    torch.manual_seed(31)
    net = getattr(parametric_lif_net, name)(CHANNELS, neuron.ParametricLIFNode)
    return _calibrated(net, shape, shape[0] == 2, samples)


def sew_resnet18(samples: int = 32) -> Case:
    # It imports torchvision only to download weights, and that fails beside some builds of torch.
    sys.modules.setdefault("torchvision.models.utils", Mock())
    from spikingjelly.activation_based import neuron
    from spikingjelly.activation_based.model import sew_resnet

    torch.manual_seed(32)
    net = sew_resnet.sew_resnet18(cnf="ADD", spiking_neuron=neuron.IFNode, num_classes=10)
    return _calibrated(net, (3, 32, 32), False, samples)


_SHAPES = {  # FashionMNISTNet is MNISTNet by another name
    "MNISTNet": (1, 28, 28),
    "NMNISTNet": (2, 34, 34),
    "CIFAR10Net": (3, 32, 32),
    "CIFAR10DVSNet": (2, 128, 128),
}
SHIPPED: dict[str, Callable[[], Case]] = {
    **{name: partial(parametric, name, shape) for name, shape in _SHAPES.items()},
    # PyTorch's own rounding changes one prediction, which of 32 would be over the tolerance.
    "DVSGestureNet": partial(parametric, "DVSGestureNet", (2, 128, 128), 40),
    "sew_resnet18": sew_resnet18,
}
