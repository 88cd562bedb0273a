// SPDX-License-Identifier: GPL-2.0
// Sorts tables and folds details. Without it the page is complete, only longer.
"use strict";

/**
 * The bytes in a size that comes as text because it is marked, as in "≥1.5 MiB".
 * @param {string} text
 * @returns {number | null}
 */
function sizeIn(text) {
	const match = /([\d.]+) (?:([KMGTPE])i)?B/.exec(text);

	return match && Number(match[1]) * 1024 ** " KMGTPE".indexOf(match[2] ?? " ");
}

/**
 * What a row sorts by, or null for the rows that always go last: unknown values, and the sum of
 * the rows that are not shown.
 * @param {HTMLTableSectionElement} row
 * @param {HTMLTableCellElement} heading
 * @returns {number | string | null}
 */
function sortKey(row, heading) {
	const cells = row.rows[0].cells;
	const cell = cells[heading.cellIndex];

	if (cell.classList.contains("unknown") || [...cells].some(c => c.textContent === "(other)"))
		return null;
	if (cell.dataset.key !== undefined)
		return Number(cell.dataset.key);
	if (heading.classList.contains("number"))
		return sizeIn(cell.textContent ?? "");
	return cell.textContent;
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
	const first = heading.classList.contains("number") ? "descending" : "ascending";
	const again = heading.getAttribute("aria-sort") === first;
	const sign = (first === "ascending") !== again ? 1 : -1;
	const rows = [...table.tBodies].map(row => ({ row, key: sortKey(row, heading) }));
	const collator = new Intl.Collator("en", { numeric: true });

	rows.sort(({ key: a }, { key: b }) => {
		if (a === null || b === null)
			return Number(a === null) - Number(b === null);
		if (typeof a === "number" && typeof b === "number")
			return sign * (a - b);
		return sign * collator.compare(String(a), String(b));
	});
	for (const other of table.rows[0].cells)
		other.removeAttribute("aria-sort");
	heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
	for (const { row } of rows)
		table.append(row);
}

/**
 * @param {HTMLTableSectionElement} row
 * @param {boolean} open
 */
function makeFoldable(row, open) {
	const button = document.createElement("button");
	const show = () => {
		button.setAttribute("aria-expanded", String(open));
		row.classList.toggle("folded", !open);
	};

	button.className = "fold";
	button.setAttribute("aria-label", "Details");
	button.addEventListener("click", () => {
		open = !open;
		show();
	});
	row.rows[0].cells[0].prepend(button);
	show();
}

for (const table of document.querySelectorAll("table")) {
	const withDetails = [...table.tBodies].filter(row => row.querySelector(".details"));

	for (const heading of table.rows[0].cells)
		heading.querySelector("button")?.addEventListener("click", () => sortBy(table, heading));
	table.classList.toggle("folds", withDetails.length > 0);
	withDetails.forEach((row, index) => makeFoldable(row, index === 0));
}
