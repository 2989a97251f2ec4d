import re

import numpy as np
import pytest
from hypothesis import given, settings

import autograd_core as ag
from tests.autograd_core.explaining.examples import (
    ScalarNetwork,
    chain,
    network_loss,
    page_data,
    programs,
    run,
)


def tensor(value, name):
    return ag.Tensor(value * np.array([1.0, -0.5]), requires_grad=True, name=name)


@pytest.mark.parametrize("make", [ag.Value, tensor])
@settings(derandomize=True, deadline=None, max_examples=60)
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
    assert "not selected" in str(page_data(ag.explain(ag.where(x > 0, ag.sqrt(x), 0))))
    assert "not selected" not in str(page_data(ag.explain(ag.sqrt(x))))


def test_a_long_pass_keeps_every_step_and_prints_its_ends():
    steps = ag.explain(chain(2000))
    assert len(steps) == 2000 and len(steps[10:20]) == 10
    assert len(str(steps).splitlines()) == 102 and "1,900 more" in str(steps)


def with_a_penalty():
    network = ScalarNetwork([2, 3, 3, 1])
    return network.loss(3, ag.Value) + sum(w * w for w in network.weights)


def a_loop():
    a = ag.Tensor(0.9, requires_grad=True)
    last, ys = ag.scan(lambda h, x: (ag.tanh(a * h + x), h), a, np.arange(5.0))
    return last + (ys * ys).sum()


GRAPHS = [
    lambda: ScalarNetwork([2, 4, 4, 1]).loss(1, ag.Value),
    lambda: network_loss([3, 4, 4, 4, 2])[0],
    lambda: chain(60),
    with_a_penalty,
    a_loop,
]


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_view_names_only_what_it_draws_and_its_steps_end_at_the_true_gradients(graph):
    for view in page_data(ag.explain(graph()))["views"]:
        drawn = {words for box in view["words"] for words in box}
        written = {}
        for frame in view["frames"]:
            said = " ".join([frame["title"], *(caption for _, caption, _ in frame["terms"])])
            named = set(re.findall(r"\b[vwbx][₀-₉]+", said.replace(view["title"] or "\0", "")))
            assert named <= drawn | {w for words in drawn if "…" in words for w in words.split()}
            written |= {(box, slot): words for box, slot, words in frame["write"]}
        assert written and all(view["words"][i][k] == words for (i, k), words in written.items())
        assert None not in view["opens"].values()


def test_a_running_total_is_the_sum_of_the_contributions_that_were_shown():
    network = ScalarNetwork([2, 4, 4, 1], named=True)
    x = ag.Value(0.5, name="x")
    y = network([x, 1.0])
    frames = page_data(ag.explain(y))["views"][0]["frames"]
    terms = [term for frame in frames for term in frame["terms"]]
    passed = [
        float(n.replace("−", "-")) for _, caption, n in terms if caption == "contribution to ∂y/∂x"
    ]
    total = [words for _, caption, words in terms if caption == "running total of ∂y/∂x"][-1]
    y.backward()
    assert len(passed) == 4 and sum(passed) == pytest.approx(x.grad, abs=1e-3)
    assert float(total.split()[-1].replace("−", "-")) == pytest.approx(x.grad, rel=1e-3)


def test_a_large_batch_opens_the_first_example_of_every_neuron_and_draw_opens_all():
    loss = ScalarNetwork([2, 12, 12, 1]).loss(8)
    titles = [view["title"] for view in page_data(ag.explain(loss))["views"]]
    assert titles.count("example 1") == 25 and titles.count("example 8") == 0
    titles = [view.get("title") for view in page_data(ag.draw(loss))["views"]]
    assert titles.count("example 8") == 25


def test_the_total_of_a_weight_includes_its_uses_before_an_update():
    w = ag.Tensor([1.0], requires_grad=True, name="w")
    before = 2 * w
    with ag.no_grad():
        w -= 0.5
    assert ag.explain((before + 3 * w).sum())[-1].total == [5]


def test_bad_input_is_named(tmp_path):
    t = ag.Tensor([1.0, 2.0], requires_grad=True)
    with pytest.raises(ValueError, match=r"shape \(2,\).*sum"):
        ag.explain(t * 2)
    with pytest.raises(ValueError, match="nothing that is tracked"):
        ag.explain(t.detach().sum())
    with pytest.raises(ValueError, match=r"must end in \.html"):
        ag.explain(t.sum()).save(tmp_path / "y.png")
    assert not list(tmp_path.iterdir())
