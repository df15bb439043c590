// A histogram, as html_put_buckets() wrote it.
import { html, percent } from "pavcore/dom.js";
import { number, share } from "pavcore/format.js";

/** @typedef {[string, number]} Bucket its bounds in words, and its count */

/** @param {number} length from 0 to 1 */
export function bar(length) {
    return html("div", { class: "bar" },
        length > 0 && html("div", { style: `width:${percent(length)}` }));
}

/** @param {Bucket[]} buckets */
export function histogramOf(buckets) {
    const counts = buckets.map(([, count]) => count);
    const most = Math.max(...counts);
    const total = counts.reduce((sum, count) => sum + count, 0);
    return html("div", { class: "histogram" }, buckets.map(([label, count]) => html("div", {},
        html("span", {}, label), html("span", {}, number(count)),
        html("span", { class: "muted" }, count > 0 && share(count, total)), bar(count / most))));
}
