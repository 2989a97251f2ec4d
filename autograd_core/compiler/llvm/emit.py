"""Turns one kernel into the text of one LLVM function."""

from __future__ import annotations

from typing import NamedTuple

from ..passes.control import Head, TableKernel, WholeLoop
from ..passes.fuse import ENTRYWISE, Kernel
from .assembly import Function
from .control import emit_head, emit_table
from .linalg import emit_linalg
from .loops import Body, emit_loops
from .matmul import Product
from .moves import emit_move
from .target import Target
from .unrolled import emit_whole_loop


class Source(NamedTuple):
    text: str
    declarations: set[str]
    tasks: int = 1  # the function is called once for each
    shared_work: int = 0  # vector multiplications, if the tasks are worth sharing among threads
    scratch_bytes: int = 0


def emit(kernel: Kernel, target: Target) -> Source:
    f = Function(has_masks=target.vector_bytes == 64)
    if isinstance(kernel, TableKernel):
        emit_table(f, kernel)
        return Source(f.text(), f.declarations)
    buffers = {expr: f.buffer(i, expr.dtype) for i, expr in enumerate(kernel.buffers)}
    if isinstance(kernel, WholeLoop):
        emit_whole_loop(f, kernel, buffers, target)
        return Source(f.text(), f.declarations)
    if isinstance(kernel, Head):
        emit_head(f, kernel, buffers)
        return Source(f.text(), f.declarations)

    offsets = {x: (f.arguments + i).read() for i, x in enumerate(kernel.shifted, len(buffers))}
    buffers |= {x: buffers[x.source] + offsets.get(x, 0) for x in kernel.reads}
    tasks, shared_work, scratch_bytes = 1, 0, 0
    if kernel.product is not None:
        product = Product(f, Body(kernel, buffers), buffers, target)
        product.emit()
        tasks, shared_work = product.tasks, product.shared_work
        scratch_bytes = product.scratch_bytes
    elif kernel.root.kind in ENTRYWISE:
        tasks = emit_loops(f, Body(kernel, buffers), target)
    elif kernel.root.kind == "linalg":
        scratch_bytes = emit_linalg(f, kernel.root, buffers, target)
    else:
        tasks = emit_move(f, kernel.root, buffers, target)
    # A loop is too little work to start a thread for, but one that is running may help.
    shared_work = shared_work or int(tasks > 1)
    return Source(f.text(), f.declarations, tasks, shared_work, scratch_bytes)
