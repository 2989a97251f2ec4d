"""Turns a program of ops into native code, and runs it.

passes/     lower it to a few kinds of expression, fuse those into kernels, plan their memory
llvm/       write each kernel as vector code, and compile that
runtime/    run the kernels
jit.py      find the compiled program for a call
"""

from .jit import jit

__all__ = ["jit"]
