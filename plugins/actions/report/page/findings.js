// Each detector's findings, as a lane on the timeline and as a list.
import { refill } from "pavcore/controls.js";
import { card, html, percent } from "pavcore/dom.js";
import { findingTable, valueOf, whenOf } from "pavcore/finding.js";
import { counted, moment, number } from "pavcore/format.js";
import * as state from "pavcore/state.js";
import { SHOWN } from "pavcore/timeline.js";

/**
 * @typedef {import("pavcore/finding.js").Finding & {tid?: number, comm?: string, stack?: string}}
 *     Finding
 * @typedef {import("pavcore/report.js").Page} Page
 * @typedef {import("pavcore/timeline.js").Timeline} Timeline
 * @typedef {object} Detector
 * @property {string} title
 * @property {string} [description]
 * @property {number} total
 * @property {Finding[]} findings the first ones
 * @property {number[]} x the times of all, in order; of very many, only some
 */

const MARK_WIDTH = 16; // Pixels. Marks that would be closer than this are one stretch.

/**
 * How many seconds count as the moments around a finding.
 * @param {Timeline} timeline
 */
function marginOf({ whole }) {
    return Math.min(Math.max((whole[1] - whole[0]) / 100, 0.01), 1);
}

/**
 * Selects the time that a slow call took, or else the moments around the finding.
 * @param {Timeline} timeline
 * @param {Pick<Finding, "time" | "value" | "unit">} finding
 * @param {Record<string, string>} [changes] as for Timeline.select
 */
export function select(timeline, { time, value, unit }, changes) {
    const margin = marginOf(timeline);
    if (unit === "ns" && typeof value === "number" && value > 0 && time > 0)
        timeline.select([time - value / 1e9, time], changes);
    else timeline.select([time - margin, time + margin], changes);
}

/**
 * Selects a finding's time and its thread, and shows its stack.
 * @param {Page} page
 * @param {Finding} finding
 * @param {string} id the numbers of its detector and of itself
 */
function open({ timeline, tids }, finding, id) {
    const others = state.get("finding") ? "" : state.get("threads");
    const threads = finding.tid && tids.has(finding.tid) ? String(finding.tid) : others;
    select(timeline, finding, { finding: id, threads });
}

/**
 * The runs of times in which each is within `gap` of the last.
 * @param {number[]} times in order
 * @param {number} gap
 */
function stretchesOf(times, gap) {
    /** @type {{from: number, to: number, count: number}[]} */
    const stretches = [];
    for (const time of times) {
        const last = stretches.at(-1);
        if (last && time - last.to < gap) Object.assign(last, { to: time, count: last.count + 1 });
        else stretches.push({ from: time, to: time, count: 1 });
    }
    return stretches;
}

/**
 * @param {Page} page
 * @param {Detector} detector
 * @param {number} which the detector's number
 */
function addLane(page, { title, findings, x, total }, which) {
    const { timeline } = page;
    const track = html("div", { class: "findings" });
    timeline.add(timeline.lane([html("span", { class: "name", title }, title)], track));
    const listedAt = new Map(findings.map(({ time }, i) => [time, i]));

    /** @param {{from: number, to: number, count: number}} stretch */
    const markOf = ({ from, to, count }) => {
        const [left, right] = [from, to].map(time => timeline.scale().place(time));
        const index = listedAt.get(from) ?? -1;
        const finding = findings[index];
        const margin = Math.min(marginOf(timeline), (to - from) / count || Infinity);
        const amount = `${number(count)}${x.length < total ? "+" : ""}`;
        const label = count > 1 ? `${amount} findings from ${moment(from)} to ${moment(to)}` :
            finding ? `${valueOf(finding)} at ${whenOf(finding)}` : `A finding at ${moment(from)}`;
        return html("button", {
            class: count > 1 ? "stretch" : "mark finding",
            style: `left:${percent(left)};--length:${percent(right - left)}`,
            title: label,
            "aria-label": label,
            "data-key": from,
            tabindex: count === 1 && finding ? -1 : 0, // The keyboard reaches those in the list.
            onclick: () => (count === 1 && finding ? open(page, finding, `${which}.${index}`) :
                timeline.select([from - margin, to + margin])),
        }, count > 1 && amount);
    };
    const draw = () => {
        const [from, to] = timeline.shown();
        const gap = ((to - from) * MARK_WIDTH) / (track.clientWidth || innerWidth);
        const shown = x.filter(time => time >= from && time <= to);
        refill(track, ...stretchesOf(shown, gap).map(markOf));
    };
    state.watch(SHOWN, draw);
    new ResizeObserver(draw).observe(track);
}

/**
 * Fills the page's card for the selected finding.
 * @param {Page} page
 * @param {Detector[]} detectors
 */
function showSelected({ finding: element }, detectors) {
    const [which, index] = state.get("finding").split(".").map(Number);
    const finding = detectors[which]?.findings[index];
    element.hidden = !finding;
    if (!finding) return;
    const { tid, comm, message, stack } = finding;
    const facts = [`${valueOf(finding)} at ${whenOf(finding)}`,
        tid && `in ${comm ?? "thread"}${comm ? ", thread" : ""} ${tid}`];
    const absence = 'It has no stack. A rule with "Print CallStack" records one.';
    refill(element,
        html("div", { class: "toolbar" }, html("h2", {}, detectors[which].title),
            html("b", {}, facts.filter(Boolean).join(" "))),
        message && html("p", { class: "message" }, message),
        stack ? html("div", { class: "code message scroll", tabindex: 0 }, stack) :
            Boolean(tid) && html("p", { class: "muted" }, absence));
}

/**
 * @param {Page} page
 * @param {Detector} detector
 * @param {number} which
 */
function listOf(page, { title, description, total, findings }, which) {
    /** @param {Finding} finding */
    const pick = finding => {
        open(page, finding, `${which}.${findings.indexOf(finding)}`);
        page.timeline.element.scrollIntoView();
    };
    const first = total > findings.length ? `the first ${number(findings.length)} of ` : "";
    const list = card(title, [html("span", { class: "muted" }, first + counted(total, "finding"))],
        description && html("p", { class: "muted" }, description),
        findingTable(findings, pick));
    list.classList.add("finding-list");
    return list;
}

/**
 * @param {Page} page
 * @param {Detector[]} detectors
 */
export function showFindings(page, detectors) {
    for (const [which, detector] of detectors.entries()) {
        if (detector.findings.some(finding => !finding.verdict)) addLane(page, detector, which);
        page.main.append(listOf(page, detector, which));
    }
    state.watch(["finding"], () => showSelected(page, detectors));
}
