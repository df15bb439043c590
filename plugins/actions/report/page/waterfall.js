// Nested spans of time, as lanes of the timeline. Each selects its slice.
import { html, percent } from "pavcore/dom.js";
import { quantity } from "pavcore/format.js";
import * as state from "pavcore/state.js";
import { SHOWN } from "pavcore/timeline.js";

/**
 * @param {import("pavcore/timeline.js").Timeline} timeline
 * @param {any[]} row the name, the depth, and the start and duration in nanoseconds
 */
function laneOf(timeline, [name, depth, start, duration]) {
    /** @type {import("pavcore/scale.js").Range} */
    const range = [start / 1e9, (start + duration) / 1e9];
    const length = quantity(duration, "ns");
    const title = `${name}: ${length}`;
    const bar = html("button", {
        class: "span",
        style: `--colour:var(--series-${depth % 8})`,
        title,
        "aria-label": title,
        onclick: () => timeline.select(range),
    });
    state.watch(SHOWN, () => {
        const scale = timeline.scale();
        const [from, to] = range.map(time => Math.min(1, Math.max(0, scale.place(time))));
        bar.hidden = to === 0 || from === 1;
        bar.style.left = percent(from);
        bar.style.width = percent(to - from);
    });
    const label = html("span", { class: "step", style: `--depth:${depth}`, title },
        html("span", { class: "name" }, String(name)), html("span", { class: "muted" }, length));
    return timeline.lane([label], html("div", { class: "spans" }, bar));
}

/**
 * @param {import("pavcore/timeline.js").Timeline} timeline
 * @param {any[][]} rows
 */
export function showWaterfall(timeline, rows) {
    timeline.add(html("div", { class: "waterfall" }, rows.map(row => laneOf(timeline, row))));
}
