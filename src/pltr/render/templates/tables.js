"use strict";

const FEWEST_FILTERED = 6;
const collator = new Intl.Collator(undefined, { numeric: true });
const comparisons = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "=": (a, b) => a === b,
};

// The unrounded number, or else the text; null for a gap.
function valueOf(cell) {
  const key = cell.dataset.key;
  return key === undefined ? cell.textContent || null : key === "" ? null : Number(key);
}

function compare(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null); // gaps come last either way
  return sign * (typeof a === "string" ? collator.compare(a, b) : (a > b) - (a < b));
}

function makeSortable(table, headings, rows) {
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const keyed = rows.map((row) => [valueOf(row.cells[column]), row]);
      table.tBodies[0].append(...keyed.sort(([a], [b]) => compare(a, b, sign)).map(([, row]) => row));
    });
  });
}

// `lift > 2` compares a column of numbers; every other word must occur in the row.
function testsOf(query, headings) {
  const tests = [];
  const words = query.toLowerCase().replace(/([^\s<>=]+)\s*([<>]=?|=)\s*(\S+)/g, (whole, name, operator, written) => {
    const column = headings.findIndex((heading) => heading.matches(".n") && heading.textContent.toLowerCase() === name);
    const bound = written.endsWith("%") ? Number(written.slice(0, -1)) / 100 : Number(written);
    if (column < 0 || Number.isNaN(bound)) return whole;
    tests.push((row) => valueOf(row.cells[column]) !== null && comparisons[operator](valueOf(row.cells[column]), bound));
    return "";
  });
  for (const word of words.split(/\s+/).filter(Boolean)) {
    tests.push((row) => [...row.cells].some((cell) => cell.textContent.toLowerCase().includes(word)));
  }
  return tests;
}

function makeFilterable(table, headings, rows) {
  const bar = Object.assign(document.createElement("div"), { className: "filter" });
  const placeholder = "Filter: words, or column > number";
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder, ariaLabel: "Filter" });
  const count = document.createElement("output");
  bar.append(input, count);
  table.parentElement.before(bar);
  input.addEventListener("input", () => {
    const tests = testsOf(input.value, headings);
    for (const row of rows) row.hidden = !tests.every((test) => test(row));
    const shown = rows.filter((row) => !row.hidden).length;
    count.value = tests.length ? `${shown} of the ${rows.length} rows on this page` : "";
  });
}

for (const table of document.querySelectorAll("table[data-sortable]")) {
  const headings = [...table.tHead.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  makeSortable(table, headings, rows);
  if (rows.length >= FEWEST_FILTERED) makeFilterable(table, headings, rows);
}
