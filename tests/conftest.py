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
    "tests/autograd_core/adapting/test_real_code.py::test_gradient",
    "tests/autograd_core/compiler/test_entries.py::test_compiled_matches_eager",
    "tests/autograd_core/compiler/test_tables.py::test_every_elementwise_op_matches_eager",
    "tests/autograd_core/engine/test_hard_cases.py::test_a_very_deep_graph",
    "tests/autograd_core/engine/test_hard_cases.py::test_second_order_steps",
    "tests/autograd_core/explaining/test_command_line.py",
    "tests/autograd_core/explaining/test_walkthrough.py::test_a_large_batch",
    "tests/autograd_core/export/test_extremes.py::test_an_op_agrees_with_ours",
    "tests/autograd_core/export/test_onnx.py::test_an_op_gives",
    "tests/autograd_core/export/test_onnx.py::test_the_batch_is_free",
    "tests/autograd_core/ops/test_on_demand.py::test_values_derivatives_batches_and_compiled_code",
    "tests/autograd_core/ops/test_registry.py::test_compiled_matches_eager",
    "tests/autograd_core/transforms/test_nestings.py::test_a_nesting_agrees",
    "tests/nn/diagnosis/test_advice.py::test_following_the_advice",
    "tests/nn/sklearn/test_contract.py::test_check_estimator",
    "tests/nn/sklearn/test_parity.py::test_cross_validation_on_digits",
    "tests/nn/sklearn/test_parity.py::test_fit[",
    "tests/release/test_release.py::test_examples_of_its_docs_run",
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
