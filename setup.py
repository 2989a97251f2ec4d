"""Leaves out llvmlite and pygraphviz where the want of their wheels would fail the whole install.

The markers in pyproject.toml do most of that, but none can tell Alpine from other Linux, or a
32-bit or free-threaded Python from a usual one.
"""

import platform
import sys
import sysconfig
import tomllib
from pathlib import Path


def has_wheels() -> bool:
    if sys.platform == "linux":
        library, version = platform.libc_ver()
        if library != "glibc" or tuple(map(int, version.split(".")[:2])) < (2, 28):
            return False
    is_usual = sys.maxsize > 2**32 and not sysconfig.get_config_var("Py_GIL_DISABLED")
    return is_usual and sys.implementation.name == "cpython"


def dependencies() -> list[str]:
    text = Path(__file__).with_name("pyproject.toml").read_text("utf-8")
    lists = tomllib.loads(text)["tool"]["autograd-core"]
    return lists["dependencies"] + (lists["where-they-have-wheels"] if has_wheels() else [])


if __name__ == "__main__":
    from setuptools import setup

    setup(install_requires=dependencies())
