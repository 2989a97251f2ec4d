"""The walkthrough, clicked through in a browser. Set REQUIRE_BROWSER to fail without one."""

import os
import shutil
from importlib.util import find_spec

import pytest

import autograd_core as ag
from tests.autograd_core.explaining.examples import AWKWARD_NAMES, awkward_sum, chain, neuron

BROWSERS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE += ["--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None or find_spec("playwright") is None:
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop("needs playwright, and Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a walkthrough or some HTML, and checks afterwards that it ran cleanly and alone."""
    page, path = browser.new_page(), tmp_path / "page.html"
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def visit(content):
        if isinstance(content, str):
            path.write_text(f'<!doctype html><meta charset="utf-8">{content}', encoding="utf-8")
        else:
            content.save(path)
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert (errors, requests) == ([], [path.as_uri()])


def numbers_of(page, name):
    """The value and the gradient that the box of this name shows now."""
    boxes = page.eval_on_selector_all(
        ".node", "nodes => nodes.map(n => [...n.querySelectorAll('text')].map(t => t.textContent))"
    )
    (box,) = [texts for texts in boxes if texts[0] == name]
    return box[-3], box[-1]


def equation(page):
    return " ".join(page.locator(".ag-terms span").all_text_contents())


def test_buttons_step_forward_and_then_backward_through_a_neuron(visit):
    page = visit(ag.explain(neuron()[0]))
    assert (numbers_of(page, "w"), numbers_of(page, "y")) == (("0.5", "·"), ("·", "·"))
    seen = []
    for _ in range(9):
        page.get_by_role("button", name="Next").click()
        seen.append(equation(page))
    assert seen == [
        "0.5 × 2 = 1",
        "1 + (−0.5) = 0.5",
        "tanh(0.5) = 0.4621",
        "1",
        "1 × 0.7864 = 0.7864",
        "0.7864 × 1 = 0.7864",
        "0.7864 × 1 = 0.7864",
        "0.7864 × 2 = 1.573",
        "0.7864 × 0.5 = 0.3932",
    ]
    assert numbers_of(page, "x") == ("2", "0.3932")
    assert page.locator(".ag-to text").first.text_content() == "x"
    assert page.get_by_role("button", name="Next").is_disabled()
    page.get_by_role("button", name="Back").click()
    assert (numbers_of(page, "x"), numbers_of(page, "w")) == (("2", "·"), ("0.5", "1.573"))


def test_keys_step_and_the_total_runs_where_paths_meet(visit):
    x = ag.Value(3.0, name="x")
    page = visit(ag.explain(x**2 + x))
    page.keyboard.press("ArrowLeft")
    assert page.text_content(".ag-count") == "1 / 7"
    page.keyboard.press("End")
    assert (equation(page), numbers_of(page, "x")) == ("1 × 6 = 6 → 1 + 6 = 7", ("3", "7"))
    page.keyboard.press("ArrowLeft")
    assert numbers_of(page, "x") == ("3", "1")
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    assert equation(page) == "3² = 9"


def test_two_on_one_page_do_not_interfere(visit):
    html = ag.explain(neuron()[0])._repr_html_()
    page = visit(html + html)
    counts = page.locator(".ag-count")
    page.get_by_role("button", name="Next").nth(1).click()
    page.keyboard.press("ArrowRight")
    assert counts.all_text_contents() == ["1 / 10", "3 / 10"]
    page.locator(".ag-graph").first.click()
    page.keyboard.press("End")
    assert counts.all_text_contents() == ["10 / 10", "3 / 10"]
    assert page.locator(".ag-walk").nth(1).locator("text", has_text="1.573").count() == 0
    assert page.locator("[id]").count() == 0


def test_names_are_shown_literally(visit):
    page = visit(ag.explain(awkward_sum().named("</title><b>")))
    assert set(AWKWARD_NAMES) <= set(page.locator("svg text").all_text_contents())
    assert page.title() == "Backpropagation from </title><b>"
    page.keyboard.press("End")
    titles = []
    for _ in range(2 * len(AWKWARD_NAMES)):
        titles.append(page.text_content(".ag-title"))
        page.keyboard.press("ArrowLeft")
    assert all(any(t.endswith(f"back to {name}.") for t in titles) for name in AWKWARD_NAMES)


def test_a_folded_graph_ends_at_the_right_gradient(visit):
    steps = ag.explain(chain(200))
    page = visit(steps)
    page.keyboard.press("End")
    assert float(numbers_of(page, "x")[1]) == pytest.approx(steps[-1].total, rel=1e-3)


def test_small_arrays_are_shown_row_by_row(visit):
    w = ag.Tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True, name="W")
    page = visit(ag.explain((w * w).sum()))
    page.keyboard.press("End")
    assert page.locator(".ag-to text").all_text_contents()[-2:] == ["[2, 4]", "[6, 8]"]
