import numpy as np
import pytest
from hypothesis import given, settings

import autograd_core as ag
from tests.autograd_core.explaining.examples import chain, programs, run


def tensor(value, name):
    return ag.Tensor(value * np.array([1.0, -0.5]), requires_grad=True, name=name)


@pytest.mark.parametrize("make", [ag.Value, tensor])
@settings(derandomize=True, deadline=None, max_examples=100)
@given(program=programs)
def test_contributions_sum_to_the_engines_gradients(make, program):
    y, leaves, _ = run(program, (0.7, -1.3, 0.4), make)
    y = y.sum()
    steps = ag.explain(y)
    y.backward()
    sums = {}
    for step in steps:
        sums[step.parent] = sums.get(step.parent, 0) + step.contribution
        np.testing.assert_allclose(step.total, sums[step.parent])
        np.testing.assert_allclose(step.upstream, step.node.grad)
        if step.local is not None:  # an unselected branch has 0 × NaN, and contributes 0
            with np.errstate(invalid="ignore"):  # 0 × inf, in a branch that was not selected
                product = np.nan_to_num(step.upstream * step.local)
            np.testing.assert_allclose(product, step.contribution, atol=1e-14)
    for node in [*sums, *leaves]:
        np.testing.assert_allclose(sums.get(node, 0), 0 if node.grad is None else node.grad)


def test_the_table_shows_the_running_total_where_paths_meet():
    x = ag.Value(3.0, name="x")
    assert str(ag.explain(x**2 + x)).splitlines() == [
        "step  from        to  upstream  × local  = contribution  total  rule",
        "1     y = v₁ + x  v₁  1         × 1      = 1             1      1",
        "2     y = v₁ + x  x   1         × 1      = 1             1      1",
        "3     v₁ = x²     x   1         × 6      = 6             7      2 × x",
    ]


def test_a_matrix_product_gives_its_rule_in_place_of_a_jacobian():
    x = ag.Tensor([[1.0, 2.0]], name="x")
    w = ag.Tensor([[3.0], [4.0]], requires_grad=True, name="W")
    (step,) = ag.explain(x @ w, gradient=[[10]])
    assert (step.local, step.rule, step.parent_name) == (None, "xᵀ @ g", "W")
    assert step.contribution.tolist() == [[10], [20]]


def test_the_page_says_why_an_unselected_branch_contributes_nothing():
    x = ag.Value(-1.0, name="x")
    assert "not selected" in ag.explain(ag.where(x > 0, ag.sqrt(x), 0))._repr_html_()
    assert "not selected" not in ag.explain(ag.sqrt(x))._repr_html_()


def test_a_long_pass_keeps_every_step_and_prints_its_ends():
    steps = ag.explain(chain(2000))
    assert len(steps) == 2000 and len(steps[10:20]) == 10
    assert len(str(steps).splitlines()) == 102 and "1,900 more" in str(steps)
    assert len(steps._repr_html_()) < 50_000


def test_bad_input_is_named(tmp_path):
    t = ag.Tensor([1.0, 2.0], requires_grad=True)
    with pytest.raises(ValueError, match=r"shape \(2,\).*sum"):
        ag.explain(t * 2)
    with pytest.raises(ValueError, match="nothing that is tracked"):
        ag.explain(t.detach().sum())
    with pytest.raises(ValueError, match=r"must end in \.html"):
        ag.explain(t.sum()).save(tmp_path / "y.png")
    assert not list(tmp_path.iterdir())
