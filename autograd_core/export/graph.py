"""An ONNX graph, written equation by equation."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..tracing.examples import example_of
from ..tracing.program import Program, Var
from ..transforms.tape import is_built_in
from .batches import ExportError, Size, Stretched

OPSET, IR_VERSION = 18, 8  # of 2022, which runtimes have had time to follow


class Named(NamedTuple):
    """A value of the program, and its name in the graph."""

    name: str
    var: Var


class Graph:
    """The nodes so far. Methods take and give the names of values.

    A form of an op is `form(graph, output's Var, *Named inputs, **settings)`.
    """

    def __init__(self, forms: Mapping[str, Callable[..., Any]]) -> None:
        self.forms = forms
        self.nodes: list[onnx.NodeProto] = []
        self.arrays: list[onnx.TensorProto] = []
        self._taken: set[str] = set()
        self._constants: dict[Any, str] = {}
        self._numbers = itertools.count()
        self._rows = ""

    def model(
        self, program: Program, inputs: Sequence[str], outputs: Sequence[str]
    ) -> onnx.ModelProto:
        self._taken.update(inputs)
        outputs = [self.fresh(name) for name in outputs]
        self._rows = self.add("Shape", inputs[0], end=1)
        weights = [
            self.constant(example_of(tensor), name=var.name)
            for tensor, var in zip(program.reads, program.inputs[len(inputs) :], strict=True)
        ]
        for name, result in zip(outputs, self.write(program, [*inputs, *weights]), strict=True):
            self.nodes.append(helper.make_node("Identity", [result], [name]))
        used = {name for node in _every_node(self.nodes) for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "model",
            list(map(_described, inputs, program.inputs)),
            list(map(_described, outputs, program.outputs)),
            [array for array in self.arrays if array.name in used],
        )
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="autograd-core",
        )
        try:
            onnx.checker.check_model(model, full_check=True)
        except onnx.shape_inference.InferenceError as error:
            raise ExportError(
                f"ONNX lacks an op for these types. Convert the values to floats. ({error})"
            ) from None
        return model

    def write(self, program: Program, inputs: Sequence[str]) -> list[str]:
        """Add a program's equations, and give the names of its outputs."""
        names = dict(zip(program.inputs, inputs, strict=True))

        def named(var: Var) -> Named:
            if var not in names:
                names[var] = self._made(var)
            return Named(names[var], var)

        for op, sources, settings, targets in program.equations:
            if op.name not in self.forms or not is_built_in(op):
                raise ExportError(
                    f"the op {op.name!r} has no ONNX form. Write that step with other ops, or "
                    "export the part of the model that comes before it."
                )
            made = self.forms[op.name](self, targets[0], *map(named, sources), **settings)
            names.update(zip(targets, [made] if isinstance(made, str) else made, strict=True))
        return [named(y).name for y in program.outputs]

    def _made(self, var: Var) -> str:
        value = var.value
        if isinstance(value, Size):
            return self.cast(self.scalar(value), var.dtype)
        if not isinstance(value, Stretched):
            return self.constant(value, var.dtype)
        core = self.constant(value.core)
        if value.step is not None:
            line = [n if i == value.axis else 1 for i, n in enumerate(var.shape)]
            places = self.reshape(self.cast(self.range(line[value.axis]), var.dtype), line)
            core = self.add("Add", core, self.add("Mul", self.constant(value.step), places))
        return self.add("Expand", core, self.sizes(var.shape))

    def inner(self, inputs: Sequence[Var], outputs: Sequence[Var], body: Any) -> onnx.GraphProto:
        """The graph of a loop or a branch. `body` maps its inputs' names to its outputs'."""
        outer, self.nodes = self.nodes, []
        names = [self.fresh() for _ in inputs]
        results = [self.add("Identity", name) for name in body(*names)]
        nodes, self.nodes = self.nodes, outer
        described = list(map(_described, names, inputs)), list(map(_described, results, outputs))
        return helper.make_graph(nodes, self.fresh(), *described)

    def fresh(self, name: str | None = None) -> str:
        while name is None or name in self._taken:
            name = f"{name or 'v'}_{next(self._numbers)}"
        self._taken.add(name)
        return name

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.add_several(op, inputs, 1, **attributes)[0]

    def add_several(
        self, op: str, inputs: Sequence[str], count: int, **attributes: Any
    ) -> list[str]:
        outputs = [self.fresh() for _ in range(count)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs

    def constant(self, value: Any, dtype: Any = None, name: str | None = None) -> str:
        array = np.asarray(value, dtype)
        key = name, array.shape, array.dtype, array.tobytes()
        if key not in self._constants:
            self._constants[key] = self.fresh(name)
            self.arrays.append(numpy_helper.from_array(array, self._constants[key]))
        return self._constants[key]

    def cast(self, name: str, dtype: Any, known: Any = None) -> str:
        """The value in that type. Nothing is added if its `known` type is the same."""
        if known is not None and known == dtype:
            return name
        return self.add("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def typed(self, x: Named, dtype: Any) -> str:
        """x with that type, since ONNX never promotes."""
        return self.cast(x.name, dtype, x.var.dtype)

    def number(self, value: Any, dtype: Any) -> Named:
        return Named(self.constant(value, dtype), Var(np.zeros((), dtype)))

    def sizes(self, sizes: Sequence[Any]) -> str:
        """A vector of integers, of which some may follow the number of rows."""
        offsets = self.constant([getattr(n, "offset", n) for n in sizes], np.int64)
        if not any(isinstance(n, Size) for n in sizes):
            return offsets
        slopes = self.constant([getattr(n, "slope", 0) for n in sizes], np.int64)
        return self.add("Add", self.add("Mul", self._rows, slopes), offsets)

    def scalar(self, size: Any) -> str:
        return self.reshape(self.sizes([size]), ())

    def range(self, size: Any) -> str:
        return self.add("Range", self.scalar(0), self.scalar(size), self.scalar(1))

    def reshape(self, name: str, shape: Sequence[Any]) -> str:
        return self.add("Reshape", name, self.sizes(shape), allowzero=1)


def _described(name: str, var: Var) -> onnx.ValueInfoProto:
    shape = ["batch" if n == Size(1, 0) else None if isinstance(n, Size) else n for n in var.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(var.dtype), shape)


def _every_node(nodes: Any) -> list[onnx.NodeProto]:
    inner = [a.g.node for node in nodes for a in node.attribute if a.HasField("g")]
    return [*nodes, *(node for graph in inner for node in _every_node(graph))]
