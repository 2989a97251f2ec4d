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


def settle(page):
    page.evaluate(
        "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
    )


def in_a_cell(shown):
    return f'<div style="height:300px"></div><main>{shown._repr_html_()}</main>'


def test_zoom_and_centre_stay_when_the_cell_changes_width(visit):
    page = visit(in_a_cell(ag.draw(ScalarNetwork([2, 4, 4, 1]).loss(1))))
    for _ in range(5):
        page.get_by_label("Zoom in").click()

    def scale_and_centre():
        left, _, width, _ = view_box(page)
        return page.locator(".ag-graph").bounding_box()["width"] / width, left + width / 2

    before = scale_and_centre()
    assert before[0] > 2
    for width in ("900px", "auto"):
        page.eval_on_selector("main", "(cell, width) => cell.style.width = width", width)
        settle(page)
        assert scale_and_centre() == pytest.approx(before, rel=0.01)


# JupyterLab listens on the document, and ignores keys from inside an element with this attribute.
NOTEBOOK = """(capture) => {
  window.received = [];
  document.addEventListener("keydown", ({ key, target, defaultPrevented }) => {
    const isIgnored = defaultPrevented || target.closest("[data-lm-suppress-shortcuts]");
    if (!isIgnored && !["Shift", "Control"].includes(key)) received.push(key);
  }, capture);
}"""


@pytest.mark.parametrize("capture", [False, True])
def test_the_notebook_gets_every_key_that_a_widget_does_not_use(visit, players, capture):
    walk = ag.explain(network_loss([5, 4, 3])[0], depth=0)
    for shown in (ag.draw(neuron()[0]), players[0], walk):
        page = visit(in_a_cell(shown))
        page.evaluate(NOTEBOOK, capture)
        page.locator(".ag-graph, .ag-panels").click(position={"x": 3, "y": 3})
        for key in ("Control+s", "ArrowRight", "Shift+Enter", "Escape", "b"):
            page.keyboard.press(key)
        assert page.evaluate("received.splice(0)") == ["s", "Enter", "Escape", "b"]

    page.get_by_label("Open layer 0").focus()
    page.keyboard.press("Shift+Enter")
    assert page.evaluate("received.splice(0)") == ["Enter"] and not page.locator("nav b").count()
    for key in ("Enter", "Escape", "/", "d", "Control+s", "Escape", "Escape"):
        page.keyboard.press(key)
    assert page.evaluate("received") == ["s", "Escape"]


def test_tab_goes_in_reading_order(visit):
    def labels_by_tab(page, count):
        page.get_by_role("button", name="Fit").focus()
        for _ in range(count):
            page.keyboard.press("Tab")
            yield page.evaluate("document.activeElement.getAttribute('aria-label')")[5:]

    page = visit(ag.draw(ScalarNetwork([2, 4, 4, 1]).loss(1)))
    neurons = [f"neuron {k}" for k in range(1, 10)]
    assert list(labels_by_tab(page, 10)) == [*neurons[:4], *neurons[:4], "neuron 1", "loss"]
    page = visit(ag.draw(ScalarNetwork([2, 4, 4, 1]).loss(1), depth=0))
    page.get_by_label("Open layer 2").click()
    assert list(labels_by_tab(page, 4)) == neurons[:4]
    page = visit(ag.draw(ScalarNetwork([2, 9, 1]).loss(1), depth=0))
    page.get_by_label("Open layer 1").click()  # its neurons stand in three rows
    assert list(labels_by_tab(page, 9)) == neurons
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.getAttribute('aria-label')") == "Open layer 1"


def test_the_hint_in_the_search_box_is_dark_on_white_in_a_dark_theme(visit):
    theme = "<style>.theme input::placeholder { color: #fff6 }</style><div class=theme>"
    page = visit(theme + ag.draw(neuron()[0])._repr_html_(), scheme="dark")
    colours = page.get_by_label("Find a name").evaluate(
        "x => [getComputedStyle(x, '::placeholder').color, getComputedStyle(x).backgroundColor]"
    )
    hint, background = (list(map(float, re.findall(r"[\d.]+", colour))) for colour in colours)
    assert len(hint) == 3 and max(hint) < 118 and min(background) == 255  # a contrast of 4.5


# Whether each element lies in the window, and in every element around it that cuts off content.
IN_VIEW = """(parts) => parts.length > 0 && parts.every((part) => {
  const box = part.getBoundingClientRect();
  const frames = [new DOMRect(0, 0, innerWidth, innerHeight)];
  for (let x = part.parentElement; x; x = x.parentElement) {
    if (getComputedStyle(x).overflow !== "visible") frames.push(x.getBoundingClientRect());
  }
  return box.width > 0 && frames.every((f) => box.left >= f.left - 1 && box.right <= f.right + 1
    && box.top >= f.top - 1 && box.bottom <= f.bottom + 1);
})"""


@pytest.mark.parametrize("width", [390, 1280])
def test_no_matrix_of_a_walkthrough_is_cut_off(visit, width):
    rng = np.random.default_rng(0)
    x, w = (ag.Tensor(rng.normal(size=(n, 3)) / 30, requires_grad=True) for n in (4, 3))
    h = x @ w
    steps = ag.explain((ag.tanh(h) * h).sum())
    for content in (steps, steps._repr_html_()):
        page = visit(content, width)
        look = f'({IN_VIEW})([...document.querySelectorAll(".ag-story *, .ag-to text")]'
        assert all(every_step(page, look + ".filter((x) => x.textContent))"))
        assert page.locator(".ag-terms span").last.inner_text().count("\n") == 2


@pytest.mark.parametrize("width", [390, 1280])
def test_a_search_brings_nodes_and_groups_onto_the_screen(visit, width):
    loss = nn.MLP([3, *[4] * 5, 1], seed=0)(np.ones((5, 3))).sum().named("a" * 50)
    pictures = [ag.draw(loss, max_nodes=99), ag.draw(loss, depth=0), ag.explain(loss, depth=1)]
    for picture in pictures:
        page = visit(in_a_cell(picture), width)
        for name, shown in [("layer 8",) * 2, ("v1", "v₁"), ("A" * 50, "a" * 39 + "…")]:
            page.get_by_label("Find a name").fill(name)
            settle(page)
            assert page.text_content("text.ag-found") == shown
            assert page.eval_on_selector_all("text.ag-found, [type=search]", IN_VIEW)


def numbers_in(text):
    return [float(word.replace("−", "-")) for word in re.findall(r"−?\d[\d.e−]*", text)]


@pytest.mark.parametrize("width", [390, 1280])
def test_a_search_finds_the_value_and_gradient_of_one_weight(visit, width):
    loss, model = network_loss()
    page = visit(ag.draw(loss), width)
    loss.backward()
    for query, weight, index in [
        ("2.weight[2,1]", model[2].weight, (2, 1)),
        ("0.Weight[100][-1]", model[0].weight, (100, 783)),
        ("0.bias[127]", model[0].bias, 127),
    ]:
        page.get_by_label("Find a name").fill(query)
        settle(page)
        expected = [weight.numpy()[index], np.asarray(weight.grad)[index]]
        assert numbers_in(page.inner_text(".ag-chosen"))[-2:] == pytest.approx(expected, rel=1e-6)
        assert numbers_in(page.inner_text("[aria-selected=true]")) == pytest.approx(expected, 1e-3)
        assert page.eval_on_selector_all("[aria-selected=true]", IN_VIEW)
    page.get_by_label("Find a name").fill("2.weight[10, 0]")
    assert page.text_content(".ag-note") == "No such entry: 2.weight has shape 10×128."


def test_a_click_opens_an_array_and_keys_and_scrolling_reach_every_entry(visit):
    values = np.arange(6000.0).reshape(2, 30, 100)
    w = ag.Tensor(values, requires_grad=True, name="<w>")
    y = ag.group("f")(lambda: (w * w).sum())()
    page = visit(ag.draw(y, depth=0))
    page.locator(".ag-link").first.click()  # a row of a closed group
    assert page.locator("nav > *").all_text_contents() == ["All", "<w>"]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    assert page.text_content(".ag-chosen") == "<w>[0, 1, 1] value 101 grad 202"
    page.eval_on_selector(".ag-scroller", "box => box.scrollTo(1e6, 1e6)")
    settle(page)
    page.get_by_role("gridcell").last.click()
    assert page.text_content(".ag-chosen") == "<w>[1, 29, 99] value 5999 grad 11998"
    page.keyboard.press("Escape")
    assert page.get_by_label("Open f").is_visible() and not page.is_visible(".ag-chosen")

    page = visit(ag.draw(y, grads=False))
    page.get_by_label("Show the entries of <w>").click()
    assert page.text_content(".ag-chosen") == "<w>[0, 0, 0] value 0"


def test_tables_show_numbers_of_every_type(visit):
    cases = [
        (
            [np.nan, -np.inf, 1e-300, -12345.0, 1.5e-5],
            ["NaN", "−inf", "1e−300", "−1.235e4", "1.5e−5"],
        ),
        ([2**62 + 1, -3], ["4611686018427387905", "−3"]),
        (np.array([255], np.uint8), ["255"]),
        ([True, False], ["True", "False"]),
    ]
    for values, expected in cases:
        page = visit(ag.draw(ag.Tensor(np.array(values), name="a")))
        page.get_by_label("Show the entries of a").click()
        assert page.get_by_role("gridcell").all_text_contents() == expected


def test_an_array_that_is_too_large_for_a_page_says_so(visit):
    big = ag.Tensor(np.zeros(300_000), requires_grad=True, name="big")
    page = visit(ag.draw(big.sum()))
    page.get_by_label("Show the entries of big").click()
    assert "no room for this array" in page.text_content(".ag-note")


@pytest.fixture(scope="module")
def players():
    x, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), [0, 0, 0, 1]
    replay = nn.plots.Replay(nn.MLP([2, 3, 2], seed=0), x, y, fps=50)
    for loss in (3, 2, 1):
        replay.record(loss)
    return [replay.player(), animate(Perceptron().fit(x, y), x, y, max_frames=4, fps=50).player()]


@pytest.mark.parametrize(("width", "scheme"), SCREENS)
def test_players_step_and_each_panel_is_in_view_and_can_be_read(visit, players, width, scheme):
    for player, smallest in zip(players, (13, 10), strict=True):  # in the SVG's own units
        page = visit(player, width, scheme)
        assert len(set(every_step(page, "[...document.images].at(-1).src"))) == 3
        images = page.locator("img").all()
        for image in images:
            image.click()
            bottom = page.locator(".ag-bar").bounding_box()["y"]
            for box in (other.bounding_box() for other in images):
                assert box["x"] + box["width"] <= width and box["y"] + box["height"] <= bottom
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
