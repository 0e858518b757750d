// Makes each <table class="sortable"> sortable by its headers that have data-sort.
// data-sort is "text", "ascending" or "descending": the last two are numbers, in the order that
// a first click gives. A cell's data-value, if it has one, is sorted instead of its text.
(() => {
  "use strict";

  const collator = new Intl.Collator(undefined, { numeric: true, sensitivity: "base" });

  // Headers may span rows and columns, so their place in a row is not their column.
  function columnsOfHeaders(head) {
    const columns = new Map();
    const takenUntilRow = [];
    [...head.rows].forEach((row, rowIndex) => {
      let column = 0;
      for (const header of row.cells) {
        while (takenUntilRow[column] > rowIndex) column += 1;
        columns.set(header, column);
        for (let i = 0; i < header.colSpan; i += 1) takenUntilRow[column++] = rowIndex + header.rowSpan;
      }
    });
    return columns;
  }

  function keyOf(cell, isText) {
    const text = (cell?.dataset.value ?? cell?.textContent ?? "").trim();
    if (isText) return text || null;
    const number = parseFloat(text.replace("−", "-").replace(/inf$|∞/, "Infinity"));
    return Number.isNaN(number) ? null : number;
  }

  function sort(table, header, column) {
    const isText = header.dataset.sort === "text";
    const current = header.getAttribute("aria-sort");
    const ascending = current ? current === "descending" : header.dataset.sort !== "descending";
    for (const other of table.tHead.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const compare = isText ? collator.compare : (a, b) => (a > b) - (a < b);
    const keyed = [...table.tBodies[0].rows].map((row) => [keyOf(row.cells[column], isText), row]);
    keyed.sort(([a], [b]) => {
      if (a === null || b === null) return (a === null) - (b === null); // blanks stay last
      return ascending ? compare(a, b) : compare(b, a);
    });
    table.tBodies[0].append(...keyed.map(([, row]) => row));
  }

  function start() {
    for (const table of document.querySelectorAll("table.sortable")) {
      for (const [header, column] of columnsOfHeaders(table.tHead)) {
        if (!header.dataset.sort) continue;
        const button = document.createElement("button");
        button.type = "button";
        button.className = "sort";
        button.append(...header.childNodes);
        button.addEventListener("click", () => sort(table, header, column));
        header.append(button);
      }
    }
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})();
