// A finding, as html_write_finding() wrote it.
import { html } from "pavcore/dom.js";
import { quantity } from "pavcore/format.js";

/**
 * @typedef {object} Finding
 * @property {number} time seconds from the start
 * @property {string} [event]
 * @property {string} [field]
 * @property {string} [unit]
 * @property {number | string | null} [value]
 * @property {number | string | null} [limit]
 * @property {string} [message]
 * @property {string} [key] such as "tid 7", under `by`
 * @property {string} [thread]
 * @property {string[]} details each such as "p_value 1e-08"
 */

/**
 * Its value in words; empty if it has none.
 * @param {Finding} finding
 */
export function valueOf({ value, unit }) {
    return quantity(value, unit);
}

/**
 * Whatever it says beyond its time and value.
 * @param {Finding} finding
 */
export function particulars({ message, event, field, key, thread, details }) {
    const subject = [event, field].filter(Boolean).join(".");
    const facts = [subject, key, thread, ...details].filter(Boolean).join(" · ");
    return html("div", {}, message && html("div", { class: "message" }, message),
        html("div", { class: "muted" }, facts));
}
