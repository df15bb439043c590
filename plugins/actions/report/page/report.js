// The report's page. Each view gets what its collector wrote, and adds lanes to the timeline and
// cards below it.
import { banner, html, pageData } from "pavcore/dom.js";
import { select, showFindings } from "pavcore/findings.js";
import { duration } from "pavcore/format.js";
import { showIo } from "pavcore/io.js";
import { showMetrics } from "pavcore/metrics.js";
import { summary, warnings } from "pavcore/notes.js";
import { showProfile } from "pavcore/profile.js";
import { showRankings } from "pavcore/rankings.js";
import { showTables } from "pavcore/tables.js";
import { Timeline } from "pavcore/timeline.js";

/**
 * @typedef {object} Page
 * @property {Timeline} timeline
 * @property {HTMLElement} main to which views append their cards
 * @property {HTMLElement} finding the card of the selected one, below the timeline
 * @property {Set<number>} tids of the threads in the profile
 */

/** @type {Record<string, (page: Page, data: any) => void>} */
const VIEWS = {
    metrics: showMetrics,
    findings: showFindings,
    rankings: showRankings,
    io: showIo,
    profile: showProfile,
    tables: showTables,
};

/**
 * @type {{title: string, started?: string, start: number, duration: number, notes: string[],
 *     selectsFinding: boolean, views: Record<string, any>}}
 */
const report = pageData();
const timeline = new Timeline(report.start, report.duration);
const finding = html("section", { id: "finding", class: "card", hidden: true });
const main = html("main", {}, warnings(report.notes), timeline.element, finding);
/** @type {{tid: number}[]} */
const threads = report.views.profile?.threads ?? [];
const page = { timeline, main, finding, tids: new Set(threads.map(({ tid }) => tid)) };

for (const [name, show] of Object.entries(VIEWS))
    if (report.views[name]) show(page, report.views[name]);
if (!main.querySelector(".card:not([hidden])"))
    main.append(html("p", { class: "card" }, "The run gave no profile, metrics or findings."));
main.append(summary());
if (report.selectsFinding && !location.hash && report.views.findings.length > 0)
    select(timeline, report.views.findings[0].findings[0], { finding: "0.0" });

const { title } = report;
const timed = !timeline.element.hidden;
const facts = ["pavcore report", report.started, timed && duration(report.duration - report.start)];
document.title = `${title} · pavcore report`;
document.body.append(
    banner(title, facts.filter(Boolean).join(" · "), [timed && timeline.controls()]), main);
