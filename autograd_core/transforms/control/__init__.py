"""`scan`, `while_loop` and `cond` as ops of a program. Nothing here is loaded until one is traced.

staging.py turns the user's functions into sub-programs, and the ops in scan_op.py, while_op.py and
cond_op.py hold them. They have no derivative formulas of their own. To differentiate a loop, they
differentiate its body (bodies.py) and make another loop of the result.
"""
