// The chart action's page: for each detector, the points that led up to one of its findings.
import { clock } from "pavcore/clock.js";
import { banner, card, disable, html, pageData, refill } from "pavcore/dom.js";
import { findingTable, valueOf, whenOf } from "pavcore/finding.js";
import { counted, digitsFor, number } from "pavcore/format.js";
import { histogramOf } from "pavcore/histogram.js";
import { summary, warnings } from "pavcore/notes.js";
import { Plot } from "pavcore/plot.js";

/**
 * @typedef {import("pavcore/finding.js").Finding &
 *     {number: number, label?: string, x: number[], y: (number | null)[],
 *     band?: {low: number, high: number, span: number},
 *     buckets: import("pavcore/histogram.js").Bucket[]}} Charted
 * @typedef {{title: string, description?: string, total: number, findings: Charted[],
 *     x: number[], y: (number | null)[]}} Detector x and y are of all findings, kept or not
 */

/**
 * @type {{title: string, started?: string, duration: number, lost: number,
 *     detectors: Detector[]}}
 */
const { title, started, duration, lost, detectors } = pageData();

/**
 * @param {Charted} finding
 * @returns {import("pavcore/plot.js").Axis}
 */
function timeAxis({ untimed }) {
    if (untimed) return { label: "row" };
    const label = clock ? `time, ${clock.zone}` : "time since the start";
    return { label, unit: "s", timed: true };
}

/**
 * @param {Charted} finding
 * @param {Charted[]} all of its detector's; the earlier ones on the same series are marked too
 * @param {(finding: Charted) => void} show
 */
function figureOf(finding, all, show) {
    const { x, y, subject, label, unit, limit, band } = finding;
    const digits = digitsFor([...y, limit]);
    /** @type {(other: Charted) => import("pavcore/plot.js").Mark} */
    const markOf = other => ({
        x: other.time,
        y: typeof other.value === "number" ? other.value : other.y.at(-1) ?? 1,
        label: `${valueOf(other, digits)} at ${whenOf(other)}`,
    });
    const earlier = all.filter(other => other.number < finding.number && other.time >= x[0] &&
        other.key === finding.key && other.subject === subject);
    return new Plot({
        x: timeAxis(finding),
        y: { label, unit },
        series: [{ name: subject, x, y }],
        limit: typeof limit === "number" ? limit : undefined,
        band: band && { ...band, from: x[Math.max(0, x.length - 1 - band.span)] },
        marks: [
            ...earlier.map(other => ({ ...markOf(other), onclick: () => show(other),
                listed: true })),
            { ...markOf(finding), kind: "fired", caption: valueOf(finding, digits) },
        ],
    }).figure();
}

/**
 * The findings that were kept, with those furthest from the median of all at the end.
 * @param {Detector} detector
 */
function extremesLast({ findings, y }) {
    const values = y.filter(value => value !== null).map(Number).sort((a, b) => a - b);
    /** @type {(finding: Charted) => number} */
    const distance = ({ value }) => Math.abs(Number(value) - values[values.length >> 1]) || 0;
    return [...findings].sort((a, b) => distance(a) - distance(b));
}

/**
 * Every finding's value over the run. Those that were kept can be picked; extremes lie on top.
 * @param {Detector} detector
 * @param {(finding: Charted) => void} show
 */
function overviewOf(detector, show) {
    const { x, y } = detector;
    const kept = extremesLast(detector)
        .filter(({ value, verdict }) => typeof value === "number" && !verdict);
    if (kept.length < 2) return null;
    const digits = digitsFor(y);
    const [from, to] = [Math.min(0, x[0]), Math.max(duration, 1e-6)];
    const plot = new Plot({
        height: 110,
        x: { ...timeAxis(kept[0]), label: "all findings", range: [from, to + (to - from) / 100] },
        y: { unit: kept[0].unit },
        series: [{ name: kept[0].subject, x, y, style: "dots", colour: 7 }],
        marks: kept.map(finding => ({
            x: finding.time,
            y: Number(finding.value),
            label: `${valueOf(finding, digits)} at ${whenOf(finding)}`,
            kind: `kept finding-${finding.number}`,
            listed: true,
            onclick: () => show(finding),
        })),
    });
    return html("div", { class: "overview" }, plot.figure());
}

/**
 * Among many findings, the most extreme; else an early one with history to show.
 * @param {Detector} detector
 */
function firstToShow(detector) {
    const { findings, total } = detector;
    return total > findings.length
        ? extremesLast(detector)[findings.length - 1]
        : findings.reduce((best, other) => (other.x.length > 2 * best.x.length ? other : best));
}

/** @param {Detector} detector */
function cardOf(detector) {
    const { description, total, findings } = detector;
    findings.sort((a, b) => a.number - b.number);
    const figure = html("div", { class: "history" });
    const position = html("span", { class: "muted", "aria-live": "polite" });
    let current = 0;
    const previous = html("button", { onclick: () => show(findings[current - 1]) }, "‹ Previous");
    const next = html("button", { class: "next", onclick: () => show(findings[current + 1]) },
        "Next ›");
    const overview = overviewOf(detector, show);
    const list = findingTable(findings, show);
    const rows = [...list.querySelectorAll("tbody tr")]; // Before the reader sorts them.

    /** @param {Charted} finding */
    function show(finding) {
        current = findings.indexOf(finding);
        if (finding.buckets.length > 0) refill(figure, histogramOf(finding.buckets));
        else refill(figure, finding.verdict ? "" : figureOf(finding, findings, show));
        position.textContent = `Finding ${number(finding.number)} of ${number(total)}`;
        disable(previous, current === 0);
        disable(next, current === findings.length - 1);
        rows.forEach((row, i) => row.setAttribute("aria-current", String(i === current)));
        overview?.querySelector(".current")?.classList.remove("current");
        overview?.querySelector(`.finding-${finding.number}`)?.classList.add("current");
    }

    show(firstToShow(detector));
    const omitted = total - findings.length;
    return card(detector.title, total > 1 ? [position, previous, next] : [],
        description && html("p", { class: "muted" }, description),
        overview, figure, list,
        omitted > 0 && html("p", { class: "muted" },
            "The list has the first, latest, highest and lowest. " +
            `It leaves out ${counted(omitted, "finding")}.`));
}

const found = counted(detectors.reduce((sum, { total }) => sum + total, 0), "finding");
document.title = `${title} · pavcore chart`;
document.body.append(
    banner(title, ["pavcore chart", started, found].filter(Boolean).join(" · ")),
    html("main", {},
        warnings(lost > 0 ? [`${lost} events were lost, and are missing here.`] : []),
        detectors.map(cardOf),
        detectors.length === 0 && html("p", { class: "card" }, "The run gave no findings."),
        summary()));
