"""Which names a function's code mentions, and how much can depend on each.

We cannot see a function read a global or an attribute, but its bytecode lists every one it might.
A variable is spelt `x` here, an attribute `.x`, and a string, which may be a dict's key, `[x`.
"""

from __future__ import annotations

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

# Only added to, as in `n += 1`; handed to something whose result is dropped; or computed with.
TALLIED, PASSED, USED = range(3)

ADDING = {".append", ".add", ".extend", ".write"}
REPORTING = {*ADDING, "next", ".debug", ".info", ".warning"}
BY_NAME = {"getattr", "hasattr", "setattr"}
ALL_ATTRIBUTES = {"vars", "globals", "attrgetter", "asdict", "astuple"}


class Mentions(NamedTuple):
    uses: dict[str, int]
    globals: set[str]
    imports: set[str]
    computes_names: bool  # as in `getattr(self, f"layer{i}")`, which may read any attribute


@lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    """Those of the code and of the functions inside it. Callers must not edit the result."""
    uses: dict[str, int] = {}
    globals_, imports, computes_names = set(), set(), False
    for statement in _statements(code):
        names = list(map(_name, statement))
        for name, use in zip(names, _uses(statement, names), strict=True):
            if name:
                uses[name] = max(use, uses.get(name, use))
        globals_ |= {x.argval for x in statement if x.opname.endswith("_GLOBAL")}
        imports |= {x.argval for x in statement if x.opname == "IMPORT_NAME"}
        if BY_NAME.intersection(names):
            spelt = _last_strings(statement)
            uses |= {f".{name}": USED for name in spelt}
            computes_names |= len(spelt) < sum(name in BY_NAME for name in names)
    computes_names |= ".__dict__" in uses or any(x.lstrip(".") in ALL_ATTRIBUTES for x in uses)
    return Mentions(uses, globals_, imports, computes_names)


def _statements(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """Runs of instructions, each ending where a value is stored, dropped, tested or returned."""
    run = []
    for x in dis.get_instructions(code):
        if isinstance(x.argval, CodeType):
            yield from _statements(x.argval)
        if x.opname not in ("RESUME", "NOP", "NOT_TAKEN", "PUSH_NULL", "PRECALL", "EXTENDED_ARG"):
            run.append(x)
        if x.opname.startswith(("STORE_", "POP_TOP", "RETURN_", "FOR_ITER")) or "JUMP" in x.opname:
            yield run
            run = []
    if run:
        yield run


def _name(x: dis.Instruction) -> str:
    if x.opname.endswith(("_ATTR", "_METHOD", "IMPORT_FROM")):
        return f".{x.argval}"
    if x.opname.endswith(("_GLOBAL", "_DEREF")):
        return x.argval
    return f"[{x.argval}" if x.opname == "LOAD_CONST" and type(x.argval) is str else ""


def _uses(statement: list[dis.Instruction], names: list[str]) -> list[int]:
    opnames = [x.opname for x in statement]
    # The `self.log.append` of `self.log.append(x)`, or the `self.counts` of `self.counts[k] += 1`.
    start = next((i for i, opname in enumerate(opnames) if opname.startswith("LOAD_")), 0)
    end = next((i for i in range(start + 1, len(names)) if names[i][:1] != "."), len(names))
    head, lowered = names[start:end], {}

    if head == ["print"] and (opnames[-1] == "POP_TOP" or "JUMP" in opnames[-1]):
        lowered = dict.fromkeys(names, TALLIED)
    elif opnames[-1] == "POP_TOP":
        lowered = dict.fromkeys(head if REPORTING.isdisjoint(names) else names, PASSED)
        if head == ["next"] and len(names) > 3:
            lowered[names[-3]] = TALLIED
    elif opnames[-1] == "STORE_SUBSCR" and "COPY" in opnames:
        keys = [name for name in names[: opnames.index("COPY")] if name[:1] == "["]
        lowered = dict.fromkeys([head[-1], *keys], TALLIED)
    elif opnames[-1] == "STORE_SUBSCR":
        lowered = {x: PASSED for x in names if names.count(x) > 1 or x in names[-3:]}
    elif opnames[-1].startswith("STORE_") and not _is_copied(statement):
        lowered = {names[-1]: PASSED if "CALL" in opnames else TALLIED}
    pairs = zip(names, [*names[1:], ""], strict=True)
    return [TALLIED if after in ADDING else lowered.get(name, USED) for name, after in pairs]


def _is_copied(statement: list[dis.Instruction]) -> bool:
    """Whether the stored value is also used, as in `y = self.n = self.n + 1`."""
    opnames = [x.opname for x in statement if not x.opname.startswith("LOAD_")]
    return opnames[-2:-1] == ["COPY"]


def _last_strings(statement: list[dis.Instruction]) -> list[str]:
    """The strings that end a call's arguments, or that only a default follows."""
    found, opnames = [], [x.opname for x in statement]
    for i, x in enumerate(statement[:-2]):
        has_default = opnames[i + 1].startswith("LOAD_") and opnames[i + 2] == "CALL"
        if _name(x)[:1] == "[" and (opnames[i + 1] == "CALL" or has_default):
            found.append(x.argval)
    return found
