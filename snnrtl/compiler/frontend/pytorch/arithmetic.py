"""PyTorch's functions that the hardware can compute, each as events. Names are as PyTorch's."""

from collections.abc import Callable, Sequence
from math import inf, prod
from string import ascii_letters
from typing import Any

import numpy as np
import torch

from snnrtl.compiler.frontend.pytorch.events import (
    Add,
    Array,
    Clamp,
    Compare,
    Draw,
    Event,
    Matrix,
    Numbers,
    Reduce,
    Scale,
    Uniform,
)
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Tensor
from snnrtl.compiler.frontend.pytorch.numbering import Numbering
from snnrtl.compiler.frontend.pytorch.origin import Origin

COMPARISONS = ("gt", "ge", "lt", "le", "greater", "greater_equal", "less", "less_equal")
DRAWING = (*COMPARISONS, "bernoulli", "poisson")


class UnbuildableError(Exception):
    """Its message goes on from the module's name."""


class Operation:
    """One call of a function. Its methods add events, and give their results' numbers."""

    def __init__(self, numbering: Numbering, origin: Origin, result: Tensor, ordinal: int) -> None:
        self.numbering, self.origin, self.result, self.ordinal = numbering, origin, result, ordinal
        self.is_data, self.read, self.trace = numbering.is_data, numbering.read, numbering.trace
        self.shape = tuple(result.shape)

    def event(self, kind: type[Event], /, *operands: Numbers, **fields: Any) -> Numbers:
        """Of a kind that acts on each element by itself."""
        arrays = {name: each for name, each in fields.items() if isinstance(each, np.ndarray)}
        shape = np.broadcast_shapes(*(each.shape for each in (*operands, *arrays.values())))
        fields |= {name: np.broadcast_to(each, shape) for name, each in arrays.items()}
        operands = tuple(np.broadcast_to(each, shape) for each in operands)
        return self.trace.add(kind(origin=self.origin, operands=operands, **fields), shape)

    def constant(self, value: object, verb: str = "multiplies") -> Array:
        if self.is_data(value):
            raise UnbuildableError(
                f"{verb} two values that both depend on x ({self.origin.function}), and the "
                "hardware has no such product, as attention and gates need; it multiplies only by "
                "constants. Add the two, or join them with cat and a Linear. If this is a neuron "
                "of your own, describe its class with neurons="
            )
        return self._finite(self.numbering.values(value).astype(np.float64))

    def weights(self, value: object) -> Array:
        if self.is_data(value):
            self.constant(value)
        return self._finite(self.numbering.weights(value))

    def _finite(self, values: Array) -> Array:
        if not np.isfinite(values).all():
            raise UnbuildableError("has NaN or infinity among its constants; check the training")
        return values

    def scaled(self, numbers: Numbers, factors: Any, terms: Any = 0.0) -> Numbers:
        factors, terms = (self._finite(np.asarray(each, np.float64)) for each in (factors, terms))
        noise = self.trace.event_of(numbers)
        if isinstance(noise, Uniform) and factors.size == 1 and factors > 0 and not terms.any():
            span = noise.span * factors.item()
            wider = Uniform(origin=noise.origin, problem=noise.problem, span=span)
            return self.trace.add(wider, numbers.shape)
        return self.event(Scale, numbers, factors=factors, terms=terms)

    def added(self, one: Numbers, other: Numbers, signs: tuple[float, float] = (1, 1)) -> Numbers:
        return self.event(Add, one, other, signs=signs)

    def reduced(self, numbers: Numbers, mode: str, axes: Any = None) -> Numbers:
        """Without those axes."""
        axes = np.atleast_1d(range(numbers.ndim) if axes is None or axes in ((), []) else axes)
        moved = np.moveaxis(numbers, list(axes), range(-len(axes), 0))
        shape = moved.shape[: numbers.ndim - len(axes)]
        rows = moved.reshape(prod(shape), -1)
        return self.trace.add(Reduce(origin=self.origin, operands=(rows,), mode=mode), shape)

    def weighted(self, numbers: Numbers, weights: Array, bias: Array | None = None) -> Numbers:
        """Along the last axis."""
        rows = numbers.reshape(-1, numbers.shape[-1])
        event = Matrix(origin=self.origin, operands=(rows,), weights=weights, bias=bias)
        return self.trace.add(event, (*numbers.shape[:-1], len(weights)))


Handler = Callable[..., Numbers]
HANDLERS: dict[str, Handler] = {}


def handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@handles("add", "radd", "sub", "subtract", "rsub")
def _add(op: Operation, input: Any, other: Any, alpha: float = 1) -> Numbers:
    name = op.origin.function
    first, second = (other, input) if name == "rsub" else (input, other)
    return op.added(op.read(first), op.read(second), (1, -alpha if "sub" in name else alpha))


@handles("mul", "multiply", "rmul")
def _multiply(op: Operation, input: Any, other: Any) -> Numbers:
    data, factor = (input, other) if op.is_data(input) else (other, input)
    return op.scaled(op.read(data), op.constant(factor))


@handles("div", "divide", "true_divide", "truediv")
def _divide(op: Operation, input: Any, other: Any, rounding_mode: None = None) -> Numbers:
    if rounding_mode:
        raise UnbuildableError("rounds a quotient; leave out rounding_mode")
    with np.errstate(divide="ignore"):
        return op.scaled(op.read(input), 1 / op.constant(other, "divides"))


@handles("neg", "negative")
def _negate(op: Operation, input: Tensor) -> Numbers:
    return op.scaled(op.read(input), -1)


@handles("addcmul")
def _add_product(
    op: Operation, input: Any, tensor1: Any, tensor2: Any, value: float = 1
) -> Numbers:
    if not (op.is_data(tensor1) or op.is_data(tensor2)):
        return op.scaled(op.read(input), 1, value * op.constant(tensor1) * op.constant(tensor2))
    return op.added(op.read(input), _multiply(op, tensor1, tensor2), (1, value))


@handles("lerp")
def _blend(op: Operation, input: Tensor, end: Tensor, weight: Any) -> Numbers:
    share = op.constant(weight)
    return op.added(op.scaled(op.read(input), 1 - share), op.scaled(op.read(end), share))


@handles("batch_norm")
def _normalise(
    op: Operation,
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor = None,
    bias: Tensor = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Numbers:
    if training:
        raise UnbuildableError(
            "normalises by the batch's own statistics, as in training mode, and the hardware takes "
            "one sample at a time; train it with track_running_stats=True, and call model.eval()"
        )
    factors = (1 if weight is None else op.constant(weight)) / np.sqrt(
        op.constant(running_var) + eps
    )
    terms = (0 if bias is None else op.constant(bias)) - factors * op.constant(running_mean)
    by_channel = (-1, *[1] * (input.ndim - 2))
    return op.scaled(op.read(input), factors.reshape(by_channel), terms.reshape(by_channel))


@handles("sum", "mean")
def _sum(op: Operation, input: Tensor, dim: Any = None, *_: Any, **more: Any) -> Numbers:
    total = op.reduced(op.read(input), "sum", more.get("axis", dim))
    return total if op.origin.function == "sum" else op.scaled(total, total.size / input.numel())


@handles("max", "amax", "maximum", "min", "amin", "minimum")
def _extreme(op: Operation, input: Tensor, dim: Any = None, *_: Any, **more: Any) -> Numbers:
    is_least, other = "min" in op.origin.function, more.get("other", dim)
    if isinstance(other, torch.Tensor):
        numbers, dim = np.stack(np.broadcast_arrays(op.read(input), op.read(other)), axis=-1), -1
    else:
        numbers, dim = op.read(input), more.get("axis", dim)
    if is_least:
        return op.scaled(op.reduced(op.scaled(numbers, -1), "max", dim), -1)
    return op.reduced(numbers, "max", dim)


@handles("cumsum")
def _running_sum(op: Operation, input: Tensor, dim: int, dtype: object = None) -> Numbers:
    totals = np.moveaxis(op.read(input), dim, 0)
    for n, own in enumerate(totals.copy()):
        totals[n] = op.added(totals[n - 1] if n else np.zeros_like(own), own)
    return np.moveaxis(totals, 0, dim)


@handles("linear")
def _linear(op: Operation, input: Tensor, weight: Tensor, bias: Tensor = None) -> Numbers:
    if not op.is_data(input) or op.is_data(bias):
        product = _matmul(op, input, weight.t())
        return product if bias is None else op.added(product, op.read(bias))
    rows = op.weights(torch.atleast_2d(weight))
    terms = None if bias is None else op.weights(bias.expand(len(rows)))
    return op.weighted(op.read(input), rows, terms)


@handles("addmm")
def _addmm(
    op: Operation, input: Tensor, mat1: Tensor, mat2: Tensor, beta: float = 1, alpha: float = 1
) -> Numbers:
    return op.added(op.read(input), _matmul(op, mat1, mat2), (beta, alpha))


@handles("matmul", "mm", "bmm", "mv")
def _matmul(op: Operation, input: Tensor, other: Tensor) -> Numbers:
    left, right = "...ij" if input.ndim > 1 else "j", "...jk" if other.ndim > 1 else "j"
    return _einsum(
        op, f"{left},{right}->...{'i' * (input.ndim > 1)}{'k' * (other.ndim > 1)}", input, other
    )


@handles("tensordot")
def _tensordot(op: Operation, a: Tensor, b: Tensor, dims: Any = 2) -> Numbers:
    pairs = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    left, right = ascii_letters[: a.ndim], list(ascii_letters[a.ndim :][: b.ndim])
    for one, other in zip(*pairs, strict=True):
        right[other] = left[one]
    return _einsum(op, f"{left},{''.join(right)}", a, b)


@handles("einsum")
def _einsum(op: Operation, equation: str, *tensors: Any) -> Numbers:
    tensors = tuple(tensors[0]) if isinstance(tensors[0], list | tuple) else tensors
    subscripts, result = _subscripts(equation, [each.ndim for each in tensors])
    first = next((n for n, each in enumerate(tensors) if op.is_data(each)), 0)
    numbers, own = op.read(tensors[first]), subscripts.pop(first)
    constants = [op.constant(each) for n, each in enumerate(tensors) if n != first]
    theirs = "".join(dict.fromkeys("".join(subscripts)))
    if len(set(own)) < len(own):
        raise UnbuildableError("takes a diagonal in einsum; take it by indexing")
    inner = "".join(each for each in own if each in theirs)
    if inner and not set(inner) & set(result) and set(own) <= set(inner + result):
        kept = "".join(each for each in own if each not in inner)
        new = "".join(each for each in result if each not in own)
        weights = np.einsum(f"{','.join(subscripts)}->{new}{inner}", *constants)
        numbers, shape = np.einsum(f"{own}->{kept}{inner}", numbers), weights.shape[: len(new)]
        leading, rows = numbers.shape[: len(kept)], op.weights(weights.reshape(prod(shape), -1))
        product = op.weighted(numbers.reshape(*leading, -1), rows).reshape(*leading, *shape)
        return np.asarray(np.einsum(f"{kept}{new}->{result}", product))
    every = "".join(dict.fromkeys(result + own + theirs))
    numbers = _spread(numbers, own, every)
    if constants:
        factors = np.einsum(f"{','.join(subscripts)}->{theirs}", *constants)
        numbers = op.scaled(numbers, _spread(factors, theirs, every))
    summed = list(range(len(result), len(every)))
    return op.reduced(numbers, "sum", summed) if summed else numbers


def _subscripts(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """With a letter for every axis."""
    left, arrow, result = equation.replace(" ", "").partition("->")
    spare = "".join(each for each in ascii_letters if each not in equation)
    hidden = [
        rank - len(own.replace("...", "")) for own, rank in zip(left.split(","), ranks, strict=True)
    ]
    if not arrow:
        result = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    subscripts = [
        own.replace("...", spare[:count][::-1])
        for own, count in zip(left.split(","), hidden, strict=True)
    ]
    return subscripts, result.replace("...", spare[: max(hidden)][::-1])


def _spread(array: Array, own: str, every: str) -> Array:
    ordered = np.einsum(f"{own}->{''.join(each for each in every if each in own)}", array)
    return np.expand_dims(ordered, [n for n, each in enumerate(every) if each not in own])


@handles("relu", "relu6", "hardtanh", "clamp", "clip", "clamp_min", "clamp_max")
def _clamp(op: Operation, input: Tensor, *limits: Any, **named: Any) -> Numbers:
    name = op.origin.function
    if name in ("relu", "relu6"):
        limits = 0, 6 if name == "relu6" else None
    elif name == "hardtanh":
        limits = *limits[:2], *(named.get("min_val", -1), named.get("max_val", 1))[len(limits) :]
    elif name == "clamp_max":
        limits = None, *limits
    low, high = (*limits, *(named.get("min"), named.get("max"))[len(limits) :])[:2]
    if any(op.is_data(each) or np.size(op.numbering.values(each)) > 1 for each in (low, high)):
        raise UnbuildableError("clamps between tensors; give one number for each limit")
    low, high = -inf if low is None else float(low), inf if high is None else float(high)
    return op.event(Clamp, op.read(input), low=low, high=high)


@handles(*COMPARISONS)
def _compare(op: Operation, input: Any, other: Any) -> Numbers:
    name = op.origin.function
    high, low = (input, other) if name.startswith("g") else (other, input)
    is_strict = name in ("gt", "lt", "greater", "less")
    for noise, rates, is_below in (low, high, True), (high, low, False):
        if op.is_data(noise) and isinstance(drawn := op.trace.event_of(op.read(noise)), Uniform):
            chances = op.scaled(op.read(rates), (1 if is_below else -1) / drawn.span, 1 - is_below)
            return op.event(
                Draw, chances, kind="bernoulli", ordinal=op.ordinal, noise=op.read(noise)
            )
    if op.is_data(high) and op.is_data(low):
        numbers, levels = op.added(op.read(high), op.read(low), (1, -1)), np.zeros(())
    else:
        data, level = (high, low) if op.is_data(high) else (low, high)
        # PyTorch compares in the data's own precision.
        levels = op.constant(torch.as_tensor(level, dtype=torch.result_type(data, level)))
        numbers = op.read(data)
        if data is low:
            numbers, levels = op.scaled(numbers, -1), -levels
    return op.event(
        Compare, numbers, levels=np.asarray(levels), fire="above" if is_strict else "at"
    )


def _sides(op: Operation, numbers: Numbers) -> list[Numbers]:
    return [numbers, op.scaled(numbers, -1)]


@handles("abs", "absolute")
def _size(op: Operation, input: Tensor) -> Numbers:
    one, other = (op.event(Clamp, each, low=0, high=inf) for each in _sides(op, op.read(input)))
    return op.added(one, other)


@handles("sign", "ne", "not_equal")
def _differ(op: Operation, input: Tensor, other: Any = 0) -> Numbers:
    sides = _sides(op, op.added(op.read(input), op.read(other), (1, -1)))
    above, below = (op.event(Compare, each, levels=np.zeros(()), fire="above") for each in sides)
    return op.added(above, below, (1, -1 if op.origin.function == "sign" else 1))


@handles("bernoulli", "poisson")
def _draw(op: Operation, input: Tensor, p: Any = None, generator: object = None) -> Numbers:
    rates = np.broadcast_to(op.read(input if p is None else p), op.shape)
    return op.event(Draw, rates, kind=op.origin.function, ordinal=op.ordinal)


@handles("where")
def _choose(op: Operation, condition: Tensor, input: Any, other: Any) -> Numbers:
    if condition.dtype != torch.bool:  # the method, whose own tensor comes first
        condition, input = input, condition
    if not op.is_data(condition):
        return np.where(op.numbering.values(condition), op.read(input), op.read(other))
    if op.is_data(input) or op.is_data(other):
        raise UnbuildableError(
            "chooses between values by a condition that depends on the data (where), which is a "
            "product of two activations. If this is a neuron's reset, describe its class with "
            "neurons="
        )
    otherwise = op.constant(other)
    return op.scaled(op.read(condition), op.constant(input) - otherwise, otherwise)
