"use strict";
// Makes each table sort by a click on a heading, and filter by the words typed above it.

const FILTER_FROM_ROWS = 3;
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(table, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const keyed = Array.from(table.tBodies[0].rows, (row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, value: parseFloat(cell.dataset.value), text: cell.textContent };
  });
  // What was not measured stays last in both directions.
  keyed.sort((a, b) =>
    isNaN(a.value) - isNaN(b.value) ||
    sign * (isNaN(a.value) ? collator.compare(a.text, b.text) : a.value - b.value));
  table.tBodies[0].replaceChildren(...keyed.map((entry) => entry.row));
}

// Every word must match: `mcs` anywhere in the row, `threads=4` the whole of that column's cell.
function filterBy(table, query) {
  const plain = (text) => text.toLowerCase().replaceAll("µ", "u").replaceAll("–", "-").trim();
  const columns = Array.from(table.tHead.rows[0].cells, (cell) => plain(cell.textContent));
  const tests = plain(query).split(/\s+/).map((word) => {
    const [name, value] = word.split("=");
    const column = value ? columns.indexOf(name) : -1;
    if (column >= 0) return (cells) => cells[column] === value;
    if (value) return (cells) => cells.some((cell) => cell.split(" ").includes(word));
    return (cells) => cells.some((cell) => cell.includes(word));
  });
  let shown = 0;
  for (const row of table.tBodies[0].rows) {
    const cells = Array.from(row.cells, (cell) => plain(cell.textContent));
    row.hidden = !tests.every((test) => test(cells));
    shown += !row.hidden;
  }
  return shown;
}

for (const frame of document.querySelectorAll(".table")) {
  const table = frame.querySelector("table");
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    heading.addEventListener("click", () => sortBy(table, heading));
  }
  const total = table.tBodies[0].rows.length;
  if (total < FILTER_FROM_ROWS) continue;
  const count = document.createElement("small");
  const input = document.createElement("input");
  input.type = "search";
  input.placeholder = input.ariaLabel = "Filter, as in: mcs threads=4";
  count.textContent = `${total} rows`;
  input.addEventListener("input", () => {
    count.textContent = `${filterBy(table, input.value)} of ${total} rows`;
  });
  frame.querySelector(".heading").append(count, input);
}
