const PLAYER = `<div class="ag-panels"></div>
<div class="ag-bar"><div class="ag-caption" aria-live="polite"></div>${CONTROLS}</div>`;

startEach("player", PLAYER, (root, { frames, fps }) => {
  const play = element("button", "ag-play", "Play");
  Object.assign(play, { type: "button", title: "Space bar" });
  root.querySelector(".ag-back").before(play);
  const images = frames[0][1].map(() => element("img", ""));
  const panels = root.querySelector(".ag-panels");
  const holders = images.map((image, i) => {
    const holder = element("div", "");
    holder.append(image);
    asButton(holder, `Enlarge panel ${i + 1}`, () => enlarge(i));
    return holder;
  });
  panels.append(...holders);

  let timer = null;
  const steps = stepper(root, show, pause);
  steps.last = frames.length - 1;

  function show(index) {
    const [caption, pictures] = frames[index];
    root.querySelector(".ag-caption").textContent = caption;
    pictures.forEach((svg, i) => {
      images[i].src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
      images[i].alt = caption;
    });
    if (index === steps.last) pause();
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  function toggle() {
    if (timer !== null) return pause();
    play.textContent = "Pause";
    timer = setInterval(() => steps.go(steps.at + 1), 1000 / fps);
    if (steps.at === steps.last) steps.go(0);
  }

  // Each image has a fixed shape, so that the controls stay still while the next one loads.
  const widths = frames[0][1].map((svg, i) => {
    const [, width, height] = svg.match(/viewBox="0 0 ([\d.]+) ([\d.]+)"/);
    images[i].style.aspectRatio = `${width} / ${height}`;
    holders[i].style.setProperty("--width", width);
    return Number(width);
  });

  // If the panels cannot be read side by side, one is large, and the others are buttons below it.
  function enlarge(chosen) {
    holders.forEach((holder, i) => holder.classList.toggle("ag-large", i === chosen));
  }
  new ResizeObserver(() => {
    const isNarrow = widths.length > 1 && root.clientWidth < 0.87 * widths.reduce((a, b) => a + b);
    panels.classList.toggle("ag-narrow", isNarrow);
    for (const holder of holders) holder.tabIndex = isNarrow ? 0 : -1;
  }).observe(root.querySelector(".ag-caption"));
  enlarge(0);
  play.addEventListener("click", toggle);
  onKeys(root, { " ": toggle });
  steps.go(0);
});
