// The tables that detectors publish, as tables or as plots.
import { card, html, table } from "pavcore/dom.js";
import { counted, quantity } from "pavcore/format.js";
import { Plot } from "pavcore/plot.js";
import { showWaterfall } from "pavcore/waterfall.js";

/**
 * @typedef {object} Table
 * @property {string} title
 * @property {string} [view]
 * @property {{name: string, unit?: string}[]} columns
 * @property {any[][]} rows
 * @property {number} total more than there are rows, if some were left out
 */

const MOST_ROWS = 2000;

/**
 * The columns are the name of a series, x and y. Bars, and any text, stand on categories.
 * @param {Table} data
 */
function plotOf({ view, columns: [, x, y], rows }) {
    const discrete = view === "bars" || rows.some(row => typeof row[1] !== "number");
    const categories = [...new Set(rows.map(row => quantity(row[1], x.unit)))];
    const places = new Map(categories.map((category, i) => [category, i]));
    /** @type {(row: any[]) => number} */
    const place = row => (discrete ? places.get(quantity(row[1], x.unit)) ?? 0 : row[1]);

    const style = view === "bars" ? "bars" : "line";
    /** @type {Map<string, import("pavcore/plot.js").Series>} */
    const series = new Map();
    for (const row of [...rows].sort((a, b) => place(a) - place(b))) {
        const name = String(row[0]);
        const one = series.get(name) ?? { name, x: [], y: [], style };
        series.set(name, one);
        one.x.push(place(row));
        one.y.push(typeof row[2] === "number" ? row[2] : null);
    }
    const names = new Set(rows.map(row => String(row[0])));
    return new Plot({
        x: { label: x.name, unit: x.unit, categories: discrete ? categories : undefined },
        y: { label: y.name, unit: y.unit },
        series: [...names].flatMap(name => series.get(name) ?? []),
        named: true,
    }).figure();
}

/** @param {Table} data */
function tableOf({ columns, rows, total }) {
    const shown = rows.slice(0, MOST_ROWS);
    const heads = columns.map(({ name }, i) =>
        ({ name, numeric: shown.some(row => typeof row[i] === "number") }));
    const omitted = total - shown.length;
    return html("div", {},
        table(heads, shown.map(row => row.map((value, i) => quantity(value, columns[i].unit)))),
        omitted > 0 && html("p", { class: "muted" }, `And ${counted(omitted, "more row")}.`));
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {Table[]} tables
 */
export function showTables({ timeline, main }, tables) {
    for (const data of tables) {
        if (data.view === "waterfall") {
            showWaterfall(timeline, data.rows);
            continue;
        }
        const plotted = (data.view === "lines" || data.view === "bars") && data.columns.length >= 3;
        main.append(card(data.title, [], plotted ? plotOf(data) : tableOf(data)));
    }
}
