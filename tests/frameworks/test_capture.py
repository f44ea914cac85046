"""One trait in many forms: each must give a graph that computes what its `call` does."""

import einops
import norse.torch as norse
import numpy as np
import pytest
import sinabs
import sinabs.layers as sl
import snntorch as snn
import torch
import torch.nn.functional as F
from snntorch import spikegen, utils
from spikingjelly.activation_based import encoding, layer, neuron
from torch import nn

from snnrtl.compiler.frontend.pytorch.capture import capture
from snnrtl.compiler.fuse import fuse
from snnrtl.compiler.host_side import HostSide
from snnrtl.compiler.interpret import float_outputs

T = SAMPLES = 5  # equal, so that no size tells the two axes apart


class Net(nn.Module):
    """`code(net, x)` is its forward. Its weights are large enough for every layer to fire."""

    def __init__(self, code, **parts):
        super().__init__()
        self.code = code
        for name, part in parts.items():
            setattr(self, name, part)
        for module in self.modules():
            if getattr(module, "track_running_stats", False):
                for values in module.running_mean, module.bias:
                    nn.init.normal_(values, 0, 0.2)
                nn.init.uniform_(module.running_var, 0.5, 2)
            elif isinstance(module, nn.Linear | nn.modules.conv._ConvNd):
                nn.init.normal_(
                    module.weight, *np.array([0.5, 2]) / module.weight[0].numel() ** 0.5
                )
        self.eval()

    def forward(self, x):
        for module in self.modules():
            if isinstance(module, neuron.BaseNode):
                module.reset()
        return self.code(self, x)


def lif(mode="m"):
    return neuron.LIFNode(v_threshold=0.6, step_mode=mode)


def learnt(*shape):
    return nn.Parameter(torch.randn(shape))


def on_rows(code, mode="m", **more):
    """It takes (steps, samples, 6), and has `fc`, `lif`, `out` and `last`."""
    parts = {"fc": nn.Linear(6, 8), "lif": lif(mode), "out": nn.Linear(8, 4), "last": lif(mode)}
    return Net(code, **parts | more), (T, None, 6)


def after_spikes(code, **more):
    """`code(net, s)` gets spikes as (steps, samples, 8)."""
    return on_rows(lambda net, x: code(net, net.lif(net.fc(x))), **more)


def after_maps(code, **more):
    """`code(net, s)` gets spikes as (steps * samples, 4, 7, 7), and neurons follow it."""

    def forward(net, x):
        s = net.lif(net.conv(x).expand(T, -1, -1, -1, -1)).flatten(0, 1)
        return net.last(code(net, s).unflatten(0, (T, -1)))

    parts = {"conv": nn.Conv2d(2, 4, 3, padding=1), "lif": lif(), "last": lif()}
    return Net(forward, **parts | more), (None, 2, 7, 7)


def before_neurons(code, shape, **more):
    """`code(net, x)` gives the currents of each step."""
    return Net(lambda net, x: net.lif(code(net, x)), lif=lif(), **more), shape


def repeated(x):
    return x.expand(T, *x.shape)


def looped(step, start=0.0, end=lambda kept: kept, **more):
    """`step(net, frame, kept, t)` gives what is kept for the next step."""

    def forward(net, x):
        kept = start(x) if callable(start) else start
        for t, frame in enumerate(x):
            kept = step(net, frame, kept, t)
        return end(kept)

    return on_rows(forward, "s", **more)


def fed_back(drive, **more):
    """`drive(net, frame, the spikes so far)` gives the neurons' input."""
    return looped(
        lambda net, frame, past, t: [*past, net.lif(drive(net, frame, past))],
        lambda x: [x.new_zeros(x.shape[1], 8)] * 3,
        lambda past: torch.stack(past[3:]),
        **more,
    )


def hidden(net, frame):
    return net.out(net.lif(net.fc(frame)))


def written(net, x):
    record = torch.empty(x.shape[1], 4, T)
    for t in range(T):
        record[:, :, t] = net.last(hidden(net, x[t]))
    return record


def written_through_views(net, x):
    record = torch.zeros(T, x.shape[1], 4)
    for frame, row in zip(x, record, strict=True):
        row.add_(hidden(net, frame)).mul_(0.5)
    return record


def in_place(net, x):
    x -= 0.2
    current = net.fc(x.mul_(2))
    current[..., :3] *= -1
    current[..., 7] = 0.7
    return net.out(F.dropout(net.lif(current), 0.5, False, True))


def one_module_twice(net, x):
    first = second = torch.zeros(x.shape[1], 8)
    spikes = []
    for frame in x:
        s, first = net.lif(net.fc(frame), first)
        s, second = net.lif(net.mix(net.mix(s)), second)
        spikes.append(s)
    return torch.stack(spikes), second


def spikes_and_potentials(net, x):
    v, both = net.lif.reset_mem(), []
    for frame in x:
        s, v = net.lif(net.fc(frame), v.detach())
        both.append(torch.cat([s, v], dim=1))
    return torch.stack(both, dim=1)


def fixed_batch(net, x):
    utils.reset(net.body)
    return torch.stack([net.body(x.view(SAMPLES, -1))[0] for _ in range(T)])


def recurrent_maps(net, x):
    s, v = net.loop.reset_mem()
    total = 0
    for _ in range(T):
        s, v = net.loop(net.conv(x), s, v)
        total = total + s
    return total


def loop_over_two_layers(net, x):
    first, second, spikes = torch.zeros(x.shape[1], 8), torch.zeros(x.shape[1], 4), []
    for frame in x:
        first, second = net.lif(net.fc(frame) + net.back(second)), net.last(net.out(first))
        spikes.append(second)
    return torch.stack(spikes)


def sinabs_reset(net, x):
    sinabs.reset_states(net)
    return net.body(x)


def sinabs_body(**squeeze):
    return nn.Sequential(nn.Linear(6, 8), sl.IAFSqueeze(**squeeze), nn.Linear(8, 3))


def with_log(net, s):
    net.rate = (s.mean() / s.max()).log()
    return s


def leaky_body():
    return nn.Sequential(nn.Linear(12, 8), snn.Leaky(0.9, init_hidden=True, output=True))


def conv(*sizes, **more):
    return {"second": nn.Conv2d(*sizes, **more)}


def along_time(net, s, front, back=0):
    return net.last(net.along(F.pad(s.permute(1, 2, 0), (front, back))).permute(2, 0, 1))


def over_x(net, x):
    return net.along(x).permute(2, 0, 1)


FORMS = {
    # Inputs.
    "samples first": lambda: before_neurons(lambda n, x: x.transpose(0, 1), (None, T, 6)),
    "steps last": lambda: before_neurons(lambda n, x: x.permute(2, 0, 1), (None, 6, T)),
    "rows as steps": lambda: before_neurons(
        lambda n, x: x.view(-1, T, 4).swapaxes(0, 1), (None, 20)
    ),
    "each step twice": lambda: before_neurons(lambda n, x: x.repeat_interleave(2, 0), (T, None, 6)),
    "some steps of x": lambda: before_neurons(lambda n, x: x[1:-1], (T, None, 6)),
    "x backwards": lambda: before_neurons(lambda n, x: 2 * x.flip(0), (T, None, 6)),
    "binned steps": lambda: before_neurons(
        lambda n, x: x.unflatten(0, (T, 2)).sum(1), (2 * T, None, 6)
    ),
    "x and then silence": lambda: before_neurons(
        lambda n, x: n.fc(torch.cat([x, 0 * x.new_ones(x.shape)])), (T, None, 6), fc=nn.Linear(6, 8)
    ),
    "x less its step before": lambda: before_neurons(
        lambda n, x: 3 * (x[1:] - x[:-1]), (T, None, 6)
    ),
    "binarised": lambda: before_neurons(
        lambda n, x: 0.9 * (x > 0.3).float() + (x <= 0.1), (T, None, 6)
    ),
    "signs and sizes": lambda: before_neurons(
        lambda n, x: (x - 0.4).sign() + (x - 0.5).abs() + (x != 0), (T, None, 6)
    ),
    "clamped": lambda: before_neurons(lambda n, x: (3 * x).clamp(0.5, 1.1), (T, None, 6)),
    "channels last": lambda: before_neurons(
        lambda n, x: repeated(n.conv(((x - n.mean) / 0.3).permute(0, 3, 1, 2))),
        (None, 6, 5, 3),
        conv=nn.Conv2d(3, 4, 3, padding=1),
        mean=learnt(3),
    ),
    "cropped": lambda: before_neurons(
        lambda n, x: repeated(n.conv(x[:, :2, 1:-1, ::2])), (None, 3, 6, 8), conv=nn.Conv2d(2, 4, 3)
    ),
    "centred along time": lambda: before_neurons(
        over_x, (None, 3, T), along=nn.Conv1d(3, 4, 3, padding=1)
    ),
    "normalised, centred along time": lambda: before_neurons(
        lambda n, x: over_x(n, n.norm(x)),
        (None, 3, T),
        along=nn.Conv1d(3, 4, 3, padding=1),
        norm=nn.BatchNorm1d(3),
    ),
    "strided along time": lambda: before_neurons(
        over_x, (None, 3, 16), along=nn.Conv1d(3, 4, 4, 2)
    ),
    "two convolutions along time": lambda: before_neurons(
        over_x,
        (None, 3, 16),
        along=nn.Sequential(
            nn.Conv1d(3, 4, 3, padding=1), nn.BatchNorm1d(4), nn.MaxPool1d(2), nn.Conv1d(4, 4, 3)
        ),
    ),
    "spectrogram": lambda: before_neurons(
        lambda n, x: n.conv(x).permute(3, 0, 1, 2),
        (None, 1, 6, T),
        conv=nn.Conv2d(1, 3, 3, padding=1),
    ),
    "one step": lambda: before_neurons(lambda n, x: 2 * x[None], (None, 6)),
    "one value": lambda: before_neurons(lambda n, x: 2 * repeated(x), (None,)),
    "fixed batch": lambda: (Net(fixed_batch, body=leaky_body()), (SAMPLES, 3, 4)),
    "folded x": lambda: (Net(sinabs_reset, body=sinabs_body(num_timesteps=T)), ((None, T), 6)),
    "folded, fixed batch": lambda: (
        Net(lambda n, x: sinabs_reset(n, x.flatten(0, 1)), body=sinabs_body(batch_size=SAMPLES)),
        (SAMPLES, T, 6),
    ),
    "batches of its own": lambda: on_rows(
        lambda n, x: torch.cat(
            [(n.lif.reset(), n.lif(n.fc(part)))[1].sum(0) for part in x.split(4, 1)]
        )
    ),
    # Outputs.
    "last step": lambda: after_spikes(lambda n, s: n.out(s)[-1]),
    "range of steps": lambda: after_spikes(lambda n, s: s[1:4].mean(0)),
    "later steps": lambda: after_spikes(lambda n, s: n.out(s[2:])),
    "peak": lambda: after_spikes(lambda n, s: n.out(s).amax(0)),
    "trough": lambda: after_spikes(lambda n, s: n.out(s).min(dim=0).values),
    "mean and peak": lambda: after_spikes(
        lambda n, s: torch.cat([s.mean(0), n.out(s).max(0)[0]], 1)
    ),
    "two halves": lambda: after_spikes(lambda n, s: torch.cat([s[:2].sum(0), s[2:].sum(0)], 1)),
    "weights over all steps": lambda: after_spikes(
        lambda n, s: n.all(s.transpose(0, 1).flatten(1)), all=nn.Linear(8 * T, 3)
    ),
    "weighted steps": lambda: after_spikes(lambda n, s: (s * n.w).sum(0), w=learnt(T, 1, 1)),
    "steps by einsum": lambda: after_spikes(
        lambda n, s: torch.einsum("tbn,t->bn", s, n.w), w=learnt(T)
    ),
    "pooled over time": lambda: after_spikes(
        lambda n, s: F.adaptive_avg_pool1d(s.permute(1, 2, 0), 1).squeeze(-1)
    ),
    "pooled over time by a window": lambda: after_spikes(
        lambda n, s: F.max_pool1d(n.out(s).permute(1, 2, 0), T)
    ),
    "votes": lambda: after_spikes(lambda n, s: s.view(T, -1, 4, 2).mean((0, 3))),
    "relu behind a readout": lambda: after_spikes(lambda n, s: n.out((s.mean(0) - 0.3).relu())),
    "mean so far": lambda: looped(lambda n, f, mean, t: (mean * t + hidden(n, f)) / (t + 1)),
    "one number": lambda: after_spikes(lambda n, s: n.out(s).sum((0, 2))),
    "cumulative": lambda: after_spikes(lambda n, s: s.cumsum(0)),
    "values first": lambda: after_spikes(lambda n, s: s.permute(2, 1, 0)),
    "steps folded out": lambda: after_spikes(lambda n, s: s.flatten(0, 1)),
    "shuffled values": lambda: after_spikes(lambda n, s: s[..., [3, 0, 0, 6]]),
    "softmax of each step": lambda: after_spikes(
        lambda n, s: torch.stack([n.out(e).softmax(1) for e in s])
    ),
    "log of softmax": lambda: after_spikes(lambda n, s: n.out(s.sum(0)).log_softmax(-1).T),
    "sigmoid": lambda: after_spikes(lambda n, s: torch.sigmoid(n.out(s.mean(0)) / 4)),
    "whole counts": lambda: after_spikes(lambda n, s: s.bool().sum(0).long()),
    "skip from x": lambda: on_rows(lambda n, x: n.lif(n.fc(x)).sum(0)[:, :6] + x.mean(0) - x[-1]),
    "running mean": lambda: looped(lambda n, f, total, t: total + hidden(n, f) / T),
    "running sum of later steps": lambda: looped(
        lambda n, f, total, t: (s := hidden(n, f), total + s if t > 1 else total)[1]
    ),
    "running peak": lambda: looped(
        lambda n, f, peak, t: torch.maximum(peak, hidden(n, f)), torch.tensor(-torch.inf)
    ),
    "running peak from zero": lambda: looped(
        lambda n, f, peak, t: torch.max(peak, hidden(n, f)), torch.zeros(4)
    ),
    "leaky sum": lambda: looped(lambda n, f, v, t: 0.8 * v + hidden(n, f)),
    "leaky sum by its time constant": lambda: looped(lambda n, f, v, t: v + (hidden(n, f) - v) / 3),
    "peak of a leaky sum": lambda: looped(
        lambda n, f, vs, t: [*vs, n.keep.sigmoid() * vs[-1] + hidden(n, f)],
        [0.0],
        lambda vs: torch.stack(vs[1:]).amax(0),
        keep=learnt(4),
    ),
    "growing by cat": lambda: looped(
        lambda n, f, kept, t: torch.cat([kept, hidden(n, f)[None]]), torch.empty(0)
    ),
    "indexed writes": lambda: on_rows(written, "s"),
    "writes through views": lambda: on_rows(written_through_views, "s"),
    "spikes and potentials": lambda: on_rows(spikes_and_potentials, lif=snn.Leaky(0.8)),
    "potential as an attribute": lambda: after_spikes(lambda n, s: (n.last(n.out(s)), n.last.v)[1]),
    # Between neurons.
    "in place": lambda: on_rows(in_place),
    "unused statistics": lambda: after_spikes(with_log),
    "matmul": lambda: after_spikes(
        lambda n, s: n.last((n.a @ (s @ n.b)[..., None]).squeeze(-1)),
        a=learnt(3, 5),
        b=learnt(8, 5),
    ),
    "tensordot": lambda: after_spikes(lambda n, s: torch.tensordot(s, n.w, 1), w=learnt(8, 3)),
    "addmm": lambda: after_spikes(
        lambda n, s: torch.addmm(n.c, s.sum(0), n.b), c=learnt(5), b=learnt(8, 5)
    ),
    "einsum with heads": lambda: after_spikes(
        lambda n, s: n.last(torch.einsum("...hi,hio->...ho", s.unflatten(2, (2, 4)), n.w)),
        w=learnt(2, 4, 3),
    ),
    "learnt constants": lambda: after_spikes(
        lambda n, s: n.last(1 - s * n.gain.exp() + n.shift), gain=learnt(8), shift=learnt(1, 1, 8)
    ),
    "weight normalisation": lambda: after_spikes(
        lambda n, s: n.out(s), out=nn.utils.parametrizations.weight_norm(nn.Linear(8, 4))
    ),
    "masked": lambda: after_spikes(
        lambda n, s: n.last(n.out(torch.where(n.w > 0, s, 0.5).masked_fill(n.w > 1, 0))),
        w=learnt(8),
    ),
    "chunks": lambda: after_spikes(
        lambda n, s: n.last(torch.sub(*n.out(s).chunk(2, -1), alpha=0.5))
    ),
    "either spike": lambda: after_spikes(lambda n, s: (s[..., :4] + n.last(n.out(s))).clamp(max=1)),
    "relu between weights": lambda: after_spikes(
        lambda n, s: n.last(F.relu(n.out(s) - 1, inplace=True))
    ),
    "tokens": lambda: after_spikes(
        lambda n, s: n.mix(n.last(n.each(s.view(T, -1, 4, 2))).transpose(2, 3)),
        each=nn.Linear(2, 3),
        mix=nn.Linear(4, 2),
    ),
    "dense into a map": lambda: after_spikes(
        lambda n, s: layer.SeqToANNContainer(n.second)(n.last(n.wide(s).view(T, -1, 2, 3, 3))),
        wide=nn.Linear(8, 18),
        **conv(2, 3, 2),
    ),
    "one module twice": lambda: on_rows(one_module_twice, lif=snn.Leaky(0.8), mix=nn.Linear(8, 8)),
    "a module outside the model": lambda: (
        lambda other: after_spikes(lambda n, s: (other.reset(), other(n.out(s)))[1])
    )(lif()),
    "forward by name": lambda: after_spikes(lambda n, s: n.last.forward(n.out.forward(s))),
    "causal along time": lambda: after_spikes(
        lambda n, s: along_time(n, s, 4), along=nn.Conv1d(8, 4, 3, dilation=2, groups=2)
    ),
    "chomped along time": lambda: after_spikes(
        lambda n, s: n.last(n.along(n.out(s).permute(1, 2, 0))[..., :T].permute(2, 0, 1)),
        along=nn.Conv1d(4, 4, 3, padding=2),
    ),
    "shifted in time": lambda: after_spikes(
        lambda n, s: n.last(F.pad(n.out(s), (0, 0, 0, 0, 2, -2)))
    ),
    # Loops.
    "feedback": lambda: fed_back(
        lambda n, f, past: n.fc(f) + n.back(past[-1]), back=nn.Linear(8, 8)
    ),
    "no feedback at first": lambda: fed_back(
        lambda n, f, past: n.fc(f) + n.back(past[-1]) if len(past) > 3 else n.fc(f),
        back=nn.Linear(8, 8),
    ),
    "feedback from three steps ago": lambda: fed_back(
        lambda n, f, past: n.fc(f) - past[-1] + n.back(past[-3]), back=nn.Linear(8, 8)
    ),
    "loop over two layers": lambda: on_rows(loop_over_two_layers, "s", back=nn.Linear(4, 8)),
    "filtered input": lambda: looped(
        lambda n, f, kept, t: (i := 0.5 * kept[0] + n.fc(f), kept[1] + n.lif(i)),
        (0, 0),
        lambda kept: kept[1],
    ),
    "recurrent maps": lambda: (
        Net(
            recurrent_maps,
            conv=nn.Conv2d(2, 3, 3),
            loop=snn.RLeaky(0.8, conv2d_channels=3, kernel_size=3),
        ),
        (None, 2, 6, 6),
    ),
    "recurrent with a late bias": lambda: (
        Net(
            lambda n, x: (n.body.reset_states(), n.body(x))[1],
            body=sl.LIFRecurrent(5.0, nn.Linear(6, 6), norm_input=False),
        ),
        (None, T, 6),
    ),
    "norse in a sequence": lambda: (
        Net(
            lambda n, x: n.body(x),
            body=norse.SequentialState(
                nn.Linear(6, 8),
                norse.LIF(norse.LIFParameters(v_th=0.2)),
                nn.Linear(8, 3),
                norse.LI(),
            ),
        ),
        (T, None, 6),
    ),
    # Maps.
    "uneven padding": lambda: after_maps(
        lambda n, s: n.second(F.pad(s, (0, 1, 2, 1))), **conv(4, 3, 3, 2)
    ),
    "same padding": lambda: after_maps(
        lambda n, s: n.second(s), **conv(4, 4, (3, 2), padding="same", dilation=(2, 1), groups=4)
    ),
    "reflected padding": lambda: after_maps(
        lambda n, s: n.second(s), **conv(4, 3, 3, padding=1, padding_mode="reflect")
    ),
    "padded with ones": lambda: after_maps(
        lambda n, s: n.second(F.pad(s, (1, 1, 1, 1), value=1)), **conv(4, 3, 3)
    ),
    "max pool with padding": lambda: after_maps(
        lambda n, s: F.max_pool2d(n.second(s), 3, 2, 1), **conv(4, 3, 1)
    ),
    "pools that round up": lambda: after_maps(
        lambda n, s: F.max_pool2d(s, 2, ceil_mode=True) + F.avg_pool2d(s, 2, ceil_mode=True)
    ),
    "mean without the border": lambda: after_maps(
        lambda n, s: 2 * F.avg_pool2d(s, 3, 1, 1, count_include_pad=False)
    ),
    "uneven adaptive pools": lambda: after_maps(
        lambda n, s: F.adaptive_avg_pool2d(s, 3) + F.adaptive_max_pool2d(s, 3)
    ),
    "global pools": lambda: after_maps(lambda n, s: s.mean((2, 3)) + s.flatten(2).max(2).values),
    "excited channels": lambda: after_maps(lambda n, s: s + s.mean((2, 3), keepdim=True)),
    "larger of two maps": lambda: after_maps(
        lambda n, s: torch.maximum(s, n.second(s)), **conv(4, 4, 1)
    ),
    "stacked and summed": lambda: after_maps(
        lambda n, s: torch.stack([s, n.second(s)]).sum(0), **conv(4, 4, 1)
    ),
    "split and shuffled": lambda: after_maps(
        lambda n, s: F.channel_shuffle(torch.cat([n.second(s[:, 2:]), s[:, :2]], 1), 2),
        **conv(2, 2, 3, padding=1),
    ),
    "shortcut without weights": lambda: after_maps(
        lambda n, s: n.second(s) + F.pad(s[:, :, ::2, ::2], (0, 0, 0, 0, 1, 1)),
        **conv(4, 6, 3, 2, 1),
    ),
    "upsampled": lambda: after_maps(
        lambda n, s: n.second(F.interpolate(s, scale_factor=2)), **conv(4, 2, 3)
    ),
    "patches": lambda: after_maps(
        lambda n, s: n.each(einops.rearrange(s, "b c h w -> b (h w) c")), each=nn.Linear(4, 3)
    ),
    "einops mean": lambda: after_maps(
        lambda n, s: 2 * einops.reduce(s[..., :6, :6], "b c (h 2) (w 2) -> b c h w", "mean")
    ),
    "maps with time last": lambda: before_neurons(
        lambda n, x: F.avg_pool3d(n.conv(x), (2, 2, 1)).permute(4, 0, 1, 2, 3),
        (None, 2, 6, 6, T),
        conv=nn.Conv3d(2, 3, (3, 3, 1)),
    ),
}
ENCODERS = {
    "spikegen.rate": lambda x: spikegen.rate(x, T, gain=1.5, offset=-0.2),
    "spikegen.rate on steps": lambda x: spikegen.rate(x.repeat(T, 1, 1), time_var_input=True),
    "SpikingJelly": lambda x: torch.stack([encoding.PoissonEncoder()(x) for _ in range(T)]),
    "Norse": lambda x: norse.PoissonEncoder(T, f_max=600)(x),
    "Sinabs": lambda x: sl.Img2SpikeLayer(x.shape, T, max_rate=700, norm=1)(x),
    "rescaled noise": lambda x: torch.le(2 * torch.rand(T, *x.shape), x).float(),
    "noise above": lambda x: (torch.empty(T, *x.shape).uniform_() > x).float(),
    "counts": lambda x: torch.poisson(repeated(3 * x)),
}


def inputs(shape, samples=SAMPLES):
    """None stands for the samples."""
    sizes = (np.prod([samples if n is None else n for n in np.ravel(axis)]) for axis in shape)
    return torch.rand(*sizes)


def built(form):
    torch.manual_seed(0)
    net, shape = form()
    return net, shape, capture(net, inputs(shape))


def computed(captured, steps):
    stream = captured.graph.inputs[0].form.layout.to_stream(steps)
    return float_outputs(fuse(captured.graph), stream)


def kinds(captured):
    return [type(node.operation).__name__ for node in captured.graph.nodes]


@pytest.mark.parametrize("form", FORMS)
def test_the_graph_computes_what_the_model_does(form):
    net, shape, captured = built(FORMS[form])
    host, fresh = HostSide.from_record(captured.host.as_record()), inputs(shape, 7)
    with torch.no_grad():
        wanted = net(fresh.clone())
    wanted = wanted[0] if isinstance(wanted, tuple) else wanted
    assert len(wanted.unique()) > 1
    ours = host.from_steps(computed(captured, host.to_steps(fresh)))
    np.testing.assert_allclose(ours, wanted, atol=1e-4, strict=False)
    assert ours.shape == wanted.shape
    np.testing.assert_allclose(computed(captured, captured.x), captured.output, atol=1e-4)


@pytest.mark.parametrize("form", ENCODERS)
def test_the_host_draws_spikes_at_the_encoders_rates(form):
    encode = ENCODERS[form]
    _, _, captured = built(lambda: (on_rows(lambda n, x: n.lif(n.fc(encode(x))))[0], (None, 6)))
    np.testing.assert_array_equal(computed(captured, captured.x), captured.output)
    x = torch.linspace(0, 1, 6).repeat(2000, 1)
    ours = captured.host.to_steps(x)
    np.testing.assert_allclose(ours.mean((0, 1)), encode(x).mean((0, 1)), atol=0.06)
    np.testing.assert_array_equal(captured.host.to_steps(x[:3]), ours[:3])
