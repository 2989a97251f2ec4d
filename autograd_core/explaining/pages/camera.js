// Pan and zoom over an SVG in a stage. `k` is pixels to the point, and x, y the top left corner.
const READABLE = 0.87; // the smallest text has 13 points, and should have 11 pixels
const ROOMY = 1.15;

function camera(stage) {
  let svg, width, height;
  let [x, y, k] = [0, 0, 1];

  function move(left, top, scale = k) {
    const [w, h] = [stage.clientWidth / scale, stage.clientHeight / scale];
    if (!w || !h) return;
    // A picture that fits stays in the middle, and one that does not cannot be lost.
    const kept = (at, seen, all) => (seen >= all ? (all - seen) / 2 : Math.max(0, Math.min(all - seen, at)));
    [x, y, k] = [kept(left, w, width), kept(top, h, height), scale];
    svg.setAttribute("viewBox", [x, y, w, h].join(" "));
    stage.classList.toggle("ag-larger", w < width - 1 || h < height - 1);
  }

  const largest = () => (stage.closest(".ag-page") ? 1.7 : ROOMY);
  const fitting = () => Math.min(stage.clientWidth / width, stage.clientHeight / height, largest());

  function zoom(factor, px = stage.clientWidth / 2, py = stage.clientHeight / 2) {
    const scale = Math.max(Math.min(fitting(), READABLE), Math.min(4, k * factor));
    move(x + px / k - px / scale, y + py / k - py / scale, scale);
  }

  function bounds(parts) {
    const corner = stage.getBoundingClientRect();
    const boxes = parts.map((part) => part.getBoundingClientRect());
    const side = (pick, name, from, at) => at + (pick(...boxes.map((b) => b[name])) - from) / k;
    return [
      side(Math.min, "left", corner.left, x) - 6,
      side(Math.min, "top", corner.top, y) - 6,
      side(Math.max, "right", corner.left, x) + 6,
      side(Math.max, "bottom", corner.top, y) + 6,
    ];
  }

  // Brings parts into view at a readable size, moving no more than it must. The first matters most.
  function follow(parts) {
    if (!parts.length) return;
    const scale = Math.max(k, READABLE);
    const [w, h] = [stage.clientWidth / scale, stage.clientHeight / scale];
    let [left, top] = [x, y];
    for (const [l, t, r, b] of [bounds(parts), bounds(parts.slice(0, 1))]) {
      left = Math.min(l, Math.max(left, r - w));
      top = Math.min(t, Math.max(top, b - h));
    }
    move(left, top, scale);
  }

  // One pointer drags, and two pinch.
  const pointers = new Map();
  let travelled = 0;
  stage.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, event);
    travelled = 0;
  });
  stage.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last || !event.buttons) return;
    pointers.set(event.pointerId, event);
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    travelled += Math.hypot(dx, dy);
    if (travelled > 6) stage.setPointerCapture(event.pointerId);
    const other = [...pointers.values()].find((p) => p.pointerId !== event.pointerId);
    if (!other) return move(x - dx / k, y - dy / k);
    const apart = (p) => Math.hypot(p.clientX - other.clientX, p.clientY - other.clientY) || 1;
    zoom(apart(event) / apart(last), ...within(other));
  });
  for (const end of ["pointerup", "pointercancel"]) {
    stage.addEventListener(end, (event) => pointers.delete(event.pointerId));
  }
  // In a notebook the plain wheel belongs to the notebook.
  stage.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && !stage.closest(".ag-page")) return;
    event.preventDefault();
    zoom(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 200), ...within(event));
  });

  function within(event) {
    const corner = stage.getBoundingClientRect();
    return [event.clientX - corner.left, event.clientY - corner.top];
  }

  return {
    zoom,
    follow,
    fit: () => move(0, 0, fitting()),
    pan: (dx, dy) => move(x + dx / k, y + dy / k),
    wasDragged: () => travelled > 6,
    // All of it if that can be read, or else its beginning.
    start: () => move(0, 0, Math.max(fitting(), READABLE)),
    tallness: () => height * Math.max(READABLE, Math.min(stage.clientWidth / width, ROOMY)),
    load(markup) {
      stage.innerHTML = markup;
      svg = stage.querySelector("svg");
      [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
    },
  };
}
