"""Runs the model once, and notes what it does to data. Neurons are leaves; constants are folded."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from snnrtl.compiler.frontend.pytorch import windows  # noqa: F401  (it adds its handlers)
from snnrtl.compiler.frontend.pytorch.arithmetic import (
    DRAWING,
    HANDLERS,
    Handler,
    Operation,
    UnbuildableError,
)
from snnrtl.compiler.frontend.pytorch.events import (
    Compare,
    Final,
    Numbers,
    Population,
    State,
    Step,
    Trace,
    Unbuildable,
    Uniform,
)
from snnrtl.compiler.frontend.pytorch.functions import (
    BRANCHING,
    CASTS,
    INDEXING,
    LOOK_ALIKES,
    MOVES,
    NOISE,
    OF_FIRST_ALONE,
    QUESTIONS,
    changes_in_place,
    name_of,
    problem_with,
)
from snnrtl.compiler.frontend.pytorch.neurons import Leaf, Result
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Tensor
from snnrtl.compiler.frontend.pytorch.numbering import Numbering
from snnrtl.compiler.frontend.pytorch.origin import Origin, here
from snnrtl.compiler.frontend.pytorch.subject import Subject
from snnrtl.compiler.host_side import FINAL_FUNCTIONS

Arguments = tuple[Any, ...]


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _parts(part)
    elif isinstance(value, torch.Tensor | np.ndarray):
        yield value


def _takes(handler: Handler, /, *args: Any, **kwargs: Any) -> bool:
    try:
        return bool(signature(handler).bind(*args, **kwargs))
    except TypeError:
        return False


def steps_of(leaf: Leaf, given: Tensor, output: Result) -> Iterator[tuple[Tensor, Tensor]]:
    """The input and the output of each step of a call."""
    return zip(leaf.steps_first(given), leaf.steps_first(output.tensor, output.time), strict=True)


def driven(leaf: Leaf, given: Tensor, output: Tensor, last: Tensor | None) -> Tensor:
    """The neurons' input in one step, after the weights inside their module."""
    drive = leaf.weights(given) if leaf.weights else given
    if not leaf.recurrent:
        return drive
    if last is None and leaf.recurrent_skips_first_step:
        return drive + torch.zeros_like(output)
    return drive + leaf.recurrent(torch.zeros_like(output) if last is None else last)


class _Guard(TorchDispatchMode):  # type: ignore[misc]
    """It sees every operation, even those that no Python function stands for."""

    def __init__(self, check: Callable[[Any, object], None]) -> None:
        super().__init__()
        self._check = check

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or else PyTorch loads its compiler, which takes seconds

    def __torch_dispatch__(
        self, func: Any, types: object, args: Arguments = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        self._check(func, (args, kwargs))
        return func(*args, **kwargs or {})


def trace_of(subject: Subject, x: Tensor) -> Trace:
    return _Tracer(subject, x).trace


class _Tracer(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, subject: Subject, x: Tensor) -> None:
        super().__init__()
        x = x.clone(memory_format=torch.contiguous_format)
        self._subject, self._numbering = subject, Numbering(x)
        self.trace = self._numbering.trace
        self._counted = Counter[str]()  # calls of each function, outside the neurons
        self._is_paused = False
        self._last_outputs: dict[Population, Tensor] = {}
        self._with_unseen_state: dict[int, Population] = {}
        output = subject.run(x, self._neuron, self, _Guard(self._check_unseen))
        self.trace.output = self._numbering.read(output)

    def __torch_function__(
        self, func: Any, types: object, args: Arguments = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if self._is_paused:
            return func(*args, **kwargs or {})
        with self._paused():
            return self._traced(func, args, kwargs or {})

    def _check_unseen(self, func: Any, arguments: object) -> None:
        """Its result would pass for a constant."""
        if self._is_paused:
            return
        with self._paused():
            if not func.is_view and any(map(self._numbering.is_data, _parts(arguments))):
                raise here(self._subject.names).refusal(
                    f"runs {func} in TorchScript or other compiled code, which hides its "
                    "operations; call the plain Python function"
                )

    def _traced(self, func: Any, args: Arguments, kwargs: dict[str, Any]) -> Any:
        name, numbering = name_of(func), self._numbering
        if name in QUESTIONS or name in LOOK_ALIKES:
            return func(*args, **kwargs)
        self._counted[name] += 1
        named = {key: value for key, value in kwargs.items() if key != "out"}
        used = args[:1] if name in OF_FIRST_ALONE else (args, named)
        data = [each for each in _parts(used) if numbering.is_data(each)]
        if data and name in BRANCHING:
            raise here(self._subject.names, name).refusal(problem_with(name))
        if name in INDEXING and any(map(numbering.is_data, _parts(args[1 : INDEXING[name]]))):
            raise here(self._subject.names, name).refusal(problem_with("nonzero"))
        is_in_place, before = changes_in_place(func, kwargs), args
        if is_in_place and data and not numbering.is_data(args[0]):
            before = args[0].clone(), *args[1:]
        state = torch.get_rng_state()
        returned = func(*args, **kwargs)
        results = [args[0]] if is_in_place else [*_parts(returned)]
        is_random = "generator" in kwargs or not torch.equal(state, torch.get_rng_state())
        if not (data or is_random):
            for result in results if is_in_place or "out" in kwargs else ():
                if numbering.shadow(result) is not None:
                    numbering.write(result, self.trace.constant(numbering.values(result)))
            return returned
        if not results:
            raise here(self._subject.names, name).refusal(problem_with("item"))
        are_views = all(numbering.shadow(each) is not None or not each.numel() for each in results)
        if is_in_place or "out" in kwargs or not are_views:
            op = Operation(
                numbering, here(self._subject.names, name), results[0], self._counted[name]
            )
            numbers = self._numbers(op, func, before, named, data, is_random, is_in_place)
            for n, result in enumerate(results):
                own = numbers[n] if n < len(numbers) else self._unbuildable(op, data, result)
                numbering.write(result, own.reshape(tuple(result.shape)))
        return returned

    def _numbers(
        self,
        op: Operation,
        func: Any,
        args: Arguments,
        kwargs: dict[str, Any],
        data: list[Tensor],
        is_random: bool,
        is_in_place: bool,
    ) -> list[Numbers]:
        """Of the first results. The others, such as the places of maxima, cannot be built."""
        name = op.origin.function
        try:
            if is_random and not (data and name in DRAWING):
                is_uniform = name in ("rand", "rand_like") or (name == "uniform" and not args[1:])
                kind = Uniform if is_uniform and not {"from", "to"} & set(kwargs) else Unbuildable
                problem = problem_with(name) if "dropout" in name else NOISE.format(name)
                return [self.trace.add(kind(origin=op.origin, problem=problem), op.shape)]
            if name in HANDLERS and _takes(HANDLERS[name], op, *args, **kwargs):
                return [HANDLERS[name](op, *args, **kwargs)]
            if name in CASTS or "dropout" in name:
                return [self._cast(op, data[0])]
            if name in ("zero", "fill", "copy"):
                return [np.broadcast_to(op.read(args[1] if args[1:] else 0), op.shape)]
            if name in MOVES:
                return self._moved(op, func, args, kwargs, is_in_place)
            if name in FINAL_FUNCTIONS:
                axis = kwargs.get("dim", args[1] if args[1:] else None)
                if axis is None and "softmax" in name:
                    axis = int(len(op.shape) not in (0, 1, 3))  # PyTorch's old default
                return [
                    op.event(
                        Final,
                        op.read(data[0]),
                        problem=problem_with(name),
                        axis=axis,
                        ordinal=op.ordinal,
                    )
                ]
        except UnbuildableError as error:
            return [self._unbuildable(op, data, op.result, str(error))]
        return []

    def _unbuildable(
        self, op: Operation, data: list[Tensor], result: Tensor, problem: str = ""
    ) -> Numbers:
        name = op.origin.function
        problem = problem or problem_with(name if result is op.result else "argmax")
        event = Unbuildable(origin=op.origin, operands=tuple(map(op.read, data)), problem=problem)
        return self.trace.add(event, tuple(result.shape))

    def _cast(self, op: Operation, value: Tensor) -> Numbers:
        numbers, value, result = op.read(value), torch.as_tensor(value), op.result
        if result.dtype == torch.bool != value.dtype and not (value < 0).any():
            return op.event(Compare, numbers, levels=np.zeros(()), fire="above")
        if not result.is_floating_point() and (value.reshape(op.shape) != result).any():
            raise UnbuildableError(problem_with("round"))
        return numbers

    def _moved(
        self, op: Operation, func: Any, args: Arguments, kwargs: dict[str, Any], is_in_place: bool
    ) -> list[Numbers]:
        """The function does to the numbers what it did to the values."""
        name = op.origin.function
        if name == "interpolate" and not kwargs.get("mode", "nearest").startswith("nearest"):
            raise UnbuildableError('interpolates between pixels; use mode="nearest"')
        if kwargs.get("accumulate"):
            raise UnbuildableError("adds by index; multiply by a constant matrix")

        def numbered(value: Any) -> Any:
            if isinstance(value, tuple | list):
                return [numbered(part) for part in value]
            return torch.from_numpy(op.read(value).astype(np.float64))

        given, kwargs = list(args), dict(kwargs)
        for place in MOVES[name]:
            if isinstance(place, int) and place < len(given) and given[place] is not None:
                given[place] = numbered(given[place])
            elif isinstance(place, str) and kwargs.get(place) is not None:
                kwargs[place] = numbered(kwargs[place])
        if name == "pad":  # it takes a plain number
            given[3:] = map(float, given[3:] if given[3:] != [None] else ())
            kwargs |= {"value": float(kwargs["value"])} if kwargs.get("value") is not None else {}
        moved = func(*given, **kwargs)
        return [
            each.numpy().astype(np.int32) for each in _parts(given[0] if is_in_place else moved)
        ]

    @contextmanager
    def _paused(self, is_paused: bool = True) -> Iterator[None]:
        before, self._is_paused = self._is_paused, is_paused
        try:
            yield
        finally:
            self._is_paused = before

    def _neuron(
        self, leaf: Leaf, method: Callable[..., Any], args: Arguments, kwargs: dict[str, Any]
    ) -> Any:
        numbering, origin = self._numbering, self._subject.origin(leaf)
        with self._paused():
            population = self._population(leaf, origin, leaf.state(args, kwargs))
            given = leaf.input(args, kwargs)
            inputs = given.clone()  # the neuron may write over its input
            numbering.write(inputs, numbering.read(given))
            returned = method(*args, **kwargs)
            output, *others = leaf.results(given, returned)
            first_number = self.trace.stop
            steps = steps_of(leaf, inputs, output)
            numbers = [self._step(population, output, *each) for each in steps]
            self._write_steps(leaf, output, numbers)
            for result in others:
                if (numbering.read(result.tensor) < first_number).any():
                    self._number_state(population, result)
        if not others:
            self._with_unseen_state[id(leaf.module)] = population
        population.calls.append(self.trace.calls)
        self.trace.calls += 1
        return returned

    def _population(self, leaf: Leaf, origin: Origin, state: list[Tensor]) -> Population:
        """That whose state this is, or a new one."""
        if not state and id(leaf.module) in self._with_unseen_state:
            return self._with_unseen_state[id(leaf.module)]
        found = set()
        for numbers in map(self._numbering.read, filter(self._numbering.is_data, state)):
            event = self.trace.event_of(numbers)
            if not (
                isinstance(event, Step | State)
                and event.population.leaf is leaf
                and event.step == len(event.population.drives) - 1
                and np.array_equal(numbers.ravel(), event.start + np.arange(event.size))
            ):
                raise origin.refusal(
                    "gets a state that is not the one from its own last step, and the hardware "
                    "keeps each neuron's state to itself; pass it back unchanged, and add any "
                    "other term to the neuron's input"
                )
            found.add(event.population)
        if len(found) > 1:
            raise origin.refusal("gets states from two of its calls; give each use its own module")
        if not found:
            self.trace.populations.append(Population(leaf, origin, not any(s.any() for s in state)))
        return found.pop() if found else self.trace.populations[-1]

    def _step(
        self, population: Population, result: Result, drive: Tensor, output: Tensor
    ) -> Numbers:
        """Weights inside the leaf are traced like any others."""
        leaf, last = population.leaf, self._last_outputs.get(population)
        if population.drives and population.shape != tuple(output.shape):
            raise population.origin.refusal(
                f"has the shapes {population.shape} and {tuple(output.shape)} in turn, with one "
                "state; give each layer a module of its own"
            )
        counted, population.shape = self._counted.copy(), tuple(output.shape)
        with self._paused(False):
            drive = driven(leaf, drive, output, last)
        self._counted = counted
        population.drives.append(np.broadcast_to(self._numbering.read(drive), population.shape))
        numbers = self._emitted(population, len(population.outputs), result.emits or "spikes")
        population.outputs.append(numbers)
        if leaf.recurrent:
            self._last_outputs[population] = output.clone()
            self._numbering.write(self._last_outputs[population], numbers)
        return numbers

    def _emitted(self, population: Population, step: int, emits: str) -> Numbers:
        operands = population.drives[step], *population.outputs[max(0, step - 1) : step]
        event = Step(
            origin=population.origin,
            operands=operands,
            population=population,
            step=step,
            emits=emits,
        )
        return self.trace.add(event, population.shape)

    def _number_state(self, population: Population, result: Result) -> None:
        leaf, stop = population.leaf, len(population.drives)
        steps = leaf.steps_first(result.tensor, result.time) if result.emits else None
        if (
            result.emits
            and steps is not None
            and len(steps) <= stop
            and steps.shape[1:] == population.shape
        ):
            numbers = [
                self._emitted(population, n, result.emits) for n in range(stop - len(steps), stop)
            ]
            return self._write_steps(leaf, result, numbers)
        problem = (
            "has an inner state that the model uses, and the hardware gives only spikes and "
            "potentials; use one of those"
        )
        event = State(
            origin=population.origin, problem=problem, population=population, step=stop - 1
        )
        self._numbering.write(result.tensor, self.trace.add(event, tuple(result.tensor.shape)))

    def _write_steps(self, leaf: Leaf, result: Result, steps: list[Numbers]) -> None:
        numbers = torch.empty(result.tensor.shape, dtype=torch.int32)
        leaf.steps_first(numbers, result.time)[...] = torch.from_numpy(np.stack(steps))
        self._numbering.write(result.tensor, numbers.numpy())
