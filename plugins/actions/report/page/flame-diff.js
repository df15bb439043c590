// A table with the view "flame-diff": two profiles, as a differential flame graph.
import { CallTree } from "pavcore/call-tree.js";
import { changeLegend, comparedBoxes, describeChange } from "pavcore/comparison.js";
import { card, html } from "pavcore/dom.js";
import { Flame } from "pavcore/flame.js";
import { counted, quantity } from "pavcore/format.js";

/** @typedef {import("pavcore/tables.js").Table} Table */

/**
 * Rows that have no caller go under a root of their own, unless there is just one.
 * @param {any[][]} rows
 */
function withRoot(rows) {
    const outermost = rows.filter(([, depth], i) => i === 0 || depth <= rows[0][1]);
    if (outermost.length === 1) return rows;
    /** @param {number} column */
    const sum = column => outermost.reduce((total, row) => total + (Number(row[column]) || 0), 0);
    return [["all", -Infinity, sum(2), sum(3), sum(4)], ...rows];
}

/** @param {any[][]} rows each before its callees */
function treeOf(rows) {
    const parents = new Uint32Array(rows.length);
    for (let node = 1; node < rows.length; node++) {
        let parent = node - 1;
        while (parent > 0 && rows[parent][1] >= rows[node][1]) parent = parents[parent];
        parents[node] = parent;
    }
    return new CallTree(parents, parents.map((_, node) => node),
        rows.map(([name]) => ({ name: String(name ?? ""), module: "" })));
}

/** @param {Table} data */
export function flameDiffOf({ title, columns, rows: published, total }) {
    const rows = withRoot(published);
    const tree = treeOf(rows);
    const [before, after, noise] = [2, 3, 4]
        .map(column => Float64Array.from(rows, row => Math.max(Number(row[column]) || 0, 0)));
    const sides = { before, after, variance: noise.map(deviation => deviation ** 2) };
    /** @param {number} node */
    const describe = node => `${quantity(before[node], columns[2]?.unit)} before, ` +
        `${quantity(after[node], columns[3]?.unit)} after: ${describeChange(sides, node)}`;

    const flame = new Flame(tree, ({ node }) => [tree.code(node).name, describe(node)],
        ({ node }) => zoomTo(node));
    const status = html("span", { class: "muted", "aria-live": "polite" });
    const unzoom = html("button", {
        class: "link",
        onclick: () => {
            zoomTo(0);
            flame.focus();
        },
    }, "Reset zoom");
    /** @param {number} node */
    function zoomTo(node) {
        flame.draw(comparedBoxes(tree, sides, node), null);
        status.textContent = describe(node);
        unzoom.hidden = node === 0;
    }
    flame.element.addEventListener("keydown", event => event.key === "Escape" && zoomTo(0));
    zoomTo(0);

    const omitted = total - published.length;
    const result = card(title, [],
        html("div", { class: "caption" }, status, unzoom, changeLegend()), flame.element,
        omitted > 0 && html("p", { class: "muted" }, `And ${counted(omitted, "more frame")}.`));
    result.classList.add("flame-diff");
    return result;
}
