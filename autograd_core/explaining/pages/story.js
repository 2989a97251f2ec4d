// One step of a walkthrough: the numbers known so far, the boxes in use, and the text below them.
const STORY = `<div class="ag-bar ag-story" aria-live="polite">
<div class="ag-words"><b class="ag-phase"></b> <span class="ag-title"></span></div>
<div class="ag-terms"></div></div>`;

const texts = (part) => [...part.querySelectorAll("text")];

// Replays all frames up to `at`, so that a step back has nothing to undo.
function showFrame(root, frames, at, boxes, edges) {
  const frame = frames[at];
  const slots = boxes.map(texts);
  for (const part of [...boxes, ...edges]) {
    part.classList.remove("ag-from", "ag-to", "ag-live");
    part.classList.toggle("ag-later", frame.phase === "Forward");
  }
  for (const { write } of frames) for (const [i, slot] of write) slots[i][slot].textContent = "·";
  for (const past of frames.slice(0, at + 1)) {
    for (const [i, slot, words] of past.write) slots[i][slot].textContent = words;
    for (const i of past.reveal ?? []) boxes[i].classList.remove("ag-later");
    for (const i of past.edges ?? []) edges[i].classList.remove("ag-later");
  }
  boxes[frame.source]?.classList.add("ag-from");
  boxes[frame.to]?.classList.add("ag-to");
  for (const old of root.querySelectorAll(".ag-back-arrow")) old.remove();
  for (const i of frame.edges ?? []) {
    edges[i].classList.add("ag-live");
    if (frame.phase === "Backward") addBackArrow(edges[i]);
  }
  root.classList.toggle("ag-backward", frame.phase === "Backward");
  root.querySelector(".ag-phase").textContent = `${frame.phase} pass.`;
  root.querySelector(".ag-title").textContent = frame.title;
  root.querySelector(".ag-terms").replaceChildren(...frame.terms.map(term));
}

// Gradients flow against the arrows, so the edge in use gets a head at its other end.
function addBackArrow(edge) {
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
  box.append(element("small", "", caption), element("span", words.includes("\n") ? "ag-array" : "", words));
  return box;
}
