// A heading's button sorts its table by the first column's text, or by the number that starts another column's cells.
for (const button of document.querySelectorAll("th > button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const table = heading.closest("table");
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const textOf = (row) => row.cells[heading.cellIndex].textContent;
    const rows = [...table.tBodies[0].rows].sort((one, other) => {
      if (!heading.cellIndex) return sign * textOf(one).localeCompare(textOf(other), "en", { numeric: true });
      const [a, b] = [one, other].map((row) => parseFloat(textOf(row).replaceAll(",", "")));
      return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
    });
    table.tBodies[0].append(...rows);
    table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
