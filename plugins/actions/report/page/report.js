// The report's page. Each view gets what its collector wrote, and adds lanes to the timeline and
// cards below it.
import { banner, html, pageData } from "pavcore/dom.js";
import { showFindings } from "pavcore/findings.js";
import { duration } from "pavcore/format.js";
import { showIo } from "pavcore/io.js";
import { showMetrics } from "pavcore/metrics.js";
import { showProfile } from "pavcore/profile.js";
import { showTables } from "pavcore/tables.js";
import { Timeline } from "pavcore/timeline.js";

/**
 * @typedef {object} Page
 * @property {Timeline} timeline
 * @property {HTMLElement} main to which views append their cards
 */

/** @type {Record<string, (page: Page, data: any) => void>} */
const VIEWS = {
    metrics: showMetrics,
    findings: showFindings,
    io: showIo,
    profile: showProfile,
    tables: showTables,
};

/**
 * @type {{title: string, started?: string, duration: number, notes: string[],
 *     views: Record<string, unknown>}}
 */
const report = pageData();
const timeline = new Timeline(report.duration);
const notes = report.notes.map(note => html("li", {}, note));
const main = html("main", {},
    notes.length > 0 && html("ul", { class: "notes", "aria-label": "Notes" }, notes),
    timeline.element);

for (const [name, show] of Object.entries(VIEWS))
    if (report.views[name]) show({ timeline, main }, report.views[name]);
if (!main.querySelector(".card:not([hidden])"))
    main.append(html("p", { class: "card" }, "The run gave no profile, metrics or findings."));

const { title } = report;
const timed = !timeline.element.hidden;
const facts = ["pavcore report", report.started, timed && duration(report.duration)];
document.title = `${title} · pavcore report`;
document.body.append(
    banner(title, facts.filter(Boolean).join(" · "), [timed && timeline.controls()]), main);
