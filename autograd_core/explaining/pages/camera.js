// Pans and zooms an SVG inside `stage`. `k` is the scale in pixels per point, and (x, y) is the
// point of the picture at the stage's top left corner.
const READABLE = 0.87; // at this scale the smallest text, of 13 points, has 11 pixels
const ROOMY = 1.15; // the largest scale that a picture starts with in a notebook

function camera(stage) {
  let svg, width, height;
  let [x, y, w, h, k] = [0, 0, 0, 0, 1];
  let automatic = null; // gives the scale for the stage's size, until the reader zooms
  let followed = []; // the parts to keep in view, until the reader moves the picture

  function move(left, top, scale = k) {
    if (!stage.clientWidth || !stage.clientHeight) return;
    [w, h] = [stage.clientWidth / scale, stage.clientHeight / scale];
    // A picture that fits stays in the middle. A larger one cannot be dragged out of view.
    const kept = (at, seen, all) => (seen >= all ? (all - seen) / 2 : clamp(at, 0, all - seen));
    [x, y, k] = [kept(left, w, width), kept(top, h, height), scale];
    svg.setAttribute("viewBox", [x, y, w, h].join(" "));
    stage.classList.toggle("ag-larger", w < width - 1 || h < height - 1);
  }

  const largest = () => (stage.closest(".ag-page") ? 1.7 : ROOMY);
  const fitting = () => Math.min(stage.clientWidth / width, stage.clientHeight / height, largest());

  function zoom(factor, px = stage.clientWidth / 2, py = stage.clientHeight / 2) {
    [automatic, followed] = [null, []];
    const scale = clamp(k * factor, Math.min(fitting(), READABLE), 4);
    move(x + px / k - px / scale, y + py / k - py / scale, scale);
  }

  function pan(dx, dy) {
    followed = [];
    move(x + dx / k, y + dy / k);
  }

  function restart(scale) {
    [automatic, followed] = [scale, []];
    move(0, 0, scale());
  }

  // The rectangle around some parts, with a margin, in the picture's coordinates.
  function bounds(parts) {
    const toPicture = svg.getScreenCTM().inverse();
    const corners = parts.flatMap((part) => {
      const { left, top, right, bottom } = part.getBoundingClientRect();
      return [new DOMPoint(left, top), new DOMPoint(right, bottom)].map((p) => p.matrixTransform(toPicture));
    });
    const [xs, ys] = [corners.map((p) => p.x), corners.map((p) => p.y)];
    return [Math.min(...xs) - 6, Math.min(...ys) - 6, Math.max(...xs) + 6, Math.max(...ys) + 6];
  }

  // Brings parts into view with the smallest move. If they do not all fit, the first one does.
  function follow(parts) {
    followed = parts;
    if (!parts.length || !stage.clientWidth || !stage.clientHeight) return;
    const [all, first] = [bounds(parts), bounds(parts.slice(0, 1))];
    const scale = Math.min(
      Math.max(k, READABLE),
      stage.clientWidth / (first[2] - first[0]),
      stage.clientHeight / (first[3] - first[1]),
    );
    let [left, top] = [x, y];
    for (const [l, t, r, b] of [all, first]) {
      left = Math.min(l, Math.max(left, r - stage.clientWidth / scale));
      top = Math.min(t, Math.max(top, b - stage.clientHeight / scale));
    }
    move(left, top, scale);
  }

  // When the stage changes size, a zoom that the reader chose stays, with the same centre.
  new ResizeObserver(() => {
    if (automatic) move(x, y, automatic());
    else move(x + (w - stage.clientWidth / k) / 2, y + (h - stage.clientHeight / k) / 2);
    follow(followed);
  }).observe(stage);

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
    if (!other) return pan(-dx, -dy);
    const apart = (p) => Math.hypot(p.clientX - other.clientX, p.clientY - other.clientY) || 1;
    zoom(apart(event) / apart(last), ...within(other));
  });
  for (const end of ["pointerup", "pointercancel"]) {
    stage.addEventListener(end, (event) => pointers.delete(event.pointerId));
  }
  // The end of a drag is not a click.
  stage.addEventListener("click", (event) => event.detail && travelled > 6 && event.stopPropagation(), true);
  // In a notebook, the wheel without Ctrl scrolls the notebook.
  stage.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey && !stage.closest(".ag-page")) return;
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 200), ...within(event));
  });

  function within(event) {
    const corner = stage.getBoundingClientRect();
    return [event.clientX - corner.left, event.clientY - corner.top];
  }

  return {
    zoom,
    follow,
    pan,
    fit: () => restart(fitting),
    // The height in pixels that shows the whole picture at a readable size.
    fullHeight: () => height * clamp(stage.clientWidth / width, READABLE, ROOMY),
    // Shows all of a new picture if its text can then be read, and otherwise its beginning.
    load(markup) {
      stage.innerHTML = markup;
      svg = stage.querySelector("svg");
      [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
      restart(() => Math.max(fitting(), READABLE));
    },
  };
}
