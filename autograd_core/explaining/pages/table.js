// The entries of one array as a table. Only the cells in view exist, so any size opens at once.
const TABLE = `<div class="ag-table"><div class="ag-chosen" aria-live="polite"></div>
<div class="ag-scroller" tabindex="0" aria-label="Entries of the array">
<div class="ag-space"><div class="ag-cells" role="grid"></div></div></div></div>`;

const TYPES = { f4: Float32Array, f8: Float64Array, i8: BigInt64Array, u8: BigUint64Array, b1: Uint8Array };
const [CELL_WIDTH, CELL_HEIGHT] = [86, 40];
const LONGEST_SCROLL = 8e6; // pixels; browsers cannot lay out a much larger box

// Writes a number as Python's "g" format does.
function numberText(x, type, digits) {
  if (type === "b1") return x ? "True" : "False";
  let text = String(x).replace("Infinity", "inf");
  if (type[0] === "f" && Number.isFinite(x)) {
    const [mantissa, exponent] = x.toExponential(digits - 1).split("e").map(Number);
    text = exponent < -4 || exponent >= digits ? `${mantissa}e${exponent}` : `${+x.toPrecision(digits)}`;
  }
  return text.replaceAll("-", "−");
}

// The last axis runs across, and all the others run down. A vector is one column.
function table(panel, gradientLabel) {
  const [heading, scroller, cells, space] = ["chosen", "scroller", "cells", "space"].map((name) =>
    panel.querySelector(`.ag-${name}`),
  );
  let array, numbers, rows, columns, chosen, width;

  function indexOf(position) {
    const index = [];
    for (const size of [...array.shape].reverse()) {
      index.unshift(position % size);
      position = Math.floor(position / size);
    }
    return index;
  }

  // For each direction: how many cells fit, how many do not, and how far the box can scroll.
  function extents() {
    const extent = (count, room, size, total) => {
      const fitting = clamp(Math.floor(room / size) - 1, 1, count);
      return { fitting, hidden: count - fitting, range: Math.max(1, total - room) };
    };
    return [
      extent(rows, scroller.clientHeight, CELL_HEIGHT, scroller.scrollHeight),
      extent(columns, scroller.clientWidth, width, scroller.scrollWidth),
    ];
  }

  const firstShown = ({ hidden, range }, scrolled) => clamp(Math.round((scrolled / range) * hidden), 0, hidden);

  function cell(role, ...content) {
    const made = element("div", "");
    made.setAttribute("role", role);
    made.append(...content);
    return made;
  }

  function entry(position) {
    const lines = numbers.map(({ kind, type, data }) => element("span", kind, numberText(data[position], type, 4)));
    const made = cell("gridcell", ...lines);
    made.setAttribute("aria-selected", position === chosen);
    made.addEventListener("click", () => choose(position));
    return made;
  }

  function draw() {
    if (!scroller.clientWidth) return;
    Object.assign(cells.style, { width: `${scroller.clientWidth}px`, height: `${scroller.clientHeight}px` });
    const [down, across] = extents();
    // One cell more than fits, cut off by the edge, shows that the table goes on.
    const run = (extent, scrolled) => {
      const first = firstShown(extent, scrolled);
      return Array.from({ length: extent.fitting + (first < extent.hidden) }, (_, i) => first + i);
    };
    const [is, js] = [run(down, scroller.scrollTop), run(across, scroller.scrollLeft)];
    const isVector = array.shape.length === 1;
    const rowName = (i) => (isVector ? i : indexOf(i * columns).slice(0, -1).join(", "));
    const names = js.map((j) => cell("columnheader", isVector ? "" : j));
    cells.replaceChildren(
      cell("row", cell("columnheader", array.shape.join("×")), ...names),
      ...is.map((i) => cell("row", cell("rowheader", rowName(i)), ...js.map((j) => entry(i * columns + j)))),
    );
  }

  // Marks one entry, writes it with more digits in the heading, and scrolls to it.
  function choose(position) {
    if (position < 0 || position >= rows * columns) return;
    chosen = position;
    heading.replaceChildren(
      element("b", "", `${array.name}[${indexOf(position).join(", ")}]`),
      ...numbers.map(({ kind, label, type, data }) => element("span", kind, ` ${label} ${numberText(data[position], type, 7)}`)),
    );
    const reaching = (extent, scrolled, i) => {
      const first = clamp(firstShown(extent, scrolled), i - extent.fitting + 1, i);
      return (first / (extent.hidden || 1)) * extent.range;
    };
    const [down, across] = extents();
    scroller.scrollTop = reaching(down, scroller.scrollTop, Math.floor(position / columns));
    scroller.scrollLeft = reaching(across, scroller.scrollLeft, position % columns);
    draw();
  }

  scroller.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(scroller);
  const by = (distance) => () => choose(chosen + distance());
  onKeys(panel, { ArrowLeft: by(() => -1), ArrowRight: by(() => 1) });
  onKeys(panel, { ArrowUp: by(() => -columns), ArrowDown: by(() => columns) });

  return {
    focus: () => scroller.focus({ preventScroll: true }),
    show(next, position) {
      array = next;
      numbers = array.numbers.map(([type, text], k) => ({
        kind: k ? "ag-gradient" : "ag-value",
        label: k ? gradientLabel : "value",
        type,
        data: new TYPES[type](fromBase64(text).buffer),
      }));
      columns = array.shape.length > 1 ? array.shape.at(-1) : 1;
      rows = numbers[0].data.length / columns;
      width = Math.max(CELL_WIDTH, 8 * array.longest + 14, 8 * array.shape.join("×").length + 14);
      cells.style.cssText = `--width: ${width}px; --height: ${CELL_HEIGHT}px`;
      space.style.width = `${Math.min(LONGEST_SCROLL, (columns + 1) * width)}px`;
      space.style.height = `${Math.min(LONGEST_SCROLL, (rows + 1) * CELL_HEIGHT)}px`;
      scroller.scrollTo(0, 0);
      choose(position);
    },
  };
}
