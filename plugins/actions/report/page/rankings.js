// Sorted tables and histograms, a window at a time.
import { disable } from "pavcore/controls.js";
import { card, html, table } from "pavcore/dom.js";
import { counted, moment } from "pavcore/format.js";
import { bar, histogramOf } from "pavcore/histogram.js";
import * as state from "pavcore/state.js";
import { SLICE } from "pavcore/timeline.js";

/**
 * @typedef {object} Row
 * @property {string[]} cells
 * @property {number} length of its bar, in thousandths
 * @property {import("pavcore/histogram.js").Bucket[]} buckets
 * @property {string} [stack]
 *
 * @typedef {object} Window
 * @property {number} [from] absent for the whole run
 * @property {number} [to]
 * @property {string} summary
 * @property {{name: string, numeric: boolean}[]} columns the numbers come first
 * @property {Row[]} rows
 * @property {string} [rest] such as "… 37 more"
 * @property {string[]} restTotals its cells in the first columns
 *
 * @typedef {{title: string, description?: string, total: number, windows: Window[]}} Detector
 */

/**
 * Its stack and its histogram, of which only the first row's starts out open.
 * @param {Row} row
 * @param {number} index
 */
function particulars({ stack, buckets }, index) {
    const [innermost, ...outer] = stack?.split("\n") ?? [];
    const open = index === 0 ? "" : undefined;
    return html("div", {},
        stack && html("details", { class: "stack code", open },
            html("summary", {}, [innermost, ...outer].slice(0, 3)
                .map(line => line.slice(3)).join(" < ")),
            stack),
        buckets.length > 0 &&
            html("details", { open }, html("summary", {}, "Histogram"), histogramOf(buckets)));
}

/** @param {Window} window */
function tableOf({ columns, rows, rest, restTotals }) {
    const barsAt = columns[1]?.name === "share" ? 2 : 1;
    const heads = [...columns];
    /** @type {import("pavcore/dom.js").Child[][]} */
    const body = rows.map(row => [...row.cells]);
    if (rows.length > 1 && rows.some(row => row.length > 0)) {
        heads.splice(barsAt, 0, { name: "", numeric: true });
        rows.forEach((row, i) => body[i].splice(barsAt, 0, bar(row.length / 1000)));
    }
    if (rows.some(row => row.stack || row.buckets.length > 0)) {
        heads.push({ name: "", numeric: false });
        rows.forEach((row, i) => body[i].push(particulars(row, i)));
    }
    if (rest) body.push([...restTotals, rest]);
    return table(heads, body);
}

/**
 * @param {Detector} detector
 * @param {import("pavcore/timeline.js").Timeline} timeline
 */
function cardOf({ title, description, total, windows }, timeline) {
    const content = html("div");
    const position = html("span", { class: "muted", "aria-live": "polite" });
    let current = 0;
    const previous = html("button", { onclick: () => show(current - 1) }, "‹ Previous");
    const next = html("button", { onclick: () => show(current + 1) }, "Next ›");

    /** @param {number} index */
    function show(index) {
        if (!windows[index]) return;
        current = index;
        const { from, to, summary } = windows[index];
        position.textContent = from === undefined || to === undefined ? "" :
            `${moment(from)} to ${moment(to)}`;
        disable(previous, index === 0);
        disable(next, index === windows.length - 1);
        content.replaceChildren(html("p", { class: "muted" }, summary), tableOf(windows[index]));
    }

    state.watch(SLICE, () => {
        const [from] = timeline.slice();
        const index = windows.findIndex(({ to }) => to === undefined || to > from);
        show(index < 0 ? windows.length - 1 : index);
    });
    const omitted = total - windows.length;
    const result = card(title, windows.length > 1 ? [position, previous, next] : [position],
        description && html("p", { class: "muted" }, description),
        content,
        omitted > 0 && html("p", { class: "muted" },
            `Left out for lack of room: the first ${counted(omitted, "window")}.`));
    result.classList.add("ranking");
    return result;
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {Detector[]} detectors
 */
export function showRankings({ timeline, main }, detectors) {
    main.append(...detectors.map(detector => cardOf(detector, timeline)));
}
