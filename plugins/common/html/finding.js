// A finding, as html_put_finding() wrote it.
import { html, table } from "pavcore/dom.js";
import { digitsFor, moment, number, quantity } from "pavcore/format.js";

/**
 * @typedef {object} Finding
 * @property {number} time seconds from the start
 * @property {boolean} verdict it is about the run as a whole, and has no place in time
 * @property {boolean} untimed its time is the number of a row
 * @property {string} subject such as "syscalls:sys_enter_write.count"; may be empty
 * @property {string} [unit]
 * @property {number | string | null} [value]
 * @property {string} [decoded] the value's name, such as "-ENOENT"
 * @property {number | string | null} [limit]
 * @property {string} [message]
 * @property {string} [remark] such as "still open"
 * @property {string} [key] such as "tid 7", under `by`
 * @property {string[]} facts its thread, other fields and details, each such as "fd 3"
 * @property {number} [number] its place among its detector's, if some are left out
 * @property {number} [access] that of its I/O call
 */

/**
 * Each gives a link from a finding to another part of the page, if there is one for it.
 * @type {((finding: Finding) => import("pavcore/dom.js").Child)[]}
 */
export const findingLinks = [];

/**
 * Its value in words; empty if it has none.
 * @param {Finding} finding
 * @param {number} [digits]
 */
export function valueOf({ value, unit, decoded, limit }, digits) {
    return decoded ?? quantity(value, unit, digits ?? digitsFor([value, limit]));
}

/** @param {Finding} finding */
export function whenOf({ untimed, time }) {
    return untimed ? `row ${number(time)}` : moment(time);
}

/**
 * Whatever it says beyond its time and value.
 * @param {Finding} finding
 */
function particulars(finding) {
    const { message, subject, remark, key, facts } = finding;
    const parts = [subject, remark, key, ...facts].filter(Boolean);
    return html("div", {}, message && html("div", { class: "message" }, message),
        html("div", { class: "muted" }, parts.join(" · ")),
        findingLinks.map(link => link(finding)));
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
    const values = findings.map(({ value }) => value);
    const digits = digitsFor(values.length > 1 ? values : [...values, findings[0]?.limit]);
    const numbers = findings.map(one => one.number);
    const columns = [
        { name: "#", numeric: true, keys: numbers, cells: numbers.map(one => quantity(one)) },
        { name: "When", numeric: true, keys: findings.map(one => one.time),
            cells: findings.map(link) },
        { name: "Value", numeric: true, keys: values,
            cells: findings.map(one => valueOf(one, digits)) },
        { name: "Details", cells: findings.map(particulars) },
    ].filter(({ cells }) => cells.some(Boolean));
    return table(columns, findings.map((_, row) => columns.map(({ cells }) => cells[row])));
}
