"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Tabs and filters hide by a class that printing ignores for tabs, so that the page prints whole.
const tabs = all(".tab");
const filters = document.getElementById("filters");

function showTab() {
  const current = tabs.find((tab) => `#${tab.id}` === location.hash) ?? tabs[0];
  for (const tab of tabs) tab.classList.toggle("elsewhere", tab !== current);
  for (const link of all("nav a")) {
    link.ariaCurrent = link.hash === `#${current.id}` ? "page" : null;
    if (link.ariaCurrent) link.scrollIntoView({ block: "nearest", inline: "center" });
  }
  for (const note of all("[data-tabs]")) {
    note.classList.toggle("elsewhere", !note.dataset.tabs.split(" ").includes(current.id));
  }
  document.getElementById("notes").classList.toggle("of-one-board", all(".board", current).length === 1);
  filters.hidden = current === tabs[0];
  scrollTo(0, 0);
}

function filter() {
  const wanted = [...new FormData(filters)].filter(([, value]) => value);
  for (const part of all(".board, .board [data-division]")) {
    const fits = wanted.every(([name, value]) => (part.dataset[name] ?? value) === value);
    part.classList.toggle("filtered", !fits);
  }
  for (const note of all(".filtered-out")) note.hidden = all(".board:not(.filtered)", note.parentElement).length > 0;
}

addEventListener("hashchange", showTab);
addEventListener("load", () => scrollTo(0, 0));
filters.addEventListener("change", filter);
showTab();
filter();

// Each tbody is sorted alone, so that rows which are ranked apart never mix.
const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });
const firstOrder = new Map(all(".data tbody tr").map((row, place) => [row, place]));

function sortBy(heading) {
  const table = heading.closest("table");
  const column = Number(heading.dataset.column);
  const numeric = heading.classList.contains("number");
  const current = heading.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : heading.dataset.first === "descending";
  for (const other of all("[aria-sort]", table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const key = (row) => {
    // Ranks are ranges that overlap, so they sort as the table came: by score.
    if (heading.classList.contains("rank")) return firstOrder.get(row);
    return numeric ? row.cells[column].dataset.value : row.cells[column].textContent.trim();
  };
  const order = (a, b) => {
    if (a === undefined || b === undefined) return (a === undefined) - (b === undefined); // Gaps stay last.
    return (descending ? -1 : 1) * (numeric ? a - b : collator.compare(a, b));
  };
  for (const body of table.tBodies) {
    const rows = all("tr:not(.block)", body);
    body.append(...rows.sort((a, b) => order(key(a), key(b)) || firstOrder.get(a) - firstOrder.get(b)));
  }
}

for (const heading of all("th[data-column]")) heading.addEventListener("click", () => sortBy(heading));

// What scrolls sideways says so, for as long as there is more to its right.
const hintAtMore = (box) => box.parentElement.classList.toggle("more", box.scrollLeft + box.clientWidth < box.scrollWidth - 2);
const resized = new ResizeObserver((entries) => entries.forEach((entry) => hintAtMore(entry.target)));
for (const box of all(".frame > .scroll")) {
  resized.observe(box);
  box.addEventListener("scroll", () => hintAtMore(box));
}

for (const button of all("button.copy")) {
  button.addEventListener("click", async () => {
    const code = button.nextElementSibling;
    getSelection().selectAllChildren(code);
    // A page that is served without HTTPS has no clipboard. The command then stays selected.
    const copied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    button.textContent = copied ? "Copied" : "Ctrl+C";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

const enlarged = document.getElementById("enlarged");
for (const picture of all("button.picture")) {
  picture.addEventListener("click", () => {
    const copy = picture.parentElement.cloneNode(true);
    copy.querySelector("image")?.removeAttribute("id");
    enlarged.className = picture.closest(".of-simulated") ? "of-simulated" : "";
    enlarged.lastElementChild.replaceChildren(copy);
    enlarged.showModal();
  });
}
enlarged.addEventListener("click", () => enlarged.close());

// Pointing at a name in a legend fades the other curves.
for (const entry of all(".legend [data-series]")) {
  const fade = (on) => {
    for (const mark of all("[data-series]", entry.closest("figure"))) {
      mark.classList.toggle("faded", on && mark.dataset.series !== entry.dataset.series);
    }
  };
  for (const event of ["mouseenter", "focus"]) entry.addEventListener(event, () => fade(true));
  for (const event of ["mouseleave", "blur"]) entry.addEventListener(event, () => fade(false));
}

let foldedBeforePrint = [];
addEventListener("beforeprint", () => {
  foldedBeforePrint = all("details:not([open])");
  for (const details of foldedBeforePrint) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of foldedBeforePrint) details.open = false;
});
