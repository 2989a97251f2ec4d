// What the viewer and the player share. Users' words go in only through textContent.

// Calls `run(root, data)` for each widget of this kind that no other copy of the script has taken.
function startEach(kind, markup, run) {
  document.querySelectorAll(`.ag-widget[data-${kind}]`).forEach(async (root) => {
    const bytes = Uint8Array.from(atob(root.dataset[kind]), (c) => c.charCodeAt(0));
    delete root.dataset[kind];
    const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const data = await new Response(text).json();
    root.replaceChildren(root.querySelector("style"));
    root.insertAdjacentHTML("beforeend", markup);
    root.classList.add(`ag-${kind}`);
    root.tabIndex = 0;
    root.setAttribute("role", "group");
    root.setAttribute("aria-label", data.title);
    root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes the keys
    run(root, data);
  });
}

function element(tag, className, words = "") {
  return Object.assign(document.createElement(tag), { className, textContent: words });
}

// `actions` maps a key's name to a function. On a page of its own a widget needs no focus.
function onKeys(root, actions) {
  (root.closest(".ag-page") ? document : root).addEventListener("keydown", (event) => {
    const action = actions[(event.shiftKey && event.key.length > 1 ? "Shift+" : "") + event.key];
    const typing = event.target.type === "search";
    const pressing = event.key === " " && event.target.tagName === "BUTTON";
    if (!action || typing || pressing || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  });
}

const CONTROLS = `<div class="ag-controls">
<button type="button" class="ag-back" title="Left arrow key">← Back</button>
<input type="range" min="0" value="0" aria-label="Step">
<span class="ag-count"></span>
<button type="button" class="ag-next" title="Right arrow key">Next →</button>
</div>`;

// Back, Next, the slider and their keys, which call `show(index)`.
function stepper(root, show, onTouch = () => {}) {
  const [back, slider, count, next] = ["-back", "-controls input", "-count", "-next"].map((name) =>
    root.querySelector(`.ag${name}`),
  );
  const steps = {
    at: 0,
    last: 0,
    go(index) {
      slider.max = steps.last;
      slider.value = steps.at = Math.max(0, Math.min(steps.last, index));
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
  // A presenter's clicker sends the page keys.
  onKeys(root, { ArrowLeft: by(-1), PageUp: by(-1), ArrowRight: by(1), PageDown: by(1) });
  onKeys(root, { Home: by(-Infinity), End: by(Infinity) });
  return steps;
}
