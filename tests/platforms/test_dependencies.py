"""An install asks only for what has a wheel on that system."""

import platform
import runpy
import sys
import sysconfig
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from autograd_core.compiler.runtime.support import OLDEST_LLVMLITE

dependencies = runpy.run_path(str(Path(__file__).parents[2] / "setup.py"))["dependencies"]
ALWAYS = {"numpy", "scipy", "graphviz", "matplotlib", "tqdm", "safetensors"}
BOTH = {"llvmlite", "pygraphviz"}


def asked(system, machine, python="3.13", libc=("glibc", "2.28"), bits=64, has_gil=True):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(sys, "maxsize", 2 ** (bits - 1) - 1)
        patch.setattr(platform, "libc_ver", lambda: libc)
        patch.setattr(sysconfig, "get_config_var", lambda _: not has_gil)
        lines = dependencies()
    facts = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    return {x.name: x for x in map(Requirement, lines) if not x.marker or x.marker.evaluate(facts)}


@pytest.mark.parametrize(
    ("system", "machine", "details", "expected"),
    [
        ("linux", "x86_64", {}, BOTH),
        ("linux", "aarch64", {}, BOTH),
        ("win32", "AMD64", {"libc": ("", "")}, BOTH),
        ("darwin", "arm64", {"libc": ("", "")}, BOTH),
        ("darwin", "x86_64", {}, BOTH),
        ("darwin", "x86_64", {"python": "3.14"}, {"pygraphviz"}),
        ("win32", "ARM64", {}, set()),
        ("win32", "AMD64", {"bits": 32}, set()),
        ("linux", "x86_64", {"libc": ("", "")}, set()),  # Alpine, before Python 3.14
        ("linux", "x86_64", {"libc": ("musl", "1.2.5")}, set()),
        ("linux", "x86_64", {"libc": ("glibc", "2.17")}, set()),
        ("linux", "x86_64", {"has_gil": False}, set()),
        ("linux", "armv7l", {}, set()),
    ],
)
def test_only_what_has_a_wheel_is_asked_for(system, machine, details, expected):
    assert asked(system, machine, **details).keys() == ALWAYS | expected


def test_the_floor_of_llvmlite_is_the_oldest_that_compiles_and_leaves_numba_its_own():
    allowed = asked("linux", "x86_64")["llvmlite"].specifier
    major, minor = OLDEST_LLVMLITE
    assert f"{major}.{minor}.0" in allowed and f"{major}.{minor - 1}.0" not in allowed
    assert "0.46.0" in allowed  # numba 0.63's
