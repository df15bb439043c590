// Nested spans of time, as lanes of the timeline. Each selects its slice and its processes.
import { html, pageData, percent } from "pavcore/dom.js";
import { quantity } from "pavcore/format.js";
import * as state from "pavcore/state.js";
import { SHOWN } from "pavcore/timeline.js";

/**
 * The tids of a process and of its descendants, as the state's `threads` holds them. Empty, which
 * stands for all, if the profile lacks it.
 * @param {number | undefined} pid
 */
function threadsUnder(pid) {
    /** @type {{pid: number, tid: number, parent: number}[]} */
    const threads = pageData().views.profile?.threads ?? [];
    /** @param {number} index */
    const descends = index => {
        for (let hops = 0; threads[index] && hops < threads.length; hops++) {
            if (threads[index].pid === pid) return true;
            index = threads[index].parent;
        }
        return false;
    };
    return threads.filter((_, index) => descends(index)).map(({ tid }) => tid).join(",");
}

/**
 * @param {import("pavcore/timeline.js").Timeline} timeline
 * @param {any[]} row the name, depth, start and duration in nanoseconds, pid and exit status
 * @param {number | undefined} pid its own, or else that of the nearest step around it
 */
function laneOf(timeline, [name, depth, start, duration, , status], pid) {
    /** @type {import("pavcore/scale.js").Range} */
    const range = [start / 1e9, (start + duration) / 1e9];
    const length = quantity(duration, "ns");
    const failed = status ? "failed" : "";
    const title = `${name}: ${length}${failed && `, failed with status ${status}`}`;
    const bar = html("button", {
        class: `span ${failed}`,
        style: `--colour:var(--series-${depth % 8})`,
        title,
        "aria-label": title,
        onclick: () => {
            timeline.select(range);
            state.set({ threads: threadsUnder(pid) }, false);
        },
    });
    state.watch(SHOWN, () => {
        const scale = timeline.scale();
        const [from, to] = range.map(time => Math.min(1, Math.max(0, scale.place(time))));
        bar.hidden = to === 0 || from === 1;
        bar.style.left = percent(from);
        bar.style.width = percent(to - from);
    });
    const label = html("span", { class: `step ${failed}`, style: `--depth:${depth}`, title },
        failed && html("b", {}, "✗"),
        html("span", { class: "name" }, String(name)), html("span", { class: "muted" }, length));
    return timeline.lane([label], html("div", { class: "spans" }, bar));
}

/**
 * @param {import("pavcore/timeline.js").Timeline} timeline
 * @param {import("pavcore/tables.js").Table} table
 */
export function showWaterfall(timeline, { title, rows }) {
    /** @type {(number | undefined)[]} for each depth */
    const pids = [];
    const lanes = rows.map(row => {
        const [, depth, , , pid] = row;
        pids[depth] = pid ?? pids[depth - 1];
        return laneOf(timeline, row, pids[depth]);
    });
    timeline.add(html("div", { class: "steps" },
        html("b", {}, title), html("div", { class: "waterfall" }, lanes)));
}
