"""Settings for every test."""

import signal

import pytest
from hypothesis import settings

# The same examples in every run, with no time limit and no files left behind.
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")

# A job that a shell puts in the background ignores Ctrl-C, so the tests of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A test is in the slow tier if it is marked `slow`, or if it uses one of these fixtures,
SLOW_FIXTURES = {"browser", "cluster", "grade"}
# or if its id starts with one of these.
SLOW_TESTS = (
    "tests/autograd_core/explaining/test_command_line.py",
    "tests/test_types.py",
)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        target = parameters.get("target")
        is_repeat = isinstance(target, str) and target in ("avx2", "baseline")  # of the host's test
        if is_repeat or SLOW_FIXTURES & {*item.fixturenames} or item.nodeid.startswith(SLOW_TESTS):
            item.add_marker(pytest.mark.slow)
