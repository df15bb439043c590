// The selected function: where it is defined, its callers and callees, and the time on its lines.
import { html, table } from "pavcore/dom.js";
import { share } from "pavcore/format.js";
import { functionLink, functionTable, meter } from "pavcore/hottest.js";
import { definitionOf } from "pavcore/names.js";
import * as state from "pavcore/state.js";

/**
 * @typedef {object} Subject
 * @property {import("pavcore/recording.js").Recording} recording
 * @property {import("pavcore/recording.js").Query} query
 * @property {import("pavcore/call-tree.js").Sums} sums of that query
 * @property {number} code
 * @property {(weight: number) => string} format
 */

const MOST_NEIGHBOURS = 50;
const MOST_LINES = 300;
const CONTEXT = 4; // As in listings.c.

/**
 * @param {Subject} subject
 * @param {string} title
 * @param {Float64Array} weights for each function
 * @param {number} whole
 */
function neighboursOf({ recording, format }, title, weights, whole) {
    const listed = [...weights.keys()].filter(i => weights[i] > 0)
        .sort((a, b) => weights[b] - weights[a]).slice(0, MOST_NEIGHBOURS);
    const rows = listed.map(i => [functionLink(recording.tree, i, title), format(weights[i]),
        meter(weights[i] / whole, "accent", share(weights[i], whole))]);
    return rows.length > 0 && functionTable(title.toLowerCase(), [title, "Total", "Share"], rows);
}

/**
 * The lines that have weight and, if their text is known, those around them.
 * @param {Subject} subject
 * @param {number} whole the function's weight
 */
function linesOf({ recording, query, code, format }, whole) {
    const { file, line: first } = recording.tree.functions[code];
    const sums = recording.places.byLine(recording.tree, code, recording.byPlace(query));
    if (sums.size === 0)
        return [html("p", { class: "muted" }, whole > 0 && "Its lines are not known.")];
    const listing = recording.listings?.find(one => one.file === file);
    const texts = new Map(listing?.lines);
    const hot = [...sums].sort(([, a], [, b]) => b.total - a.total).slice(0, MOST_LINES);
    const shown = new Set(hot.map(([line]) => line));
    for (const line of first ? [first, ...shown] : [...shown])
        for (let near = line - CONTEXT; near <= line + CONTEXT; near++)
            if (texts.has(near) && near >= (first ?? 0)) shown.add(near);

    const lines = [...shown].sort((a, b) => a - b);
    const heads = ["Self", "Total", "Line"].map(name => ({ name, numeric: true }));
    const element = table([...heads, { name: "" }], lines.map(line => {
        const { own = 0, total = 0 } = sums.get(line) ?? {};
        return [own > 0 && format(own), total > 0 && meter(total / whole, "accent", format(total)),
            html("span", { class: "muted" }, String(line)),
            html("span", { class: "code" }, texts.get(line))];
    }));
    element.classList.add("source");
    element.querySelectorAll("tbody tr").forEach((row, i) => {
        row.classList.toggle("resumed", i > 0 && lines[i] > lines[i - 1] + 1);
        if (lines[i] === hot[0][0]) row.setAttribute("aria-current", "true");
    });
    const absence = recording.listings ? "The text of this file could not be read." :
        "Source text was left out of this page.";
    const remark = listing ?
        listing.edited && "This file is newer than the program, so its lines may have moved." :
        absence;
    return [remark && html("p", { class: "muted" }, remark), element];
}

/**
 * @param {Subject} subject
 * @param {() => void} close
 */
export function functionDetails(subject, close) {
    const { recording: { tree }, code, sums, format } = subject;
    const about = tree.functions[code];
    const { callers, callees, self, whole } = tree.neighbours(code, sums);
    const merged = Boolean(state.get("merge"));
    const facts = [about.module, definitionOf(about),
        `${format(whole)} (${share(whole, sums.total[0])}) in all, ${format(self)} in itself`];
    return [
        html("div", { class: "toolbar" },
            html("div", { class: "heading" }, html("h3", {}, about.signature ?? about.name),
                html("p", { class: "muted" }, facts.filter(Boolean).join(" · "))),
            html("button", {
                id: "merge",
                "data-key": "merge",
                "aria-pressed": merged,
                onclick: () => state.set({ merge: merged ? "" : "1", zoom: "" }),
            }, "Merge its calls in the graph"),
            html("button", { class: "close", onclick: close }, "Close")),
        html("div", { class: "profile" },
            html("div", {}, linesOf(subject, whole)),
            html("div", {}, neighboursOf(subject, "Callers", callers, whole),
                neighboursOf(subject, "Callees", callees, whole))),
    ];
}
