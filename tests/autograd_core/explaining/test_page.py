"""The viewer and the player in a browser. Set REQUIRE_BROWSER to fail without one.

They run in Chromium, or with TEST_BROWSER=firefox in the Firefox on the PATH. Playwright 1.57
can drive Firefox 153; 1.66 sends it a command that it lacks.
"""

import os
import re
import shutil
from importlib.util import find_spec

import numpy as np
import pytest

import autograd_core as ag
import nn
from nn.perceptron import Perceptron, animate
from tests.autograd_core.explaining.examples import (
    AWKWARD_NAMES,
    ScalarNetwork,
    awkward_sum,
    chain,
    network_loss,
    neuron,
)

IS_FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
CHROMIUMS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE += ["--disable-background-networking", "--disable-component-update"]
SCREENS = [(width, scheme) for width in (390, 1280) for scheme in ("light", "dark")]


@pytest.fixture(scope="module")
def browser():
    names = ["firefox-esr", "firefox"] if IS_FIREFOX else CHROMIUMS
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None or find_spec("playwright") is None:
        stop = pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip
        stop(f"needs playwright, and {names[0]} on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if IS_FIREFOX:
            offline = {"network.dns.disabled": True}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=path, firefox_user_prefs=offline
            )
        else:
            yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(20_000)
    page.errors, page.requests = [], []
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("request", lambda request: page.requests.append(request.url))
    return page


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a saved page or a cell's HTML, and checks afterwards that it ran cleanly and alone."""
    path = tmp_path / "page.html"

    def visit(content, width=1280, scheme="light"):
        if type(content) is str:
            head = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'
            path.write_text(head + content, encoding="utf-8")
        else:
            content.save(path)
        tab.set_viewport_size({"width": width, "height": 720})
        tab.goto(path.as_uri())
        tab.evaluate(STARTED, scheme)
        return tab

    yield visit
    errors, requests, tab.errors, tab.requests = tab.errors, tab.requests, [], []
    assert not errors
    assert all(url == path.as_uri() or url.startswith("data:") for url in requests)


STARTED = """async (scheme) => {
  document.documentElement.style.colorScheme = scheme;
  const frame = () => new Promise(requestAnimationFrame);
  while (document.querySelector("script") && document.querySelector(".ag-widget:not([role])")) {
    await frame();
  }
  for (let i = 0; i < 3; i++) await frame();
}"""
# For some boxes: the smallest text in pixels, and whether all of them are on the screen.
MEASURE = """(boxes) => {
  const stage = document.querySelector(".ag-graph").getBoundingClientRect();
  const texts = boxes.flatMap((box) => [...box.querySelectorAll("text")]);
  const pixels = (text) => text.getAttribute("font-size") * text.getScreenCTM().a;
  const isSeen = (b) => b.left >= stage.left - 1 && b.right <= stage.right + 1
    && b.top >= stage.top - 1 && b.bottom <= stage.bottom + 1;
  return [Math.min(...texts.map(pixels)), texts.every((t) => isSeen(t.getBoundingClientRect()))];
}"""
# Clicks Next to the end, and gives what `look` finds, where Next is and any overflow at each step.
EVERY_STEP = """async () => {
  const [next, html, seen] = [document.querySelector(".ag-next"), document.documentElement, []];
  while (next.getAttribute("aria-disabled") !== "true") {
    next.click();
    const { left, top, right, bottom } = next.getBoundingClientRect();
    seen.push([look(), [left, top], right <= innerWidth && bottom <= innerHeight
      && html.scrollWidth <= html.clientWidth]);
  }
  return seen;
}"""


def every_step(page, look):
    found, places, fits = zip(*page.evaluate(EVERY_STEP.replace("look()", look)), strict=True)
    assert all(fits) and all(place == places[0] for place in places)
    return found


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
    page = visit(ag.explain(awkward_sum().named("</title><b>"), max_nodes=50))
    assert set(AWKWARD_NAMES) <= set(page.locator("svg text").all_text_contents())
    assert page.title() == "Backpropagation from </title><b>"
    titles = every_step(page, 'document.querySelector(".ag-title").textContent')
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


@pytest.mark.parametrize(("width", "scheme"), SCREENS)
def test_each_step_is_readable_and_next_stays_under_the_thumb(visit, width, scheme):
    scalars = ScalarNetwork([2, 4, 4, 1]).loss(1, ag.Value)
    for steps in (ag.explain(scalars), ag.explain(network_loss([5, 4, 3])[0], depth=1)):
        page = visit(steps, width, scheme)
        later = page.eval_on_selector_all(
            ".node.ag-later, .node.ag-later *", "all => all.map(x => getComputedStyle(x).opacity)"
        )
        assert set(later) == {"1"}
        found = every_step(page, f'({MEASURE})([document.querySelector(".ag-to")])')
        assert len(found) > 20 and all(pixels >= 11 and is_seen for pixels, is_seen in found)


def test_an_mlp_fits_a_notebooks_cell(visit):
    loss = network_loss()[0]
    page = visit(f'<div style="width:934px">{ag.draw(loss)._repr_html_()}</div>')
    pixels, is_seen = page.eval_on_selector_all(".node", MEASURE)
    assert pixels >= 11 and is_seen
    page = visit(ag.explain(loss)._repr_html_())
    assert page.locator(".ag-widget").bounding_box()["height"] < 720


def test_groups_open_by_click_and_by_key_and_a_name_can_be_found(visit):
    network = ScalarNetwork([2, 8, 8, 1], named=True)
    loss = network.loss(3)
    page = visit(ag.draw(loss), 390)
    loss.backward()
    page.get_by_role("button", name="Fit").click()
    page.get_by_label("Open L1", exact=True).click()
    page.get_by_label("Open L1.n5").focus()
    page.keyboard.press("Enter")
    assert page.locator("nav > *").all_text_contents() == ["All", "L1", "L1.n5"]
    page.keyboard.press("Escape")
    page.get_by_role("button", name="All").click()
    assert "loss" in page.locator("svg text").all_text_contents()

    page.get_by_label("Find a name").fill("l1.n6.w3")
    texts = page.locator(".node.ag-found text").all_text_contents()
    weight = network.layers[1][6][0][3]
    value, grad = (float(n.replace("−", "-")) for n in texts[texts.index("L1.n6.w3") + 1 :][:2])
    assert (value, grad) == pytest.approx((weight.data, weight.grad), rel=1e-3)
    pixels, is_seen = page.eval_on_selector_all(".node.ag-found", MEASURE)
    assert pixels >= 11 and is_seen
    page.get_by_label("Find a name").fill("<b>")
    assert page.text_content(".ag-note") == "No such name."


def test_names_stay_text_inside_groups(visit):
    page = visit(ag.draw(ag.group("<i>")(lambda: 2 * awkward_sum())(), depth=0, max_nodes=50))
    page.get_by_label("Open <i>").focus()
    page.keyboard.press("Enter")
    assert page.text_content("nav b") == "<i>"
    assert set(AWKWARD_NAMES) <= set(page.locator("svg text").all_text_contents())


def view_box(page):
    return np.array(page.get_attribute("svg", "viewBox").split(), float)


def test_a_large_picture_starts_readable_and_pans_zooms_and_fits(visit):
    page = visit(ag.draw(ScalarNetwork([2, 4, 4, 1]).loss(1), max_nodes=200), 390)
    assert page.eval_on_selector_all(".node", MEASURE) == [pytest.approx(11.3, abs=0.1), False]
    page.keyboard.press("0")
    assert page.eval_on_selector_all(".node", MEASURE)[1]
    for _ in range(8):
        page.keyboard.press("+")
    start = view_box(page)
    page.mouse.move(200, 400)
    page.mouse.down()
    page.mouse.move(150, 400, steps=2)
    page.mouse.up()
    assert view_box(page) - start == pytest.approx([50 * start[2] / 390, 0, 0, 0], abs=0.1)


@pytest.mark.skipif(IS_FIREFOX, reason="touches are sent through Chromium's own protocol")
def test_two_fingers_zoom(visit):
    page = visit(ag.draw(network_loss([5, 4, 3])[0]), 390)
    session, start = page.context.new_cdp_session(page), view_box(page)
    for kind, gap in [("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)]:
        fingers = [{"x": 195 + side * gap, "y": 400} for side in (-1, 1) if gap]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert view_box(page)[2] == pytest.approx(start[2] / 2, rel=0.01)


@pytest.fixture(scope="module")
def players():
    x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), [0, 0, 0, 1]
    replay = nn.plots.Replay(nn.MLP([2, 3, 2], seed=0), x, y, fps=50)
    for loss in (3, 2, 1):
        replay.record(loss)
    return [replay.player(), animate(Perceptron().fit(x, y), x, y, max_frames=4, fps=50).player()]


@pytest.mark.parametrize(("width", "scheme"), SCREENS)
def test_players_step_and_their_text_is_readable(visit, players, width, scheme):
    for player, smallest in zip(players, (13, 10), strict=True):  # in the SVG's own units
        page = visit(player, width, scheme)
        assert len(set(every_step(page, 'document.querySelector("img:last-child").src'))) == 3
        for image in page.locator("img").all():
            units = float(
                re.search(r"viewBox%3D%220%200%20([\d.]+)", image.get_attribute("src"))[1]
            )
            assert smallest * image.bounding_box()["width"] / units >= 11


def test_a_player_plays_to_its_end_and_pauses(visit, players):
    page = visit(players[0])
    page.get_by_role("button", name="Play").click()
    page.get_by_text("Epoch 3:").wait_for()
    assert page.text_content(".ag-play") == "Play"
    page.evaluate('const play = document.querySelector(".ag-play"); play.click(); play.click()')
    page.wait_for_timeout(100)
    assert page.text_content(".ag-count") == "1 / 4"


def test_without_scripts_there_is_a_still_picture_and_a_true_hint(visit, players):
    for shown in (ag.draw(neuron()[0]), ag.explain(neuron()[0]), *players):
        untrusted = re.sub(r"(?s)<(script|style|svg)\b.*?</\1>", "", shown._repr_html_())
        page = visit(untrusted, 390)
        assert "Run > Run All Cells" in page.inner_text("body")
        assert page.eval_on_selector_all("img", "all => all.map(x => x.naturalWidth)")[0] > 200
