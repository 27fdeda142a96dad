"use strict";

const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

// Each tbody is sorted alone, so that published rows never mix with measured ones.
function sortBy(heading) {
  const table = heading.closest("table");
  const column = Number(heading.dataset.column);
  const numeric = heading.classList.contains("number");
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : heading.dataset.first === "descending";
  for (const other of table.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const key = (row) => (numeric ? row.cells[column].dataset.value : row.cells[column].textContent.trim());
  const order = (a, b) => {
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined); // Gaps stay last.
    return (descending ? -1 : 1) * (numeric ? a - b : collator.compare(a, b));
  };
  for (const body of table.tBodies) {
    const rows = [...body.querySelectorAll("tr:not(.block)")];
    body.append(...rows.sort((a, b) => order(key(a), key(b))));
  }
}

for (const button of document.querySelectorAll("th[data-column] button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

// Pointing at a name in a legend fades the other curves.
for (const entry of document.querySelectorAll(".legend [data-series]")) {
  const fade = (on) => {
    for (const mark of entry.closest("figure").querySelectorAll("[data-series]")) {
      mark.classList.toggle("faded", on && mark.dataset.series !== entry.dataset.series);
    }
  };
  for (const event of ["mouseenter", "focus"]) entry.addEventListener(event, () => fade(true));
  for (const event of ["mouseleave", "blur"]) entry.addEventListener(event, () => fade(false));
}

let foldedBeforePrint = [];
addEventListener("beforeprint", () => {
  foldedBeforePrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of foldedBeforePrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of foldedBeforePrint) details.open = false;
});
