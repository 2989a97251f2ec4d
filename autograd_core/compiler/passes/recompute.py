"""Computes large maps again where a backward pass needs them, in place of storing them.

GELU's gradient needs three arrays, which all follow from its input entry by entry. Reading that
one input and repeating the arithmetic is faster than writing and reading all three.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from copy import copy

from .ir import Expr, Scope, needed_in

LARGE_BYTES = 64 << 10  # smaller arrays stay in the cache
LONGEST = 6  # chain of maps that is repeated


def recompute(scope: Scope, results: Iterable[Expr]) -> None:
    """Give each distant user of such a map its own copy of it, which then fuses with that user."""
    exprs = needed_in(scope, results := set(results))
    stored = results | {
        arg.source for x in exprs if x.kind not in ("map", "reduce") for arg in x.args
    }
    chains: dict[
        Expr, list[Expr]
    ] = {}  # a stored array, and the maps that lead from it to this one
    products, made_at, distant = 0, {}, {}
    for x in exprs:
        made_at[x] = products = products + (x.kind == "matmul")
        if x.kind != "map" or x.size * x.dtype.itemsize < LARGE_BYTES:
            continue
        large = {arg for arg in x.args if 4 * arg.source.size > x.size}
        distant[x] = {arg for arg in large if arg in chains and made_at[arg] < products}
        if len(large) == 1 and x not in stored and (arg := large.pop()).kind != "view":
            chain = chains.get(arg, [arg])
            chains[x] = [*chain, x] if len(chain) <= LONGEST else [arg, x]

    # It pays only if one array then takes the place of several.
    starts = Counter(chains[x][0] for x in set().union(*distant.values()))
    originals = {x: x.args for x in chains}
    in_order: list[Expr] = []
    for x in scope.exprs:
        for old in [arg for arg in x.args if arg in distant.get(x, ())]:
            start, *maps = chains[old]
            if starts[start] + (start in stored) > 1:
                copies = {start: start}
                for each in maps:
                    copies[each] = new = copy(each)
                    new.args = tuple(copies.get(arg, arg) for arg in originals[each])
                    in_order.append(new)
                x.args = tuple(new if arg is old else arg for arg in x.args)
        in_order.append(x)
    scope.exprs = in_order
