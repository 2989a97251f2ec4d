"""Settings for every test."""

import signal

from hypothesis import settings

# The same examples in every run, with no time limit and no files left behind.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# A job that a shell puts in the background ignores Ctrl-C, so the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
