"""`ag.adapt`: differentiates NumPy and SciPy code that NumPy's own dispatch does not show us.

rewriting.py  makes a copy of a function's code, in which `f(x)` reads `callee(f)(x)`
calls.py      `callee`, which decides what runs in place of f, and `adapt` itself
swaps.py      the table of NumPy, SciPy and `math` functions, each with our version
buffers.py    arrays that are filled in place, which have to become Tensors
"""
