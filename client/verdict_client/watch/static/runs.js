// The keys of a run's pages. Each does what a link or a field does, so the pages work without this.
// Regions are swapped while a page is open, so every listener is on the document.

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const placeOf = (link) => [link.closest("tr").rowIndex, link.parentElement.cellIndex];

// Most cells are empty, so an arrow goes to the next number in its row or column, or else to the nearest that way.
function neighbour(links, from, [down, right]) {
  const [row, column] = placeOf(from);
  const distance = (link) => {
    const [rows, columns] = [placeOf(link)[0] - row, placeOf(link)[1] - column];
    const [along, across] = [rows * down + columns * right, Math.abs(rows * right + columns * down)];
    return along > 0 ? along + 1000 * across : Infinity;
  };
  return links.reduce((best, link) => (distance(link) < distance(best) ? link : best), from);
}

function moveInMatrix(event, matrix) {
  const links = [...matrix.querySelectorAll("a")];
  if (event.key in STEPS) {
    event.preventDefault();
    (event.target === matrix ? links[0] : neighbour(links, event.target, STEPS[event.key])).focus();
  } else if (event.key === "Tab") {
    // The matrix is one stop, or leaving it would take hundreds of presses.
    for (const link of links) link.tabIndex = -1;
  }
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const matrix = event.target.closest(".matrix");
  if (matrix) return moveInMatrix(event, matrix);
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((each) => each.getAttribute("aria-keyshortcuts") === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (control.matches("a")) control.click();
  else control.focus();
});

// Marks the column of the cell that is pointed at. A style marks its row.
for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    const cell = target.closest(".matrix tbody td");
    document.querySelector(".pointed")?.classList.remove("pointed");
    cell?.closest("table").rows[0].cells[cell.cellIndex].classList.add("pointed");
  });
}

// The browser's error page would take the comment with it.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || document.getElementById("live").dataset.state !== "Offline") return;
  event.preventDefault();
  document.getElementById("offline").hidden = false;
});

// An address has only the filters that were given.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
