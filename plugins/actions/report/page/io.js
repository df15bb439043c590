// The I/O view: from a process to one of its files, and on to one access to that file.
import { card, html, pageData, percent, table } from "pavcore/dom.js";
import { findingLinks } from "pavcore/finding.js";
import { number, quantity } from "pavcore/format.js";
import { AccessPlot, CATEGORIES } from "pavcore/io-plot.js";

/**
 * Times are nanoseconds from the start of the run. Names are indexes into `words`; -1 is unknown.
 * @typedef {[time: number, name: number, offset: number, bytes: number, duration: number,
 *     pid: number]} Call
 * @typedef {[time: number, category: number, reason: number]} Pair
 */
/**
 * One process's part in an access. It counts the calls that were left out too.
 * @typedef {object} Share
 * @property {number} pid
 * @property {number} program
 * @property {number} calls
 * @property {number} bytes
 * @property {number} time
 * @property {[pairs: number, time: number][]} categories the time is that of their second calls
 */
/**
 * @typedef {object} Access
 * @property {number} id
 * @property {string} file
 * @property {string} host
 * @property {string} fileId
 * @property {Share[]} shares
 * @property {Call[]} calls
 * @property {Pair[]} pairs
 */
/** @typedef {Share & {access: Access}} Part */
/** @typedef {{name: string, parts: Part[]}} Group */

const MOST_ROWS = 1000;

/** @type {{words: string[], accesses: Access[]}} */
const { words, accesses } = pageData().views.io ?? { words: [], accesses: [] };
const drawn = accesses.filter(access => access.calls.length > 0);
/** @type {Part[]} */
const parts = drawn.flatMap(access => access.shares.map(share => ({ ...share, access })));

/** @typedef {(part: Part) => string} Describer */
/** @type {{id: string, heading: string, keyOf: Describer, nameOf: Describer}[]} */
const LEVELS = [{
    id: "io-processes",
    heading: "Process",
    keyOf: ({ access, pid }) => `${access.host} ${pid}`,
    nameOf: ({ access, pid, program }) => `${words[program] || access.host} · ${pid}`,
}, {
    id: "io-files",
    heading: "File",
    // One file may be spelled with several paths, and one inode reused under another name.
    keyOf: ({ access }) => `${access.fileId} ${access.file.split("/").pop()}`,
    nameOf: ({ access }) => access.file,
}, {
    id: "io-accesses",
    heading: "Access",
    keyOf: ({ access }) => String(access.id),
    nameOf: ({ access }) => `#${access.id} ${words[access.calls[0][1]]}`,
}];
const levels = LEVELS.map(({ id }) => html("div", { id }));
const detail = html("div", { id: "io-access", tabindex: -1 });

/** @param {Part[]} some */
function totalsOf(some) {
    /** @type {(amount: (part: Part) => number) => number} */
    const sum = amount => some.reduce((total, part) => total + amount(part), 0);
    return {
        calls: sum(part => part.calls),
        bytes: sum(part => part.bytes),
        time: sum(part => part.time),
        times: CATEGORIES.map((_, i) => sum(({ categories }) => categories[i][1])),
        mergeable: sum(({ categories }) => categories[1][0] + categories[2][0]),
        unsafe: sum(({ categories }) => categories[0][0] + categories[3][0]),
    };
}

/** @typedef {ReturnType<typeof totalsOf>} Totals */

/** @type {(a: Totals, b: Totals) => number} */
const mostToGain = (a, b) => b.mergeable - a.mergeable || b.unsafe - a.unsafe || b.calls - a.calls;

/**
 * The time in calls, and a bar of how it divides among the categories.
 * @param {Totals} totals
 */
function breakdownOf({ time, times }) {
    const unpaired = Math.max(0, time - times.reduce((a, b) => a + b));
    const title = [...CATEGORIES, "in no pair"].map((name, i) =>
        `${name}: ${quantity(times[i] ?? unpaired, "ns")}`).join("\n");
    return html("div", { class: "breakdown", title, role: "img", "aria-label": title },
        quantity(time, "ns"),
        html("div", {}, times.map((part, i) => part > 0 &&
            html("span", { class: `category-${i}`, style: `width:${percent(part / time)}` }))));
}

/**
 * A button that, for lack of room, loses the start of its text and not the end.
 * @param {string} name
 * @param {() => void} onclick
 */
function pathButton(name, onclick) {
    return html("button", { class: "link name path", title: name, onclick }, html("bdi", {}, name));
}

/** @param {Access} access */
function showAccess(access) {
    const others = drawn.filter(other => other !== access && (other.fileId === access.fileId ||
        (other.host !== access.host && other.file === access.file && other.file.startsWith("/"))));
    detail.replaceChildren(new AccessPlot(access, others, words).element);
}

/**
 * Fills a level of the drill-down and those below it, each with the most to gain first.
 * @param {number} depth
 * @param {Part[]} among
 * @param {Part} [wanted] picked at each level, in place of the first
 */
function fillLevel(depth, among, wanted) {
    const { heading, keyOf, nameOf } = LEVELS[depth];
    /** @type {Map<string, Group>} */
    const groups = new Map();
    for (const part of among) {
        const group = groups.get(keyOf(part)) ?? { name: "", parts: [] };
        groups.set(keyOf(part), group);
        group.name = nameOf(part); // The latest, since exec renames a process.
        group.parts.push(part);
    }
    /** @type {(group: Group) => boolean} */
    const isWanted = group => wanted !== undefined && group.parts.includes(wanted);
    const ranked = [...groups.values()].map(group => ({ ...group, ...totalsOf(group.parts) }))
        .sort(mostToGain).filter((group, i) => i < MOST_ROWS || isWanted(group));

    /** @type {(chosen: number, below?: Part) => void} */
    const choose = (chosen, below) => {
        levels[depth].querySelectorAll("tbody tr").forEach((row, i) =>
            row.setAttribute("aria-current", String(i === chosen)));
        if (depth + 1 < LEVELS.length) fillLevel(depth + 1, ranked[chosen].parts, below);
        else showAccess(ranked[chosen].parts[0].access);
    };
    const name = ranked.length < groups.size
        ? `${heading} (${number(ranked.length)} of ${number(groups.size)})` : heading;
    const figures = ["Calls", "Bytes", "Can merge", "Time"];
    levels[depth].replaceChildren(table(
        [{ name }, ...figures.map(text => ({ name: text, numeric: true }))],
        ranked.map((row, i) => [pathButton(row.name, () => choose(i)), number(row.calls),
            quantity(row.bytes, "B"), number(row.mergeable), breakdownOf(row)])));
    choose(Math.max(0, ranked.findIndex(isWanted)), wanted);
}

/** @param {Part} part */
function goTo(part) {
    fillLevel(0, parts, part);
    for (const level of levels)
        level.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
    detail.closest(".card")?.scrollIntoView();
    detail.focus({ preventScroll: true });
}

/** @type {Map<string | number | undefined, Part>} by access, by file, and by HOST:FILE */
const best = new Map();
for (const { part } of parts.map(one => ({ part: one, ...totalsOf([one]) })).sort(mostToGain)) {
    const { id, host, file } = part.access;
    for (const key of [id, file, `${host}:${file}`]) if (!best.has(key)) best.set(key, part);
}

/**
 * A link to the plot of the file's access with the most to gain, if the page has one.
 * @param {string} name
 */
export function linkToFile(name) {
    const part = best.get(name);
    return part && pathButton(name, () => goTo(part));
}

findingLinks.push(({ access }) => {
    const part = best.get(access);
    return part && html("button", { class: "link to-io", onclick: () => goTo(part) },
        "Show its file's plot");
});

/** @param {import("pavcore/report.js").Page} page */
export function showIo({ main }) {
    if (parts.length === 0) return;
    fillLevel(0, parts);
    const legend = html("div", { id: "io-times", class: "legend" }, "Time:",
        [...CATEGORIES, "in no pair"].map((name, i) =>
            html("span", { class: `category-${i}` }, name)));
    main.append(card("I/O", [legend], html("div", { class: "io-levels" }, levels), detail));
}
