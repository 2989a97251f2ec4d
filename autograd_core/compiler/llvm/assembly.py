"""Writes LLVM's assembly language, with Python's operators standing for vector instructions."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..passes.ir import BOOL, INT64

INT8, INT32 = np.dtype("int8"), np.dtype("int32")
DONE, FAILED, LEAVE = range(3)  # what a kernel returns. Only a loop's head can LEAVE
SHORT_STRIDE = 4  # entries; up to this, a load and a shuffle are faster than a gather


class Lanes(NamedTuple):
    """A vector's length, and how many of its lanes hold entries. At a row's end, not all do."""

    length: int
    active: int


def type_name(dtype: np.dtype[Any], lanes: int = 0) -> str:
    if dtype.kind == "f":
        scalar = "float" if dtype.itemsize == 4 else "double"
    else:
        scalar = "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"
    return f"<{lanes} x {scalar}>" if lanes else scalar


def _suffix(dtype: np.dtype[Any], lanes: int) -> str:
    """How a type is spelled in the name of an intrinsic."""
    scalar = f"f{8 * dtype.itemsize}" if dtype.kind == "f" else type_name(dtype)
    return f"v{lanes}{scalar}" if lanes else scalar


def _list(type_: str, items: Sequence[Any]) -> str:
    return f"<{len(items)} x {type_}> <{', '.join(f'{type_} {item}' for item in items)}>"


def _mask(lanes: Lanes, stride: int = 1) -> str:
    entries = range(lanes.length * stride)
    return _list("i1", [int(i % stride == 0 and i // stride < lanes.active) for i in entries])


def _operator(for_floats: str, for_signed: str, for_unsigned: str | None = None) -> Any:
    def method(self: Vector, other: Vector | float) -> Vector:
        kind = self.dtype.kind
        name = (
            for_floats if kind == "f" else for_signed if kind == "i" else for_unsigned or for_signed
        )
        dtype = BOOL if "cmp" in name else self.dtype
        return self.f.value(f"{name} {self}, {self.like(other).text}", dtype, self.lanes)

    return method


class Vector:
    """A register or a literal. With 0 lanes it is a scalar, such as an index."""

    __slots__ = ("dtype", "f", "lanes", "text")

    def __init__(self, f: Function, text: str, dtype: np.dtype[Any], lanes: int) -> None:
        self.f, self.text, self.dtype, self.lanes = f, text, dtype, lanes

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    def like(self, x: Vector | float) -> Vector:
        return x if isinstance(x, Vector) else self.f.literal(x, self.dtype, self.lanes)

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __truediv__ = _operator("fsub", "sub"), _operator("fdiv", "")
    __floordiv__, __mod__ = _operator("", "sdiv", "udiv"), _operator("", "srem", "urem")
    __and__, __or__, __xor__ = _operator("", "and"), _operator("", "or"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr", "lshr")
    __lt__ = _operator("fcmp olt", "icmp slt", "icmp ult")
    __le__ = _operator("fcmp ole", "icmp sle", "icmp ule")
    __gt__ = _operator("fcmp ogt", "icmp sgt", "icmp ugt")
    __ge__ = _operator("fcmp oge", "icmp sge", "icmp uge")
    equals, differs = _operator("fcmp oeq", "icmp eq"), _operator("fcmp une", "icmp ne")

    def __rsub__(self, other: float) -> Vector:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Vector:
        return self.like(other) / self

    def __abs__(self) -> Vector:
        return self.intrinsic("fabs") if self.dtype.kind == "f" else (self < 0).choose(-self, self)

    def __neg__(self) -> Vector:
        if self.dtype.kind != "f":
            return 0 - self
        return self.f.value(f"fneg {self}", self.dtype, self.lanes)

    def __invert__(self) -> Vector:
        return self ^ 1  # of booleans

    def choose(self, a: Vector | float, b: Vector | float) -> Vector:
        """a where this condition holds, otherwise b."""
        like = a if isinstance(a, Vector) else b
        assert isinstance(like, Vector)
        return self.f.value(
            f"select {self}, {like.like(a)}, {like.like(b)}", like.dtype, like.lanes
        )

    def intrinsic(self, name: str, *others: Vector | float) -> Vector:
        args = [str(self.like(x)) for x in (self, *others)]
        function = f"llvm.{name}.{_suffix(self.dtype, self.lanes)}"
        return self.f.value(self.f.call(self.type, function, args), self.dtype, self.lanes)

    def times_plus(self, factor: Vector | float, addend: Vector | float) -> Vector:
        """self · factor + addend, in one instruction where the processor has one."""
        return self.intrinsic("fmuladd", factor, addend)

    def cast(self, dtype: np.dtype[Any]) -> Vector:
        old = self.dtype
        if dtype == old:
            return self
        if dtype == BOOL:
            return self.differs(0)
        grows = dtype.itemsize > old.itemsize or old == BOOL
        if old.kind == "f":
            how = "fptosi" if dtype.kind != "f" else "fpext" if grows else "fptrunc"
        elif dtype.kind == "f":
            how = "sitofp" if old.kind == "i" else "uitofp"
        elif grows:
            how = "sext" if old.kind == "i" else "zext"
        else:
            how = "trunc" if dtype.itemsize < old.itemsize else "bitcast"
        result = self._convert(how, dtype)
        # A float that does not fit would be "poison", which LLVM may assume never happens.
        return self.f.value(f"freeze {result}", dtype, self.lanes) if how == "fptosi" else result

    def reinterpret(self, dtype: np.dtype[Any]) -> Vector:
        return self._convert("bitcast", dtype)

    def _convert(self, how: str, dtype: np.dtype[Any]) -> Vector:
        return self.f.value(f"{how} {self} to {type_name(dtype, self.lanes)}", dtype, self.lanes)

    def shuffle(self, order: Sequence[int], other: Vector | None = None) -> Vector:
        """The lanes at `order`, counting on through those of `other`."""
        text = f"shufflevector {self}, {other or self}, {_list('i32', order)}"
        return self.f.value(text, self.dtype, len(order))

    def lane(self, i: int) -> Vector:
        return self.f.value(f"extractelement {self}, i32 {i}", self.dtype, 0)

    def with_lane(self, i: int, scalar: Vector) -> Vector:
        return self.f.value(f"insertelement {self}, {scalar}, i32 {i}", self.dtype, self.lanes)

    def spread(self, lanes: int) -> Vector:
        """This scalar in every lane."""
        return self.f.literal(0, self.dtype, 1).with_lane(0, self).shuffle([0] * lanes)

    def fold(self, combine: Callable[..., Vector]) -> Vector:
        """Combine the lanes into one scalar, half against half."""
        x = self
        while x.lanes > 1:
            half = x.lanes // 2
            x = combine(x.shuffle(range(half)), x.shuffle(range(half, x.lanes)))
        return x.lane(0) if x.lanes else x

    def padded(self, lanes: Lanes, filler: float) -> Vector:
        """With `filler` in the lanes that are not active."""
        if lanes.active == lanes.length:
            return self
        order = [i if i < lanes.active else lanes.length + i for i in range(lanes.length)]
        return self.shuffle(order, self.like(filler))


Index = Any  # an int, or a scalar Vector of int64


class Pointer:
    """The address of an entry. Booleans take a byte in memory and a bit in a register."""

    def __init__(self, f: Function, text: str, dtype: np.dtype[Any]) -> None:
        self.f, self.text, self.dtype = f, text, dtype
        self._stored = INT8 if dtype == BOOL else dtype

    def __add__(self, entries: Index) -> Pointer:
        if isinstance(entries, int) and entries == 0:
            return self
        text = f"getelementptr {type_name(self._stored)}, ptr {self.text}, {self.f.index(entries)}"
        return Pointer(self.f, self.f.assign(text), self.dtype)

    def differs(self, other: Pointer) -> Vector:
        return self.f.value(f"icmp ne ptr {self.text}, {other.text}", BOOL, 0)

    def to(self, dtype: np.dtype[Any]) -> Pointer:
        """The same address, for entries of another type."""
        return Pointer(self.f, self.text, dtype)

    def read(self, lanes: int = 0) -> Vector:
        """One entry, or a full vector of adjacent ones."""
        dtype = self._stored
        text = f"load {type_name(dtype, lanes)}, ptr {self.text}, align {dtype.itemsize}"
        return self.f.value(text, dtype, lanes).cast(self.dtype)

    def write(self, x: Vector) -> None:
        self.f.emit(f"store {x.cast(self._stored)}, ptr {self.text}, align {self._stored.itemsize}")

    def load(self, lanes: Lanes, stride: int = 1) -> Vector:
        """The active lanes from entries `stride` apart. No other memory is touched."""
        if stride == 0 or lanes.active == 1:
            return self.read().spread(lanes.length)
        if stride == 1 and lanes.active == lanes.length:
            return self.read(lanes.length)
        if 0 < stride <= SHORT_STRIDE:  # load the whole stretch, and keep every stride-th entry
            length = lanes.length * stride
            stretch = self._masked("load", self.f.literal(0, self._stored, length), lanes, stride)
            return stretch.shuffle(range(0, length, stride)).cast(self.dtype)
        zeros = self.f.literal(0, self._stored, lanes.length)
        return self._masked("gather", zeros, lanes, stride).cast(self.dtype)

    def store(self, x: Vector, lanes: Lanes, stride: int = 1) -> None:
        if lanes.active == 1:
            self.write(x.lane(0))
        elif stride == 1 and lanes.active == lanes.length:
            self.write(x)
        elif stride == 1 and not self.f.has_masks:
            self.write(x.shuffle(range(lanes.active)))
        elif not self.f.has_masks:
            for i in range(lanes.active):
                (self + i * stride).write(x.lane(i))
        elif 0 < stride <= SHORT_STRIDE:
            stretch = x.cast(self._stored).shuffle([i // stride for i in range(x.lanes * stride)])
            self._masked("store", stretch, lanes, stride)
        else:
            self._masked("scatter", x.cast(self._stored), lanes, stride)

    def _masked(self, verb: str, x: Vector, lanes: Lanes, stride: int) -> Vector:
        """One of LLVM's masked moves. x is what to write, or what to read in the other lanes."""
        address, spelling = f"ptr {self.text}", "p0"
        if verb in ("gather", "scatter"):
            steps = _list("i64", [lane * stride for lane in range(x.lanes)])
            each = self.f.assign(f"getelementptr {type_name(x.dtype)}, {address}, {steps}")
            address, spelling, stride = f"<{x.lanes} x ptr> {each}", f"v{x.lanes}p0", 1
        name = f"llvm.masked.{verb}.{_suffix(x.dtype, x.lanes)}.{spelling}"
        args = [address, f"i32 {x.dtype.itemsize}", _mask(lanes, stride)]
        if verb in ("load", "gather"):
            return self.f.value(self.f.call(x.type, name, [*args, str(x)]), x.dtype, x.lanes)
        self.f.emit(self.f.call("void", name, [str(x), *args]))
        return x

    def prefetch(self) -> None:
        """Ask for this cache line ahead of its use. Any address is safe."""
        args = [f"ptr {self.text}", "i32 0", "i32 2", "i32 1"]
        self.f.emit(self.f.call("void", "llvm.prefetch.p0", args))


class Variable:
    """A vector that changes inside a loop. LLVM moves it into a register."""

    def __init__(self, start: Vector) -> None:
        self._place, self._lanes = start.f.allocate(start.dtype, start.lanes), start.lanes
        self.set(start)

    def get(self) -> Vector:
        return self._place.read(self._lanes)

    def set(self, x: Vector) -> None:
        self._place.write(x)


class Function:
    """One kernel: `status kernel(addresses, slots, task, scratch)`.

    Its buffer i is at `addresses[slots[i]]`, so kernels that differ only in their buffers share
    their machine code.
    """

    def __init__(self, has_masks: bool = False) -> None:
        self.has_masks = has_masks  # without mask registers, a masked store is slower than pieces
        self.declarations: set[str] = set()
        self.task = Vector(self, "%task", INT64, 0)
        self.arguments = Pointer(self, "%slots", INT64)
        self._parameters = "ptr %addresses, ptr %slots, i64 %task, ptr %scratch"
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._block = "start"

    def text(self) -> str:
        head = f"({self._parameters}) nounwind {{\nstart:"
        return "\n".join([head, *self._allocations, *self._lines, f"ret i64 {DONE}\n}}"])

    def emit(self, line: str) -> None:
        self._lines.append(line)

    def assign(self, instruction: str) -> str:
        name = f"%v{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def value(self, instruction: str, dtype: np.dtype[Any], lanes: int) -> Vector:
        return Vector(self, self.assign(instruction), dtype, lanes)

    def call(self, result: str, name: str, args: list[str]) -> str:
        types = (arg[: arg.index(">") + 1] if arg[0] == "<" else arg.split()[0] for arg in args)
        self.declarations.add(f"declare {result} @{name}({', '.join(types)})")
        return f"call {result} @{name}({', '.join(args)})"

    @contextmanager
    def subroutine(self, *pointers: Pointer) -> Iterator[list[Pointer]]:
        """Write a function of these pointers, and call it. It has every register to itself."""
        inner = Function(self.has_masks)
        inner._parameters = ", ".join(f"ptr %p{i}" for i in range(len(pointers)))
        yield [Pointer(inner, f"%p{i}", x.dtype) for i, x in enumerate(pointers)]
        text = inner.text()
        name = f"@part{hashlib.sha256(text.encode()).hexdigest()[:16]}"  # equal ones are shared
        self.declarations |= {*inner.declarations, f"define internal i64 {name}{text}"}
        self.assign(f"call i64 {name}({', '.join(f'ptr {x.text}' for x in pointers)})")

    def literal(self, x: float, dtype: np.dtype[Any], lanes: int = 0) -> Vector:
        if dtype.kind == "f":  # LLVM wants the bits of a double, also for a float
            text = "0x" + struct.pack(">d", float(dtype.type(x))).hex()
        else:
            text = str(int(x))
        return Vector(self, f"splat ({type_name(dtype)} {text})" if lanes else text, dtype, lanes)

    def index(self, i: Index) -> Vector:
        return i if isinstance(i, Vector) else self.literal(i, INT64)

    def buffer(self, position: int, dtype: np.dtype[Any]) -> Pointer:
        return self.buffer_in_slot((self.arguments + position).read(), dtype)

    def buffer_in_slot(self, slot: Vector, dtype: np.dtype[Any]) -> Pointer:
        entry = Pointer(self, "%addresses", INT64) + slot
        return Pointer(self, self.assign(f"load ptr, ptr {entry.text}"), dtype)

    def move_buffer(self, position: int, start: Pointer) -> None:
        """Make later kernels find this buffer somewhere else."""
        entry = Pointer(self, "%addresses", INT64) + (self.arguments + position).read()
        self.emit(f"store ptr {start.text}, ptr {entry.text}")

    def scratch(self, dtype: np.dtype[Any]) -> Pointer:
        """Memory that belongs to the thread that is running this task."""
        return Pointer(self, "%scratch", dtype)

    def allocate(self, dtype: np.dtype[Any], lanes: int) -> Pointer:
        """Memory for one vector."""
        return self._local(type_name(INT8 if dtype == BOOL else dtype, lanes), dtype)

    def array(self, dtype: np.dtype[Any], entries: int) -> Pointer:
        return self._local(f"[{entries} x {type_name(dtype)}]", dtype)

    def _local(self, type_: str, dtype: np.dtype[Any]) -> Pointer:
        name = f"%local{len(self._allocations)}"
        self._allocations.append(f"{name} = alloca {type_}, align 64")
        return Pointer(self, name, dtype)

    def _begin(self, label: str) -> None:
        self.emit(f"{label}:")
        self._block = label

    @contextmanager
    def loop(self, start: Index, stop: Index, step: int = 1) -> Iterator[Index]:
        """`for i in range(start, stop, step)`, which must not be empty."""
        if isinstance(start, int) and isinstance(stop, int) and start + step >= stop:
            yield start
            return
        label, before = f"loop{len(self._lines)}", self._block
        self.emit(f"br label %{label}")
        self._begin(label)
        first = self.index(start).text
        i = self.value(f"phi i64 [{first}, %{before}], [%{label}.i, %{label}.next]", INT64, 0)
        yield i
        self.emit(f"br label %{label}.next")
        self._begin(f"{label}.next")
        self.emit(f"%{label}.i = add nsw {i}, {step}")
        again = Vector(self, f"%{label}.i", INT64, 0) < stop
        self.emit(f"br {again}, label %{label}, label %{label}.end")
        self._begin(f"{label}.end")

    @contextmanager
    def when(self, condition: Vector) -> Iterator[None]:
        label = f"when{len(self._lines)}"
        self.emit(f"br {condition}, label %{label}, label %{label}.end")
        self._begin(label)
        yield
        self.emit(f"br label %{label}.end")
        self._begin(f"{label}.end")

    def exit(self, status: int) -> None:
        self.emit(f"ret i64 {status}")
        self._begin(f"unreached{len(self._lines)}")

    def fail_unless(self, condition: Vector, status: int | None = None) -> None:
        with self.when(~condition):
            self.exit(status or FAILED)
