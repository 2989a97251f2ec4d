// The viewer shows one view at a time: the whole graph, or the inside of one group.
const VIEWER = `<div class="ag-bar ag-tools">
<nav class="ag-trail" aria-label="Opened groups"></nav><span class="ag-note" role="status"></span>
<div class="ag-finder"><input type="search" placeholder="Find a name" aria-label="Find a name" title="Enter finds the next">
<button type="button" aria-label="Zoom out" title="− key">−</button>
<button type="button" aria-label="Zoom in" title="+ key">+</button>
<button type="button" title="0 key">Fit</button></div>
</div>
<div class="ag-main"><div class="ag-window"><div class="ag-graph"></div>${TABLE}</div></div>`;

startEach("viewer", VIEWER, (root, { views, sheets, arrays }) => {
  const find = (selector) => root.querySelector(selector);
  const [stage, search, trail] = [find(".ag-graph"), find("[type=search]"), find("nav")];
  const say = (words) => void (find(".ag-note").textContent = words);
  const isWalk = "frames" in views[0];
  if (isWalk) {
    root.classList.add("ag-walk");
    find(".ag-main").insertAdjacentHTML("beforeend", STORY);
    root.insertAdjacentHTML("beforeend", `<div class="ag-bar">${CONTROLS}</div>`);
  }
  const lens = camera(stage);
  const entries = table(find(".ag-table"), isWalk ? "final grad" : "grad");
  const steps = isWalk ? stepper(root, showStep, () => opened && closeTable()) : null;
  let view, boxes, edges, clusters;
  let opened = null; // the array whose table covers the picture

  function enter(next, step = next.at ?? 0) {
    closeTable(next);
    lens.load(sheets[view.sheet]);
    [boxes, edges, clusters] = [numbered("node", "box"), numbered("edge", "edge"), numbered("cluster", "cluster")];
    // Views with the same layout share one SVG, so each writes its own words into it.
    view.words ??= boxes.map((box) => texts(box).map((text) => text.textContent));
    view.frameWords = clusters.map((cluster) => texts(cluster).map((text) => text.textContent));
    [...boxes, ...edges].forEach((part, i) => {
      const slots = texts(part);
      view.words[i]?.forEach((words, slot) => (slots[slot].textContent = words));
    });
    addButtons();
    lens.follow(boxes.slice(0, 1));
    if (!isWalk) return;
    steps.last = view.frames.length - 1;
    steps.go(step);
  }

  // Graphviz draws in an order of its own, so our parts carry their number in a class.
  function numbered(kind, stem) {
    const all = [...stage.querySelectorAll(`.${kind}`)];
    const number = (part) => part.getAttribute("class").match(`${stem}(\\d+)`)?.[1] ?? all.length;
    return all.sort((a, b) => number(a) - number(b));
  }

  function addButtons() {
    for (const [i, inner] of Object.entries(view.opens)) {
      if (boxes[i]) asButton(boxes[i], `Open ${view.words[i][0]}`, () => openGroup(views[inner]));
    }
    for (const [i, k, slots] of view.arrays.filter(([i]) => boxes[i])) {
      const show = () => {
        openTable(arrays[k], 0);
        entries.focus();
      };
      if (!(i in view.opens)) asButton(boxes[i], `Show the entries of ${arrays[k].name}`, show);
      for (const text of texts(boxes[i]).filter((_, slot) => slots.includes(slot))) {
        text.classList.add("ag-link");
        text.addEventListener("click", (event) => (event.stopPropagation(), show()));
      }
    }
    // Tab follows the order in the SVG, so put the boxes there in reading order.
    const [along, across] = stage.querySelector(".columns") ? [0, 1] : [1, 0];
    const centres = new Map(boxes.map((box) => [box, centreOf(box)]));
    const gap = (a, b, axis) => Math.trunc((centres.get(a)[axis] - centres.get(b)[axis]) / 8);
    const inOrder = [...boxes].sort((a, b) => gap(a, b, along) || gap(a, b, across));
    for (const box of inOrder) box.parentNode.append(box);
  }

  // Read from the outline's coordinates, because a widget in a hidden tab has no sizes.
  function centreOf(box) {
    const outline = box.querySelector("path, polygon");
    const numbers = (outline?.getAttribute("d") ?? outline?.getAttribute("points") ?? "0 0").match(/-?[\d.]+/g);
    const axes = [0, 1].map((axis) => numbers.filter((_, i) => i % 2 === axis));
    return axes.map((all) => (Math.min(...all) + Math.max(...all)) / 2);
  }

  // Shows the picture or the table, and the path of groups that leads to it.
  function showPlace(note) {
    say(note);
    root.classList.toggle("ag-entries", opened !== null);
    const crumbs = opened ? [element("b", "", opened.name)] : [];
    for (let above = view; above; above = views[above.parent]) {
      crumbs.unshift(element(crumbs.length ? "button" : "b", "", above.title || "All"));
      if (crumbs.length > 1) crumbs[0].addEventListener("click", () => (above === view ? closeTable() : enter(above)));
    }
    const targets = [Object.keys(view.opens).length && "a stacked box", view.arrays.length && "an array"].filter(Boolean);
    const hint = targets.length ? [element("span", "", `Click ${targets.join(" or ")} to open it.`)] : [];
    trail.replaceChildren(...(crumbs.length > 1 ? crumbs : hint));
    trail.scrollLeft = crumbs.length > 1 ? trail.scrollWidth : 0;
  }

  function openGroup(inner) {
    if (!inner) return say(`The page has no room for this group. ${isWalk ? "Explain fewer examples, or use ag.draw" : "Draw a smaller part of the graph"}.`);
    const phase = view.frames?.[view.at].phase;
    enter(inner, Math.max(0, inner.frames?.findIndex((frame) => frame.phase === phase) ?? 0));
  }

  function openTable(array, position, note = "") {
    if (!array.numbers) return say("The page has no room for this array. Read its .data and .grad in Python.");
    opened = array;
    showPlace(note);
    entries.show(array, position);
  }

  function closeTable(next = view) {
    // The part with the focus may be about to go away, and the keys would go with it.
    if ([trail, find(".ag-window")].some((part) => part.contains(document.activeElement))) {
      root.focus({ preventScroll: true });
    }
    [view, opened] = [next, null];
    showPlace("");
  }

  // Closes the table or the group. On the first view it leaves the key to the notebook.
  function goBack() {
    const [array, inner] = [opened, views.indexOf(view)];
    if (array) closeTable();
    else if (inner) enter(views[view.parent]);
    else return false;
    const i = array
      ? view.arrays.find(([, k]) => arrays[k] === array)?.[0]
      : Object.keys(view.opens).find((i) => view.opens[i] === inner);
    if (array || !isWalk) boxes[i]?.focus({ preventScroll: true });
  }

  function showStep(at) {
    const frame = view.frames[(view.at = at)];
    showFrame(root, view.frames, at, boxes, edges);
    lens.follow([boxes[frame.to ?? 0], boxes[frame.source]].filter(Boolean));
  }

  let [hits, hit] = [[], 0];
  function showHit(index) {
    for (const old of stage.querySelectorAll(".ag-found")) old.classList.remove("ag-found");
    if (!search.value.trim()) return false;
    const isPartial = views.some(({ opens }) => Object.values(opens).includes(null));
    if (!hits.length) return say(isPartial ? "Not in the groups that fit this page." : "No such name.");
    hit = (index + hits.length) % hits.length;
    const { problem, array, position, view: home, part, slot } = hits[hit];
    if (problem) return say(problem);
    // From now on the viewer is no taller than the window, so a hit in it is on the screen.
    root.classList.add("ag-searched");
    const note = hits.length > 1 ? `${hit + 1} of ${hits.length}` : "";
    if (array) openTable(array, position, note);
    else {
      // At the last step of a walkthrough, every number is known.
      if (home !== view || view.at === 0) enter(home, Infinity);
      else closeTable();
      say(note);
      const owner = [...boxes, ...clusters][part];
      const found = [texts(owner)[slot], owner];
      for (const shape of found) shape.classList.add("ag-found");
      lens.follow(found);
    }
    root.scrollIntoView({ block: "nearest" });
  }
  search.addEventListener("input", () => {
    hits = search.value.trim() ? findAll(search.value, views, arrays) : [];
    say("");
    showHit(0);
  });
  onKeys(search, { Enter: () => showHit(hit + 1), "Shift+Enter": () => showHit(hit - 1) });
  onKeys(search, { Escape: () => (opened ? entries : root).focus() });

  const [smaller, larger] = [() => lens.zoom(0.8), () => lens.zoom(1.25)];
  root.querySelectorAll(".ag-finder button").forEach((button, i) => {
    button.addEventListener("click", [smaller, larger, lens.fit][i]);
  });
  stage.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && lens.follow([target]));
  onKeys(root, { "-": smaller, "+": larger, "=": larger, 0: lens.fit, Escape: goBack, Backspace: goBack });
  onKeys(root, { "/": () => search.select() || search.focus() });
  for (const [side, dx, dy] of [["Left", -80, 0], ["Right", 80, 0], ["Up", 0, -80], ["Down", 0, 80]]) {
    const pan = () => lens.pan(dx, dy);
    onKeys(root, { [`Shift+Arrow${side}`]: pan, ...(isWalk && dx ? {} : { [`Arrow${side}`]: pan }) });
  }

  // The first view sets the viewer's height, so that opening a group moves nothing below it.
  enter(views[0]);
  const setHeight = () => {
    const least = views.length > 1 || arrays.length ? 380 : 0;
    if (view === views[0]) root.style.setProperty("--tall", `${Math.max(lens.fullHeight() + 8, least)}px`);
  };
  new ResizeObserver(() => stage.clientWidth && requestAnimationFrame(setHeight)).observe(root);
  setHeight();
});
