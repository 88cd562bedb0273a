// SPDX-License-Identifier: GPL-2.0
// Sorts, folds and fits tables. Without it the page is complete, only longer.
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
		fitTables();
	});
	row.rows[0].cells[0].prepend(button);
	show();
}

/** Stacks the tables that the window would cut off; the outer first, since that narrows the inner. */
function fitTables() {
	const tables = document.querySelectorAll("table");

	for (const table of tables)
		table.classList.remove("stacked");
	for (const table of tables)
		if (table.parentElement && table.parentElement.scrollWidth > table.parentElement.clientWidth)
			table.classList.add("stacked");
}

/**
 * Marks and opens the row that has the most of a cause's names.
 * @param {HTMLAnchorElement} link
 * @returns {Element | undefined}
 */
function citeEvidence(link) {
	const names = Object.values(link.dataset);
	let best, most = 0;

	document.querySelector(".cited")?.classList.remove("cited");
	for (const row of document.querySelectorAll(`${link.hash} > .grid > table > tbody`)) {
		const texts = [...row.querySelectorAll("td.text")].map(cell => cell.textContent?.trim());
		const count = names.filter(name => texts.includes(name)).length;

		if (count > most)
			[best, most] = [row, count];
	}
	best?.classList.add("cited");
	if (best?.classList.contains("folded"))
		best.querySelector("button")?.click();
	return best;
}

for (const table of document.querySelectorAll("table")) {
	const withDetails = [...table.tBodies].filter(row => row.querySelector(".details"));

	for (const heading of table.rows[0].cells)
		heading.querySelector("button")?.addEventListener("click", () => sortBy(table, heading));
	table.classList.toggle("folds", withDetails.length > 0);
	withDetails.forEach((row, index) => makeFoldable(row, index === 0));
}
for (const link of document.querySelectorAll("a"))
	if (link.classList.contains("evidence"))
		link.addEventListener("click", () => {
			const row = citeEvidence(link);

			// After the browser has gone to the section.
			setTimeout(() => row?.scrollIntoView({ block: "nearest" }));
		});
addEventListener("resize", fitTables);
fitTables();
