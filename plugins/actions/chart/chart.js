// The chart action's page: for each detector, the points that led up to one of its findings.
import { banner, card, html, pageData } from "pavcore/dom.js";
import { findingTable, valueOf, whenOf } from "pavcore/finding.js";
import { counted, number } from "pavcore/format.js";
import { Plot } from "pavcore/plot.js";

/**
 * @typedef {import("pavcore/finding.js").Finding &
 *     {number: number, label?: string, x: number[], y: (number | null)[]}} Charted
 * @typedef {{title: string, description?: string, total: number, findings: Charted[]}} Detector
 */

/**
 * @param {Charted} finding
 * @param {Charted[]} all of its detector's; the earlier ones on the same series are marked too
 * @param {(finding: Charted) => void} show
 */
function figureOf(finding, all, show) {
    const { x, y, subject, label, unit, limit, untimed } = finding;
    /** @type {(other: Charted) => import("pavcore/plot.js").Mark} */
    const markOf = other => ({
        x: other.time,
        y: typeof other.value === "number" ? other.value : other.y.at(-1) ?? 1,
        label: `${valueOf(other)} at ${whenOf(other)}`,
    });
    const earlier = all.filter(other => other.number < finding.number && other.time >= x[0] &&
        other.key === finding.key && other.subject === subject);
    return new Plot({
        x: untimed ? { label: "row" } : { label: "time since the start", unit: "s" },
        y: { label, unit },
        series: [{ name: subject, x, y }],
        limit: typeof limit === "number" ? limit : undefined,
        marks: [
            ...earlier.map(other => ({ ...markOf(other), onclick: () => show(other) })),
            { ...markOf(finding), kind: "fired", caption: valueOf(finding) },
        ],
    }).figure();
}

/** @param {Detector} detector */
function cardOf({ title, description, total, findings }) {
    findings.sort((a, b) => a.number - b.number);
    const figure = html("div");
    const position = html("span", { class: "muted", "aria-live": "polite" });
    let current = 0;
    const previous = html("button", { onclick: () => show(findings[current - 1]) }, "‹ Previous");
    const next = html("button", { onclick: () => show(findings[current + 1]) }, "Next ›");
    const list = findingTable(findings, show);

    /** @param {Charted} finding */
    function show(finding) {
        current = findings.indexOf(finding);
        figure.replaceChildren(finding.verdict ? "" : figureOf(finding, findings, show));
        position.textContent = `Finding ${number(finding.number)} of ${number(total)}`;
        previous.disabled = current === 0;
        next.disabled = current === findings.length - 1;
        list.querySelectorAll("tbody tr")
            .forEach((row, i) => row.setAttribute("aria-current", String(i === current)));
    }

    // The first findings may have little history to show.
    show(findings.reduce((best, other) => (other.x.length > 2 * best.x.length ? other : best)));
    const omitted = total - findings.length;
    return card(title, total > 1 ? [position, previous, next] : [],
        description && html("p", { class: "muted" }, description),
        figure, list,
        omitted > 0 && html("p", { class: "muted" },
            `Left out between the first and the latest: ${counted(omitted, "finding")}.`));
}

/** @type {{title: string, started?: string, detectors: Detector[]}} */
const { title, started, detectors } = pageData();
const found = counted(detectors.reduce((sum, { total }) => sum + total, 0), "finding");
document.title = `${title} · pavcore chart`;
document.body.append(
    banner(title, ["pavcore chart", started, found].filter(Boolean).join(" · ")),
    html("main", {}, detectors.map(cardOf)));
