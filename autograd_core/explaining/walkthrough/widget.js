// Each copy of this script starts the walkthroughs that no other copy has started.
document.querySelectorAll(".ag-walk[data-walk]").forEach((root) => {
  const { frames, valueInk, gradientInk } = JSON.parse(root.dataset.walk);
  delete root.dataset.walk;
  const find = (selector) => root.querySelector(selector);
  const all = (selector) => [...root.querySelectorAll(selector)];
  const slider = find("input");
  const last = frames.length - 1;
  slider.max = last;

  // A box's numbers are told from its other text by their colour.
  const texts = (box, ink) => all(`.box${box} text[fill="${ink}"]`);
  const values = all(`.node text[fill="${valueInk}"]`);
  const gradients = all(`.node text[fill="${gradientInk}"]`);
  const finalValue = new Map(values.map((text) => [text, text.textContent]));
  const backArrow = document.createElementNS(find("svg").namespaceURI, "polygon");
  backArrow.classList.add("ag-back-arrow");
  let at = 0;

  // The picture is rebuilt from the first frame on, so that going back needs no undoing.
  function paint(frame) {
    for (const part of all(".node, .edge")) {
      part.classList.remove("ag-from", "ag-to", "ag-live");
      part.classList.toggle("ag-later", frame.phase === "Forward");
    }
    for (const text of [...values, ...gradients]) text.textContent = "·";
    for (const { reveal = [], edges = [], to, gradient = [] } of frames.slice(0, at + 1)) {
      for (const box of reveal) {
        find(`.box${box}`).classList.remove("ag-later");
        for (const text of texts(box, valueInk)) text.textContent = finalValue.get(text);
      }
      for (const edge of edges) find(`.edge${edge}`).classList.remove("ag-later");
      gradient.forEach((line, i) => (texts(to, gradientInk)[i].textContent = line));
    }
    find(`.box${frame.from}`)?.classList.add("ag-from");
    find(`.box${frame.to}`)?.classList.add("ag-to");
    for (const edge of frame.edges ?? []) find(`.edge${edge}`).classList.add("ag-live");
    backArrow.remove();
    if ("from" in frame) turnRound(find(".ag-live"));
  }

  // Gradients flow against the arrows, so the edge in use gets a head at its other end.
  function turnRound(edge) {
    const path = edge.querySelector("path");
    const [tip, base] = [0, 8].map((length) => path.getPointAtLength(length));
    const [dx, dy] = [(base.x - tip.x) * 0.6, (base.y - tip.y) * 0.6];
    backArrow.setAttribute("points", [tip.x, tip.y, base.x + dy, base.y - dx, base.x - dy, base.y + dx]);
    edge.append(backArrow);
  }

  function term([kind, caption, words]) {
    const [box, small, span] = ["div", "small", "span"].map((tag) => document.createElement(tag));
    box.className = `ag-${kind}`;
    small.textContent = caption;
    span.textContent = words;
    box.append(small, span);
    return box;
  }

  function show(index) {
    slider.value = at = Math.max(0, Math.min(last, index));
    const frame = frames[at];
    paint(frame);
    root.classList.toggle("ag-backward", frame.phase === "Backward");
    find(".ag-count").textContent = `${at + 1} / ${last + 1}`;
    find(".ag-phase").textContent = `${frame.phase} pass.`;
    find(".ag-title").textContent = frame.title;
    find(".ag-terms").replaceChildren(...frame.terms.map(term));
    // Not `disabled`: that would take the focus away, and the arrow keys with it.
    find(".ag-back").setAttribute("aria-disabled", at === 0);
    find(".ag-next").setAttribute("aria-disabled", at === last);
  }

  find(".ag-back").addEventListener("click", () => show(at - 1));
  find(".ag-next").addEventListener("click", () => show(at + 1));
  slider.addEventListener("input", () => show(Number(slider.value)));
  (root.closest(".ag-page") ? document : root).addEventListener("keydown", (event) => {
    // A presenter's clicker sends the page keys.
    const moves = { ArrowLeft: -1, PageUp: -1, ArrowRight: 1, PageDown: 1, Home: -at, End: last };
    if (!(event.key in moves) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    show(at + moves[event.key]);
  });
  show(0);
});
