// Each detector's findings, as a lane on the timeline and as a list.
import { card, html, percent, svg } from "pavcore/dom.js";
import { findingTable, valueOf, whenOf } from "pavcore/finding.js";
import { counted, number } from "pavcore/format.js";
import { GRID, drawing } from "pavcore/plot.js";
import * as state from "pavcore/state.js";
import { SHOWN } from "pavcore/timeline.js";

/**
 * @typedef {import("pavcore/finding.js").Finding} Finding
 * @typedef {import("pavcore/timeline.js").Timeline} Timeline
 * @typedef {object} Detector
 * @property {string} title
 * @property {string} [description]
 * @property {number} total
 * @property {Finding[]} findings the first ones
 * @property {number[]} x the times of all
 */

/**
 * Selects the time that a slow call took, or else the moments around the finding.
 * @param {Timeline} timeline
 * @param {Pick<Finding, "time" | "value" | "unit">} finding
 */
function select(timeline, { time, value, unit }) {
    const margin = Math.min(Math.max(timeline.whole[1] / 100, 0.01), 1);
    if (unit === "ns" && typeof value === "number" && value > 0 && time > 0)
        timeline.select([time - value / 1e9, time]);
    else timeline.select([time - margin, time + margin]);
}

/**
 * @param {Timeline} timeline
 * @param {Detector} detector
 */
function addLane(timeline, { title, findings, x }) {
    const track = html("div", { class: "findings" });
    /** @param {number} time */
    const selectNearest = time => select(timeline, {
        time: x.reduce((a, b) => (Math.abs(b - time) < Math.abs(a - time) ? b : a)),
    });
    const name = html("span", { class: "name", title }, title);
    timeline.add(timeline.lane([name], track, selectNearest));

    state.watch(SHOWN, () => {
        const scale = timeline.scale();
        const columns = new Set(x.map(time => Math.round(GRID * scale.place(time))));
        const d = [...columns].map(column => `M${column} ${GRID / 4}v${GRID / 2}`).join("");
        const shown = findings.filter(({ time }) => time >= scale.from && time <= scale.to);
        track.replaceChildren(drawing([svg("path", { d })]), ...shown.map(finding => {
            const label = `${valueOf(finding)} at ${whenOf(finding)}`;
            return html("button", {
                class: "mark finding",
                style: `left:${percent(scale.place(finding.time))}`,
                title: label,
                "aria-label": label,
                tabindex: -1, // The keyboard reaches them in the list.
                onclick: () => select(timeline, finding),
            });
        }));
    });
}

/**
 * @param {Timeline} timeline
 * @param {Detector} detector
 */
function listOf(timeline, { title, description, total, findings }) {
    /** @param {Finding} finding */
    const pick = finding => {
        select(timeline, finding);
        timeline.element.scrollIntoView();
    };
    const first = total > findings.length ? `the first ${number(findings.length)} of ` : "";
    const list = card(title, [html("span", { class: "muted" }, first + counted(total, "finding"))],
        description && html("p", { class: "muted" }, description),
        findingTable(findings, pick));
    list.classList.add("finding-list");
    return list;
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {Detector[]} detectors
 */
export function showFindings({ timeline, main }, detectors) {
    for (const detector of detectors) {
        if (detector.findings.some(finding => !finding.verdict)) addLane(timeline, detector);
        main.append(listOf(timeline, detector));
    }
}
