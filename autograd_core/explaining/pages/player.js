const PLAYER = `<div class="ag-panels"></div>
<div class="ag-bar"><div class="ag-caption" aria-live="polite"></div>${CONTROLS}</div>`;

startEach("player", PLAYER, (root, { frames, fps }) => {
  const play = element("button", "ag-play", "Play");
  Object.assign(play, { type: "button", title: "Space bar" });
  root.querySelector(".ag-back").before(play);
  const images = frames[0][1].map(() => element("img", ""));
  root.querySelector(".ag-panels").append(...images);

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

  // Each image keeps its room while the next one loads, so that the controls stay still.
  frames[0][1].forEach((svg, i) => {
    const [, width, height] = svg.match(/viewBox="0 0 ([\d.]+) ([\d.]+)"/);
    images[i].style.aspectRatio = `${width} / ${height}`;
    images[i].style.flex = `1 1 ${0.87 * width}px`;
    images[i].style.maxWidth = `min(100%, ${1.5 * width}px)`;
  });
  play.addEventListener("click", toggle);
  onKeys(root, { " ": toggle });
  steps.go(0);
});
