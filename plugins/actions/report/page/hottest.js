// The tables beside the flame graph: the functions that ran, that waited, or that changed.
import { changeOf, describeChange } from "pavcore/comparison.js";
import { html, percent, table } from "pavcore/dom.js";
import { share } from "pavcore/format.js";
import { describeCode, fitted } from "pavcore/names.js";
import * as state from "pavcore/state.js";

/**
 * @typedef {import("pavcore/call-tree.js").CallTree} CallTree
 * @typedef {object} Listing
 * @property {CallTree} tree
 * @property {number} zoom only what lies under this node is listed
 * @property {boolean[] | null} matches and only these functions
 * @property {(weight: number) => string} format
 */

const MOST_ROWS = 50;
const LEAST_SHARE = 0.005; // Of a side, for a change to be listed.

/**
 * A function's name, which selects it or, if it is selected, lets it go.
 * @param {CallTree} tree
 * @param {number} code
 * @param {string} list the name of the list that it is in
 */
export function functionLink({ functions }, code, list) {
    const { name, hint } = functions[code];
    const isSelected = state.get("function") === String(code);
    const zoom = state.get("merge") ? "" : state.get("zoom");
    return html("button", {
        class: "link function",
        title: describeCode(functions[code]).join("\n"),
        "data-key": `${list} ${code}`,
        "aria-pressed": isSelected,
        onclick: () => state.set({ function: isSelected ? "" : String(code), merge: "", zoom }),
    }, html("span", { class: "name" }, fitted(name)),
    hint && html("span", { class: "hint muted" }, hint));
}

/**
 * Text over a bar.
 * @param {number} length from 0 to 1
 * @param {string} colour the name of a CSS variable
 * @param {string | false} text
 */
export function meter(length, colour, text) {
    const style = `--share:${percent(length)};--colour:var(--${colour})`;
    return html("div", { class: "meter", style }, text);
}

/**
 * @param {string} kind
 * @param {string[]} heads
 * @param {import("pavcore/dom.js").Child[][]} rows
 */
export function functionTable(kind, heads, rows) {
    const element = table(heads.map((name, i) => ({ name, numeric: i > 0 })), rows);
    element.classList.add("functions", kind);
    return element;
}

/**
 * The table, or false if it would be empty, and its functions in their order.
 * @param {Listing} listing
 * @param {Float64Array} own
 * @param {boolean} areWaits
 */
export function hottestOf({ tree, zoom, matches, format }, own, areWaits) {
    const { owns, totals, whole } = tree.byFunction(own, zoom, areWaits);
    const listed = [...totals.keys()]
        .filter(i => totals[i] > 0 && (matches?.[i] ?? (owns[i] > 0 || !tree.functions[i].kind)))
        .sort((a, b) => owns[b] - owns[a] || totals[b] - totals[a]);
    const most = owns[listed[0]] || 1;
    const [kind, title] = areWaits ? ["off", "Longest waits"] : ["on", "Hottest functions"];
    const rows = listed.slice(0, MOST_ROWS).map(i => [
        functionLink(tree, i, kind),
        owns[i] > 0 && format(owns[i]),
        meter(owns[i] / most, kind, owns[i] > 0 && share(owns[i], whole)),
        share(totals[i], whole),
    ]);
    const heads = [title, "Self", "Share", "Total"];
    return { element: rows.length > 0 && functionTable(kind, heads, rows), listed };
}

/**
 * Likewise for the functions whose own weight differs between a slice and the rest of the run.
 * @param {Listing} listing
 * @param {import("pavcore/comparison.js").Sides} own
 * @param {boolean} areWaits
 */
export function changesOf({ tree, zoom, matches, format }, own, areWaits) {
    const [rest, slice, noise] = [own.before, own.after, own.variance]
        .map(weights => tree.byFunction(weights, zoom, areWaits));
    const sides = { before: rest.owns, after: slice.owns, variance: noise.owns };
    /** @param {number} i */
    const size = i => Math.abs(sides.after[i] - sides.before[i]);
    const least = LEAST_SHARE * Math.max(rest.whole, slice.whole);
    const listed = [...sides.after.keys()]
        .filter(i => size(i) > least && changeOf(sides, i) !== 0 && (matches?.[i] ?? true))
        .sort((a, b) => size(b) - size(a));
    const [kind, title] = areWaits ? ["off", "Changed waits"] : ["on", "Changed functions"];
    const rows = listed.slice(0, MOST_ROWS).map(i => {
        const grew = changeOf(sides, i) > 0;
        const change = meter(size(i) / size(listed[0]), grew ? "grew" : "shrank",
            `${grew ? "+" : "−"}${format(size(i))}`);
        change.title = describeChange(sides, i);
        return [functionLink(tree, i, kind), format(sides.before[i]), format(sides.after[i]),
            change];
    });
    const heads = [title, "Rest", "Slice", "Change"];
    return { element: rows.length > 0 && functionTable(kind, heads, rows), listed };
}
