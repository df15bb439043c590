// A table with the view "source": pieces of source code, with the counts of two runs beside them.
import { html } from "pavcore/dom.js";
import { quantity } from "pavcore/format.js";

/**
 * The heading of its piece, its number, how often it ran in each run, its text, whether it is the
 * one that the piece is about, and whether it was edited between the runs.
 * @typedef {[string, number?, number?, number?, string?, boolean?, boolean?]} Line
 */

/** @param {Line} line */
function rowOf([, number, good, bad, text, here, edited]) {
    const grew = (bad ?? 0) > 2 * (good ?? 0);
    return html("tr", { "aria-current": here ? "true" : undefined },
        html("td", { class: "number" }, quantity(good)),
        html("td", { class: grew ? "number grew" : "number" }, quantity(bad)),
        html("td", { class: "number muted" }, String(number ?? "")),
        html("td", { class: "code" }, String(text ?? ""),
            edited && html("span", { class: "edited" }, "edited")));
}

/** @param {Line[]} lines */
export function sourceOf(lines) {
    const heads = ["Good", "Bad", "Line", ""];
    const pieces = [...new Set(lines.map(line => line[0]))].flatMap(heading => [
        html("tr", {}, html("th", { colspan: heads.length, scope: "rowgroup" }, String(heading))),
        ...lines.filter(line => line[0] === heading).map(rowOf),
    ]);
    const head = html("tr", {}, heads.map(name => html("th", { class: name && "number" }, name)));
    return html("table", { class: "source" }, html("thead", {}, head), html("tbody", {}, pieces));
}
