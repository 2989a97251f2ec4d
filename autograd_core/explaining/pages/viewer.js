const VIEWER = `<div class="ag-bar ag-tools">
<nav class="ag-trail" aria-label="Opened groups"></nav>
<input type="search" placeholder="Find a name" aria-label="Find a name" title="Enter finds the next">
<button type="button" aria-label="Zoom out" title="− key">−</button>
<button type="button" aria-label="Zoom in" title="+ key">+</button>
<button type="button" title="0 key">Fit</button>
</div>
<div class="ag-window"><div class="ag-graph"></div><div class="ag-note" role="status"></div></div>`;

const PANEL = `<div class="ag-bar">
<div class="ag-story" aria-live="polite">
<div class="ag-words"><b class="ag-phase"></b> <span class="ag-title"></span></div>
<div class="ag-terms"></div>
</div>${CONTROLS}</div>`;

startEach("viewer", VIEWER, (root, { views, sheets }) => {
  const find = (selector) => root.querySelector(selector);
  const [stage, search] = [find(".ag-graph"), find("[type=search]")];
  const say = (words) => (find(".ag-note").textContent = words);
  const lens = camera(stage);
  const isWalk = "frames" in views[0];
  if (isWalk) root.insertAdjacentHTML("beforeend", PANEL);
  const steps = isWalk ? stepper(root, showStep) : null;
  let view, boxes, edges;

  // Views of one form share a sheet, so each writes its own words over the sheet's.
  function enter(next, step = next.at ?? 0) {
    if (stage.contains(document.activeElement) || find("nav").contains(document.activeElement)) {
      root.focus({ preventScroll: true });
    }
    view = next;
    lens.load(sheets[view.sheet]);
    [boxes, edges] = [numbered("node", "box"), numbered("edge", "edge")];
    view.words ??= boxes.map((box) => texts(box).map((text) => text.textContent));
    [...boxes, ...edges].forEach((part, i) => {
      view.words[i]?.forEach((words, slot) => (texts(part)[slot].textContent = words));
    });
    for (const i of Object.keys(view.opens)) {
      boxes[i]?.classList.add("ag-group");
      boxes[i]?.setAttribute("tabindex", 0);
      boxes[i]?.setAttribute("role", "button");
      boxes[i]?.setAttribute("aria-label", `Open ${view.words[i][0]}`);
    }
    showTrail();
    say("");
    reframe(step);
  }

  function reframe(step) {
    lens.start();
    lens.follow(boxes.slice(0, 1));
    if (!isWalk) return;
    steps.last = view.frames.length - 1;
    steps.go(step);
  }

  const texts = (part) => [...part.querySelectorAll("text")];

  // Graphviz draws in an order of its own, so our parts carry their number in a class.
  function numbered(kind, stem) {
    const all = [...stage.querySelectorAll(`.${kind}`)];
    const number = (part) => part.getAttribute("class").match(`${stem}(\\d+)`)?.[1] ?? all.length;
    return all.sort((a, b) => number(a) - number(b));
  }

  function showTrail() {
    const trail = [];
    for (let above = view; above; above = views[above.parent]) {
      const crumb = element(above === view ? "b" : "button", "", above.title || "All");
      if (above !== view) crumb.addEventListener("click", () => enter(above));
      trail.unshift(crumb);
    }
    const hint = Object.keys(view.opens).length ? "Click a stacked box to open it." : "";
    find("nav").replaceChildren(...(trail.length > 1 ? trail : [element("span", "", hint)]));
    find("nav").scrollLeft = find("nav").scrollWidth;
  }

  function open(target) {
    const i = boxes.indexOf(target.closest(".ag-group"));
    if (i < 0) return;
    const inner = views[view.opens[i]];
    if (!inner) return say("The page has no room for this group. Draw a smaller part of the graph.");
    const phase = view.frames?.[view.at].phase;
    enter(inner, Math.max(0, inner.frames?.findIndex((frame) => frame.phase === phase) ?? 0));
  }

  // Whole names come before parts of names, and the first view before those inside it.
  let [hits, hit] = [[], -1];
  const plain = (words) => words.normalize("NFKC").trim().toLowerCase();
  function findNext(by) {
    const wanted = plain(search.value);
    if (hit < 0 && wanted) {
      const where = (matches) =>
        views.flatMap((v) =>
          v.words.slice(0, v.boxes).flatMap((words, i) => {
            const slot = words.findIndex((w) => matches(plain(w)));
            return slot < 0 ? [] : [[v, i, slot]];
          }),
        );
      hits = where((words) => words === wanted);
      if (!hits.length) hits = where((words) => words.includes(wanted));
    }
    for (const old of stage.querySelectorAll(".ag-found")) old.classList.remove("ag-found");
    if (!wanted || !hits.length) return say(wanted && "No such name.");
    hit = (hit + by + hits.length) % hits.length;
    const [home, i, slot] = hits[hit];
    enter(home, (home === view && view.at) || Infinity); // at the last step every number shows
    const found = [texts(boxes[i])[slot], boxes[i]];
    for (const part of found) part.classList.add("ag-found");
    lens.follow(found);
    say(hits.length > 1 ? `${hit + 1} of ${hits.length}` : "");
  }

  // The picture is rebuilt from the first frame on, so that going back needs no undoing.
  function showStep(at) {
    const frame = view.frames[(view.at = at)];
    const slots = boxes.map(texts);
    for (const part of [...boxes, ...edges]) {
      part.classList.remove("ag-from", "ag-to", "ag-live");
      part.classList.toggle("ag-later", frame.phase === "Forward");
    }
    for (const { write } of view.frames) for (const [i, slot] of write) slots[i][slot].textContent = "·";
    for (const past of view.frames.slice(0, at + 1)) {
      for (const [i, slot, words] of past.write) slots[i][slot].textContent = words;
      for (const i of past.reveal ?? []) boxes[i].classList.remove("ag-later");
      for (const i of past.edges ?? []) edges[i].classList.remove("ag-later");
    }
    boxes[frame.from]?.classList.add("ag-from");
    boxes[frame.to]?.classList.add("ag-to");
    for (const old of stage.querySelectorAll(".ag-back-arrow")) old.remove();
    for (const i of frame.edges ?? []) {
      edges[i].classList.add("ag-live");
      if (frame.phase === "Backward") turnRound(edges[i]);
    }
    root.classList.toggle("ag-backward", frame.phase === "Backward");
    find(".ag-phase").textContent = `${frame.phase} pass.`;
    find(".ag-title").textContent = frame.title;
    find(".ag-terms").replaceChildren(...frame.terms.map(term));
    lens.follow([boxes[frame.to ?? 0], boxes[frame.from]].filter(Boolean));
  }

  // Gradients flow against the arrows, so the edge in use gets a head at its other end.
  function turnRound(edge) {
    const path = edge.querySelector("path");
    if (!path) return;
    const [tip, base] = [0, 8].map((length) => path.getPointAtLength(length));
    const [dx, dy] = [(base.x - tip.x) * 0.6, (base.y - tip.y) * 0.6];
    const arrow = document.createElementNS(edge.namespaceURI, "polygon");
    arrow.classList.add("ag-back-arrow");
    arrow.setAttribute("points", [tip.x, tip.y, base.x + dy, base.y - dx, base.x - dy, base.y + dx]);
    edge.append(arrow);
  }

  function term([kind, caption, words]) {
    const box = element("div", `ag-${kind}`);
    box.append(element("small", "", caption), element("span", "", words));
    return box;
  }

  const [smaller, larger] = [() => lens.zoom(0.8), () => lens.zoom(1.25)];
  root.querySelectorAll(".ag-tools > button").forEach((button, i) => {
    button.addEventListener("click", [smaller, larger, lens.fit][i]);
  });
  stage.addEventListener("click", (event) => lens.wasDragged() || open(event.target));
  stage.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    open(event.target);
  });
  stage.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && lens.follow([target]));
  search.addEventListener("input", () => ((hit = -1), findNext(1)));
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") findNext(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") root.focus();
  });
  const up = () => views[view.parent] && enter(views[view.parent]);
  onKeys(root, { "-": smaller, "+": larger, "=": larger, 0: lens.fit, Escape: up, Backspace: up });
  onKeys(root, { "/": () => search.select() || search.focus() });
  for (const [side, dx, dy] of [["Left", -80, 0], ["Right", 80, 0], ["Up", 0, -80], ["Down", 0, 80]]) {
    const pan = () => lens.pan(dx, dy);
    onKeys(root, { [`Shift+Arrow${side}`]: pan, ...(isWalk && dx ? {} : { [`Arrow${side}`]: pan }) });
  }

  // The stage takes its height from the first view, and keeps it, so that nothing below it moves.
  enter(views[0]);
  let first = null;
  new ResizeObserver(() => {
    if (stage.clientWidth && view === views[0]) first = lens.tallness();
    if (first) root.style.setProperty("--tall", `${Math.max(first + 8, views.length > 1 ? 380 : 0)}px`);
    reframe(view.at);
  }).observe(stage);
  root.classList.toggle("ag-walk", isWalk);
});
