// Finds names in every view: boxes, rows of boxes, open and closed groups, and entries of arrays.
// Spaces and subscripts do not matter, so "w12" finds w₁₂.
const compact = (words) => words.normalize("NFKC").replace(/\s/g, "");
const plain = (words) => compact(words).toLowerCase();

// A hit is a text {view, part, slot}, an entry {array, position}, or a {problem} to report.
function findAll(query, views, arrays) {
  const wanted = plain(query);
  // A box shows only the start of a long name, followed by "…".
  const isWhole = (words) => words === wanted || (words.length > 20 && words.endsWith("...") && wanted.startsWith(words.slice(0, -3)));
  const searches = [
    () => findTexts(views, isWhole),
    () => findEntries(query, arrays),
    () => findTexts(views, (words) => words.includes(wanted)),
  ];
  return searches.reduce((hits, search) => (hits.length ? hits : search()), []);
}

function findTexts(views, matches) {
  return views.flatMap((view) => {
    view.searched ??= [...view.words.slice(0, view.boxes), ...(view.frameWords ?? [])].map((all) => all.map(plain));
    return view.searched.flatMap((words, part) => {
      const slot = words.findIndex(matches);
      return slot < 0 ? [] : [{ view, part, slot }];
    });
  });
}

// Reads W[2, 1] or W[2][-1]. Missing indices count as 0, so the table follows the typing.
function findEntries(query, arrays) {
  const typed = compact(query).replaceAll("−", "-");
  const isNamed = (array, simplified) => simplified(typed).startsWith(`${simplified(array.name)}[`);
  const exact = arrays.filter((array) => isNamed(array, compact));
  return (exact.length ? exact : arrays.filter((array) => isNamed(array, plain))).map((array) => {
    const { name, shape } = array;
    const index = typed.slice(compact(name).length).split(/[[\],]+/).filter(Boolean).map(Number);
    const isInside = (i, axis) => Number.isInteger(i) && -shape[axis] <= i && i < shape[axis];
    if (!index.every(isInside)) return { problem: `No such entry: ${name} has shape ${shape.join("×")}.` };
    return { array, position: shape.reduce((at, size, axis) => at * size + (((index[axis] ?? 0) + size) % size), 0) };
  });
}
