// Code that the viewer and the player share. The user's text enters only through textContent.

// Calls `run(root, data)` for each widget of this kind that has not been started yet.
function startEach(kind, markup, run) {
  document.querySelectorAll(`.ag-widget[data-${kind}]`).forEach(async (root) => {
    const bytes = fromBase64(root.dataset[kind]);
    delete root.dataset[kind];
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const data = await new Response(text).json();
    root.replaceChildren(root.querySelector("style"));
    root.insertAdjacentHTML("beforeend", markup);
    root.classList.add(`ag-${kind}`);
    root.tabIndex = 0;
    root.setAttribute("role", "group");
    root.setAttribute("aria-label", data.title);
    run(root, data);
  });
}

function element(tag, className, words = "") {
  return Object.assign(document.createElement(tag), { className, textContent: words });
}

const clamp = (x, low, high) => Math.max(low, Math.min(high, x));

function fromBase64(text) {
  const characters = atob(text);
  return new Uint8Array(characters.length).map((_, i) => characters.charCodeAt(i));
}

// `actions` maps a key's name to a function, which returns false if it has nothing to do now.
function onKeys(part, actions) {
  part.agKeys = { ...part.agKeys, ...actions };
}

// A widget takes only the keys that it uses. All others reach the page around it, so that Ctrl+S
// still saves a notebook. We listen on the window in order to see each key before that page does.
function takeKey(event) {
  const { target, key } = event;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  // On a page of its own, a widget gets the keys without having the focus.
  const start = target.matches?.(".ag-page") ? target.querySelector(".ag-widget") : target;
  if (!start.closest?.(".ag-widget")) return;
  const name = (event.shiftKey && key.length > 1 ? "Shift+" : "") + key;
  if (start.matches("button") && ["Enter", " "].includes(name)) return event.stopPropagation();
  for (let part = start; part; part = part.parentElement) {
    if (part.agKeys?.[name] && part.agKeys[name]() !== false) {
      event.preventDefault();
      return event.stopImmediatePropagation();
    }
    if (part.type === "search") return key.length === 1 && event.stopPropagation(); // typing
  }
}
window.addEventListener("keydown", takeKey, { capture: true });

// Makes a shape or an image act as a button.
function asButton(part, label, action) {
  part.setAttribute("tabindex", 0);
  part.setAttribute("role", "button");
  part.setAttribute("aria-label", label);
  part.addEventListener("click", () => action());
  onKeys(part, { Enter: action, " ": action });
}

const CONTROLS = `<div class="ag-controls">
<button type="button" class="ag-back" title="Left arrow key">← Back</button>
<input type="range" min="0" value="0" aria-label="Step">
<span class="ag-count"></span>
<button type="button" class="ag-next" title="Right arrow key">Next →</button>
</div>`;

// Connects Back, Next, the slider and their keys to `show(index)`.
function stepper(root, show, onTouch = () => {}) {
  const [back, slider, count, next] = ["-back", "-controls input", "-count", "-next"].map((name) =>
    root.querySelector(`.ag${name}`),
  );
  const steps = {
    at: 0,
    last: 0,
    go(index) {
      slider.max = steps.last;
      slider.value = steps.at = clamp(index, 0, steps.last);
      count.textContent = `${steps.at + 1} / ${steps.last + 1}`;
      // Not `disabled`: that would take the focus away, and the arrow keys with it.
      back.setAttribute("aria-disabled", steps.at === 0);
      next.setAttribute("aria-disabled", steps.at === steps.last);
      show(steps.at);
    },
  };
  const by = (distance) => () => {
    onTouch();
    steps.go(steps.at + distance);
  };
  back.addEventListener("click", by(-1));
  next.addEventListener("click", by(1));
  slider.addEventListener("input", () => by(slider.value - steps.at)());
  // A remote control for slides sends Page Up and Page Down.
  onKeys(root, { ArrowLeft: by(-1), PageUp: by(-1), ArrowRight: by(1), PageDown: by(1) });
  onKeys(root, { Home: by(-Infinity), End: by(Infinity) });
  return steps;
}
