// The tables that detectors publish, as tables or as plots.
import { card, html, table } from "pavcore/dom.js";
import { flameDiffOf } from "pavcore/flame-diff.js";
import { counted, digitsFor, quantity } from "pavcore/format.js";
import { linkToFile } from "pavcore/io.js";
import { Plot } from "pavcore/plot.js";
import { sourceOf } from "pavcore/source.js";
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
 * The columns are the name of a series, x, y and perhaps a name for that x. Bars, names and any
 * text stand on categories.
 * @param {Table} data
 */
function plotOf({ view, columns: [, x, y, named], rows }) {
    const discrete = named || view === "bars" || rows.some(row => typeof row[1] !== "number");
    const ordered = named ? [...rows].sort((a, b) => a[1] - b[1]) : rows;
    const labels = new Map(ordered.map(row => [row[1], quantity(row[named ? 3 : 1], x.unit)]));
    const categories = [...labels.values()];
    const places = new Map([...labels.keys()].map((value, i) => [value, i]));
    /** @type {(row: any[]) => number} */
    const place = row => (discrete ? places.get(row[1]) ?? 0 : row[1]);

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
    const heads = columns.map(({ name, unit }, i) => {
        const keys = shown.map(row => row[i]);
        const numeric = keys.some(key => typeof key === "number");
        return { name, unit, keys, numeric, digits: digitsFor(keys) };
    });
    /** @type {(value: unknown, column: number) => Node | string} */
    const cell = (value, column) => {
        const { name, unit, digits } = heads[column];
        return (name === "file" && linkToFile(String(value))) || quantity(value, unit, digits);
    };
    const omitted = total - shown.length;
    return html("div", {},
        table(heads, shown.map(row => row.map(cell))),
        omitted > 0 && html("p", { class: "muted" }, `And ${counted(omitted, "more row")}.`));
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {Table[]} tables
 */
export function showTables({ timeline, main }, tables) {
    for (const data of tables) {
        if (data.view === "waterfall") {
            showWaterfall(timeline, data);
            continue;
        }
        if (data.view === "flame-diff") {
            main.append(flameDiffOf(data));
            continue;
        }
        if (data.view === "source") {
            main.append(card(data.title, [], sourceOf(/** @type {any} */ (data.rows))));
            continue;
        }
        const plotted = (data.view === "lines" || data.view === "bars") && data.columns.length >= 3;
        main.append(card(data.title, [], plotted ? plotOf(data) : tableOf(data)));
    }
}
