// A finding, as html_put_finding() wrote it.
import { html, table } from "pavcore/dom.js";
import { moment, number, quantity } from "pavcore/format.js";

/**
 * @typedef {object} Finding
 * @property {number} time seconds from the start
 * @property {boolean} verdict it is about the run as a whole, and has no place in time
 * @property {boolean} untimed its time is the number of a row
 * @property {string} subject such as "syscalls:sys_enter_write.count"; may be empty
 * @property {string} [unit]
 * @property {number | string | null} [value]
 * @property {number | string | null} [limit]
 * @property {string} [message]
 * @property {string} [key] such as "tid 7", under `by`
 * @property {string[]} facts its thread, other fields and details, each such as "fd 3"
 * @property {number} [number] its place among its detector's, if some are left out
 */

/**
 * Its value in words; empty if it has none.
 * @param {Finding} finding
 */
export function valueOf({ value, unit }) {
    return quantity(value, unit);
}

/** @param {Finding} finding */
export function whenOf({ untimed, time }) {
    return untimed ? `row ${number(time)}` : moment(time);
}

/**
 * Whatever it says beyond its time and value.
 * @param {Finding} finding
 */
function particulars({ message, subject, key, facts }) {
    return html("div", {}, message && html("div", { class: "message" }, message),
        html("div", { class: "muted" }, [subject, key, ...facts].filter(Boolean).join(" · ")));
}

/**
 * A row for each finding, without the columns that would be empty.
 * @template {Finding} Listed
 * @param {Listed[]} findings
 * @param {(finding: Listed) => void} pick called for a click on its time
 */
export function findingTable(findings, pick) {
    /** @param {Listed} finding */
    const link = finding => !finding.verdict &&
        html("button", { class: "link", onclick: () => pick(finding) }, whenOf(finding));
    const columns = [
        { name: "#", numeric: true, cells: findings.map(one => quantity(one.number)) },
        { name: "When", numeric: true, cells: findings.map(link) },
        { name: "Value", numeric: true, cells: findings.map(valueOf) },
        { name: "Details", cells: findings.map(particulars) },
    ].filter(({ cells }) => cells.some(Boolean));
    return table(columns, findings.map((_, row) => columns.map(({ cells }) => cells[row])));
}
