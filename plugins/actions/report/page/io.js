// The I/O view: from a process to one of its files, and on to one access to that file.
import { card, html, table } from "pavcore/dom.js";
import { number, quantity } from "pavcore/format.js";
import { AccessPlot } from "pavcore/io-plot.js";

/**
 * Times are nanoseconds from the start of the run. Names are indexes into `words`; -1 is unknown.
 * @typedef {[time: number, name: number, offset: number, bytes: number, duration: number,
 *     pid: number, program: number]} Call
 * @typedef {[time: number, category: number, reason: number]} Pair
 */
/**
 * @typedef {object} Access
 * @property {number} id
 * @property {string} file
 * @property {string} host
 * @property {string} fileId
 * @property {number} total more than there are calls, if some were left out
 * @property {number} bytes
 * @property {number[]} categories how many pairs each has
 * @property {Call[]} calls
 * @property {Pair[]} pairs
 */
/** @typedef {{name: string, accesses: Access[]}} Group */

const MOST_ROWS = 1000;

/**
 * @param {Access[]} accesses
 * @param {(access: Access) => number} amount
 */
function sum(accesses, amount) {
    return accesses.reduce((total, access) => total + amount(access), 0);
}

/** @param {Group} group */
function totalsOf({ accesses }) {
    return {
        calls: sum(accesses, access => access.total),
        bytes: sum(accesses, access => access.bytes),
        mergeable: sum(accesses, ({ categories }) => categories[1] + categories[2]),
        unsafe: sum(accesses, ({ categories }) => categories[0] + categories[3]),
    };
}

/**
 * @param {Access[]} accesses
 * @param {(access: Access) => Iterable<[key: string, name: string]>} groupsOf
 * @returns {Group[]}
 */
function grouped(accesses, groupsOf) {
    /** @type {Map<string, Group>} */
    const groups = new Map();
    for (const access of accesses) {
        for (const [key, name] of groupsOf(access)) {
            const group = groups.get(key) ?? { name, accesses: [] };
            groups.set(key, group);
            group.name = name; // The latest, since exec renames a process.
            group.accesses.push(access);
        }
    }
    return [...groups.values()];
}

/**
 * An access that was inherited belongs to each process that used it.
 * @param {Access} access
 * @param {string[]} words
 */
function processesOf({ host, calls }, words) {
    const programs = new Map(calls.map(([, , , , , pid, program]) => [pid, words[program]]));
    return new Map([...programs].map(([pid, program]) =>
        [`${host} ${pid}`, `${program || host} · ${pid}`]));
}

/**
 * One file may be spelled with several paths, and one inode reused under another name.
 * @param {Access} access
 */
function fileOf({ fileId, file }) {
    return new Map([[`${fileId} ${file.split("/").pop()}`, file]]);
}

/**
 * Fills one level of the drill-down, with the most to gain first, and picks that.
 * @param {HTMLElement} level
 * @param {string} heading
 * @param {Group[]} groups
 * @param {(group: Group) => void} pick
 */
function fillLevel(level, heading, groups, pick) {
    const ranked = groups.map(group => ({ group, ...totalsOf(group) }))
        .sort((a, b) => b.mergeable - a.mergeable || b.unsafe - a.unsafe || b.calls - a.calls)
        .slice(0, MOST_ROWS);
    /** @param {number} chosen */
    const choose = chosen => {
        level.querySelectorAll("tbody tr").forEach((row, i) =>
            row.setAttribute("aria-current", String(i === chosen)));
        pick(ranked[chosen].group);
    };
    const name = ranked.length < groups.length
        ? `${heading} (${number(ranked.length)} of ${number(groups.length)})` : heading;
    const figures = ["Calls", "Bytes", "Can merge"].map(text => ({ name: text, numeric: true }));
    level.replaceChildren(table([{ name }, ...figures], ranked.map((row, i) => [
        html("button", { class: "link name", title: row.group.name, onclick: () => choose(i) },
            row.group.name),
        number(row.calls), quantity(row.bytes, "B"), number(row.mergeable),
    ])));
    choose(0);
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {{words: string[], accesses: Access[]}} data
 */
export function showIo({ main }, { words, accesses }) {
    const drawn = accesses.filter(access => access.calls.length > 0);
    if (drawn.length === 0) return;
    const levels = ["processes", "files", "accesses"].map(id => html("div", { id: `io-${id}` }));
    const detail = html("div", { id: "io-access" });

    /** @param {Group} group */
    const showAccess = ({ accesses: [access] }) => {
        const others = drawn.filter(other => other.fileId === access.fileId && other !== access);
        detail.replaceChildren(new AccessPlot(access, others, words).element);
    };
    /** @param {Group} file */
    const showFile = file => fillLevel(levels[2], "Access", file.accesses.map(access =>
        ({ name: `#${access.id} ${words[access.calls[0][1]]}`, accesses: [access] })), showAccess);
    /** @param {Group} process */
    const showProcess = process => fillLevel(levels[1], "File",
        grouped(process.accesses, fileOf), showFile);

    fillLevel(levels[0], "Process", grouped(drawn, one => processesOf(one, words)), showProcess);
    main.append(card("I/O", [], html("div", { class: "io-levels" }, levels), detail));
}
