"""More trained models, in styles of the frameworks' tutorials that the zoo lacks."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import nn
from zoo import Case, case, digits, fit, sweeps

import snnrtl


def snntorch_rate_population() -> Case:
    """Spikes drawn inside `call`, second-order neurons, and three output neurons for each class."""
    import snntorch as snn
    from snntorch import spikegen

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc1, self.lif1 = nn.Linear(64, 64), snn.Synaptic(alpha=0.5, beta=0.8)
            self.fc2, self.lif2 = nn.Linear(64, 30), snn.Synaptic(alpha=0.5, beta=0.8)

        def forward(self, trains):
            syn1, mem1 = self.lif1.init_synaptic()
            syn2, mem2 = self.lif2.init_synaptic()
            record = []
            for step in range(trains.size(0)):
                spk1, syn1, mem1 = self.lif1(self.fc1(trains[step].flatten(1)), syn1, mem1)
                spk2, syn2, mem2 = self.lif2(self.fc2(spk1), syn2, mem2)
                record.append(spk2)
            return torch.stack(record, dim=0)

    torch.manual_seed(21)
    net, data = Net(), digits()

    def call(images):
        counts = net(spikegen.rate(images, num_steps=16)).sum(0)
        return counts.view(-1, 10, 3).sum(-1)

    fit(net, lambda x, y: F.cross_entropy(call(x) / 6, y), data, 120)
    return case(net, call, data, is_random=True)


def jelly_poisson() -> Case:
    """One layer in single-step mode; a Poisson encoder draws anew in each step."""
    from spikingjelly.activation_based import encoding, functional, layer, neuron, surrogate

    torch.manual_seed(22)
    steps, encoder, data = 24, encoding.PoissonEncoder(), digits()
    net = nn.Sequential(
        layer.Flatten(),
        layer.Linear(64, 10, bias=False),
        neuron.LIFNode(tau=2.0, surrogate_function=surrogate.ATan()),
    )

    def call(images):
        rate = 0.0
        for _ in range(steps):
            rate += net(encoder(images))
        functional.reset_net(net)
        return rate / steps

    fit(net, lambda x, y: F.cross_entropy(8 * call(x), y), data, 80, 8e-2)
    return case(net, call, data, is_random=True)


def jelly_recurrent_columns() -> Case:
    """A digit's columns are the steps; a recurrent container; a neuron that decodes itself."""
    from spikingjelly.activation_based import functional, layer, neuron, surrogate

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            cell = neuron.IFNode(surrogate_function=surrogate.ATan(), detach_reset=True)
            self.features = nn.Sequential(
                layer.Linear(8, 40), layer.LinearRecurrentContainer(cell, 40, 40)
            )
            self.head = layer.Linear(40, 10)
            functional.set_step_mode(self, "m")
            self.readout = neuron.NonSpikingLIFNode(tau=2.0, decode="mean-mem")

        def forward(self, images):
            columns = images.squeeze(1).permute(2, 0, 1)
            return self.readout(self.head(self.features(columns)))

    torch.manual_seed(23)
    net, data = Net(), digits()

    def call(images):
        functional.reset_net(net.features)
        return net(images)

    fit(net, lambda x, y: F.cross_entropy(call(x), y), data, 300, 2e-2)
    return case(net, call, data)


def norse_encoded_conv() -> Case:
    """Neurons encode the pixels; `SequentialState`; each step is written into a ready tensor."""
    import norse.torch as norse

    class Net(nn.Module):
        def __init__(self, steps=8):
            super().__init__()
            p = norse.LIFParameters(v_th=torch.tensor(0.25), alpha=torch.tensor(2.0))
            self.encoder = norse.ConstantCurrentLIFEncoder(steps, p)
            self.features = norse.SequentialState(
                nn.Conv2d(1, 8, 3), norse.LIFCell(p), nn.MaxPool2d(2), nn.Flatten()
            )
            self.out = norse.LILinearCell(8 * 3 * 3, 10)
            # A class whose potential only falls would never learn.
            nn.init.uniform_(self.out.input_weights, 0.0, 0.2)

        def forward(self, images):
            spikes = self.encoder(2 * images)
            voltages = torch.zeros(len(spikes), len(images), 10)
            hidden = last = None
            for t in range(len(spikes)):
                z, hidden = self.features(spikes[t, :], hidden)
                v, last = self.out(F.relu(z), last)
                voltages[t, :, :] = v
            peaks, _ = torch.max(voltages, 0)
            return F.log_softmax(peaks, dim=1)

    torch.manual_seed(24)
    net, data = Net(), digits()
    fit(net, lambda x, y: F.nll_loss(net(x), y), data, 120, 2e-2)
    return case(net, net, data)


def sinabs_temporal_conv() -> Case:
    """Causal Conv1d along time, the second dilated; the last steps of a leaky readout."""
    import sinabs
    import sinabs.layers as sl
    from sinabs.activation import SingleSpike

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = nn.Conv1d(16, 24, 3), nn.Conv1d(24, 24, 2, dilation=3)
            self.lif1 = sl.LIF(tau_mem=3.0, spike_fn=SingleSpike, norm_input=False)
            self.lif2 = sl.LIF(tau_mem=4.0, tau_syn=2.0, spike_fn=SingleSpike, norm_input=False)
            self.head, self.readout = nn.Linear(24, 5), sl.ExpLeak(tau_mem=8.0, norm_input=True)

        def forward(self, x):  # (samples, steps, channels)
            x = self.lif1(self.first(F.pad(x.transpose(1, 2), (2, 0))).transpose(1, 2))
            x = self.lif2(self.second(F.pad(x.transpose(1, 2), (3, 0))).transpose(1, 2))
            return self.readout(self.head(x))[:, -4:].mean(1)

    torch.manual_seed(25)
    net, data = Net(), sweeps(16, 16)

    def call(x):
        sinabs.reset_states(net)
        return net(x)

    fit(net, lambda x, y: F.cross_entropy(call(x), y), data, 120, 1e-2)
    return case(net, call, data)


def sinabs_event_frames() -> Case:
    """Counts of two polarities; time is folded into the batch by the model's own layers."""
    import sinabs
    import sinabs.layers as sl

    torch.manual_seed(26)
    steps, (images, labels) = 6, digits()
    polarities = torch.cat([images, (1 - images) / 4], dim=1)
    events = torch.poisson(polarities.unsqueeze(1).expand(-1, steps, -1, -1, -1)).clamp(max=4)
    net = nn.Sequential(
        sl.FlattenTime(),
        nn.Conv2d(2, 8, 3, padding=1, bias=False),
        sl.IAFSqueeze(num_timesteps=steps, min_v_mem=-1.0),
        sl.SumPool2d(2),
        nn.Flatten(),
        nn.Linear(8 * 4 * 4, 10, bias=False),
        sl.IAFSqueeze(num_timesteps=steps, min_v_mem=-1.0),
        nn.Unflatten(0, (-1, steps)),
    )

    def call(x):  # (samples, steps, 2, 8, 8)
        sinabs.reset_states(net)
        return net(x)

    fit(net, lambda x, y: F.cross_entropy(call(x).sum(1) / 2, y), (events, labels), 150)
    return case(net, call, (events, labels), score=lambda counts: counts.sum(1))


def own_neuron() -> Case:
    """No framework: a neuron class with a loop of its own, and samples first."""

    class Fire(torch.autograd.Function):
        @staticmethod
        def forward(ctx, distance):
            ctx.save_for_backward(distance)
            return (distance > 0).float()

        @staticmethod
        def backward(ctx, gradient):
            return gradient * (1 - ctx.saved_tensors[0].abs()).clamp(min=0)

    class Spiking(nn.Module):
        def __init__(self, leak, level=1.0):
            super().__init__()
            self.leak, self.level = nn.Parameter(torch.tensor(leak)), level

        def forward(self, currents):  # (samples, steps, ...)
            mem, spikes = 0, []
            for current in currents.unbind(1):
                mem = mem * self.leak.sigmoid() + current
                spikes.append(Fire.apply(mem - self.level))
                mem = mem * (1 - spikes[-1])
            return torch.stack(spikes, dim=1)

    class EachStep(nn.Sequential):
        def forward(self, x):
            y = super().forward(x.flatten(0, 1).contiguous())
            return y.view(*x.shape[:2], *y.shape[1:])

    def describe(module):
        decay, time = module.leak.sigmoid(), "samples_first"
        return snnrtl.Neuron(decay=decay, threshold=module.level, reset="value", time=time)

    torch.manual_seed(27)
    net = nn.Sequential(
        EachStep(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8)),
        Spiking(0.0),
        EachStep(nn.AvgPool2d(2), nn.Flatten(), nn.Linear(8 * 4 * 4, 32), nn.BatchNorm1d(32)),
        Spiking(1.0, level=0.5),
        EachStep(nn.Linear(32, 10)),
    )
    data = digits()

    def call(images):
        return net(images.unsqueeze(1).repeat(1, 4, 1, 1, 1)).mean(1)

    fit(net, lambda x, y: F.cross_entropy(call(x), y), data, 120, 1e-2)
    return case(net, call, data, neurons={Spiking: describe})


STYLES: dict[str, Callable[[], Case]] = {
    build.__name__: build
    for build in (
        snntorch_rate_population,
        jelly_poisson,
        jelly_recurrent_columns,
        norse_encoded_conv,
        sinabs_temporal_conv,
        sinabs_event_frames,
        own_neuron,
    )
}
