"""Running a function on tracers, to get its program of ops and a snapshot of what it reads.

tracer.py, trace.py, program.py     the ops that a function applies
snapshot.py, checks.py, known.py    what else it can read, and which of that we understand
recording.py                        both together, for one real call or for a loop's body
"""
