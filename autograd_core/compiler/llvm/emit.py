"""Turns one kernel into the text of one LLVM function."""

from __future__ import annotations

from typing import NamedTuple

from ..passes.fuse import ENTRYWISE, Kernel
from .assembly import Function
from .loops import Body, emit_loops
from .matmul import Product
from .moves import emit_move
from .target import Target


class Source(NamedTuple):
    text: str
    declarations: set[str]
    tasks: int = 1  # the function is called once for each
    shared_work: int = 0  # vector multiplications, if the tasks are worth sharing among threads
    scratch_bytes: int = 0


def emit(kernel: Kernel, target: Target) -> Source:
    f = Function(has_masks=target.vector_bytes == 64)
    buffers = {expr: f.buffer(i, expr.dtype) for i, expr in enumerate(kernel.buffers)}
    if kernel.product is not None:
        product = Product(f, Body(kernel, buffers), buffers, target)
        product.emit()
        return Source(
            f.text(), f.declarations, product.tasks, product.shared_work, product.scratch_bytes
        )
    if kernel.root.kind in ENTRYWISE:
        emit_loops(f, Body(kernel, buffers), target)
    else:
        emit_move(f, kernel.root, buffers, target)
    return Source(f.text(), f.declarations)
