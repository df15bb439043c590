// The tree of processes and threads, each with a lane that shows when it ran and when it waited.
import { hideTip, html, showTip, svg } from "pavcore/dom.js";
import { counted, duration, moment, share } from "pavcore/format.js";
import { GRID, drawing } from "pavcore/plot.js";
import { OFF_CPU, ON_CPU } from "pavcore/recording.js";
import * as state from "pavcore/state.js";
import { SHOWN } from "pavcore/timeline.js";

/**
 * @typedef {import("pavcore/recording.js").Recording} Recording
 * @typedef {import("pavcore/recording.js").Thread} Thread
 * @typedef {import("pavcore/timeline.js").Timeline} Timeline
 */

const COLUMNS = 500;
const LANES_AT_ONCE = 100;

/**
 * Threads whose names differ only in their digits form a pool.
 * @param {Thread} thread
 */
const poolOf = thread => thread.name.replace(/\d+/g, "*");

/**
 * The numbers of the threads that the state selects: "pid:PID", "pool:NAME", or a list of tids.
 * @param {Thread[]} threads
 */
export function selectedThreads(threads) {
    const choice = state.get("threads");
    const tids = new Set(choice.split(","));
    return threads.flatMap((thread, i) => (choice === "" || tids.has(String(thread.tid)) ||
        choice === `pid:${thread.pid}` || choice === `pool:${poolOf(thread)}` ? [i] : []));
}

/**
 * A menu of all threads, each process and each pool.
 * @param {Thread[]} threads
 */
export function threadMenu(threads) {
    /** @type {Map<string, {label: string, size: number}>} */
    const groups = new Map();
    for (const thread of threads) {
        for (const [key, label] of [[`pool:${poolOf(thread)}`, `Pool ${poolOf(thread)}`],
            [`pid:${thread.pid}`, `Process ${thread.name} ${thread.pid}`]]) {
            const group = groups.get(key) ?? { label, size: 0 };
            groups.set(key, { ...group, size: group.size + 1 });
        }
    }
    const options = [...groups].filter(([, { size }]) => size > 1 && size < threads.length)
        .map(([value, { label, size }]) => html("option", { value }, `${label} (${size})`));
    const other = html("option", { hidden: true });
    const menu = html("select", {
        id: "threads",
        "aria-label": "Threads",
        onchange: () => state.set({ threads: menu.value }),
    }, html("option", { value: "" }, "All threads"), options, other);

    state.watch(["threads"], () => {
        const chosen = selectedThreads(threads).map(i => threads[i]);
        other.value = state.get("threads");
        other.textContent = chosen.length === 1 ? chosen[0].name : counted(chosen.length, "thread");
        menu.value = other.value;
    });
    return menu;
}

/**
 * The threads in the order of the tree, each under the one that spawned it. If that is unknown, a
 * thread goes under the first of its process.
 * @param {Thread[]} threads
 */
function treeOrder(threads) {
    /** @type {number[][]} */
    const children = threads.map(() => []);
    /** @type {Map<number, number>} */
    const leaders = new Map();
    /** @type {{index: number, depth: number}[]} */
    const pending = [];
    for (const [index, { pid, parent }] of threads.entries()) {
        const above = parent >= 0 ? parent : leaders.get(pid);
        if (!leaders.has(pid)) leaders.set(pid, index);
        if (above === undefined) pending.push({ index, depth: 0 });
        else children[above].push(index);
    }
    /** @type {(a: number, b: number) => number} */
    const latestFirst = (a, b) => threads[b].start - threads[a].start;
    const order = [];
    pending.reverse();
    for (let next; (next = pending.pop());) {
        order.push(next);
        for (const index of children[next.index].sort(latestFirst))
            pending.push({ index, depth: next.depth + 1 });
    }
    return order;
}

/**
 * The thread's life as a bar, filled to the share of each moment that it spent on a CPU.
 * @param {Recording} recording
 * @param {Timeline} timeline
 * @param {number} index
 */
function activityOf(recording, timeline, index) {
    const { start, end } = recording.threads[index];
    const scale = timeline.scale();
    const width = (scale.to - scale.from) / COLUMNS;
    // Waits are exact, where samples are only a guide.
    const exact = recording.measures[OFF_CPU].used;
    const measures = [exact ? OFF_CPU : ON_CPU];
    const query = { range: timeline.shown(), threads: [index], measures };
    let [outline, last] = [`M0 ${GRID}`, 0];
    recording.columns(query, COLUMNS).forEach((seconds, column) => {
        const left = scale.from + column * width;
        const alive = Math.min(end, left + width) - Math.max(start, left);
        const running = Math.min(Math.max((exact ? alive - seconds : seconds) / width, 0), 1);
        const height = Math.round(GRID * running);
        if (height !== last) outline += `H${(column * GRID) / COLUMNS}V${GRID - height}`;
        last = height;
    });
    const [born, died] = [start, end]
        .map(time => GRID * Math.min(Math.max(scale.place(time), 0), 1));
    return drawing([
        svg("path", { class: exact ? "off" : "alive", d: `M${born} 0H${died}V${GRID}H${born}Z` }),
        svg("path", { class: "on", d: `${outline}H${GRID}V${GRID}Z` }),
    ]);
}

/**
 * @param {Recording} recording
 * @param {number} index
 */
function summaryOf(recording, index) {
    const { name, pid, tid, start, end } = recording.threads[index];
    const times = [0, 0];
    recording.each({ range: [0, Infinity], threads: [index], measures: [ON_CPU, OFF_CPU] },
        (i, weight) => (times[recording.kinds[i]] += weight));
    const [on, off] = times.map(time => `${duration(time)} (${share(time, end - start)})`);
    return [`${name}, thread ${tid} of process ${pid}`,
        `Lived ${duration(end - start)}, from ${moment(start)}`,
        `On CPU ${on}${recording.measures[OFF_CPU].used ? `, off CPU ${off}` : ""}`];
}

/**
 * Selects a thread alone or, with Ctrl or Shift, as well.
 * @param {MouseEvent} event
 * @param {Thread[]} threads
 * @param {number} index
 */
function choose(event, threads, index) {
    const tid = threads[index].tid;
    const before = state.get("threads") ? selectedThreads(threads).map(i => threads[i].tid) : [];
    const adding = event.ctrlKey || event.metaKey || event.shiftKey;
    const tids = new Set(adding || String(before) === String(tid) ? before : []);
    if (!tids.delete(tid)) tids.add(tid);
    state.set({ threads: [...tids].join(",") });
}

/**
 * @param {Recording} recording
 * @param {Timeline} timeline
 * @param {{index: number, depth: number}} place in the tree
 */
function laneOf(recording, timeline, { index, depth }) {
    const { name, pid, tid } = recording.threads[index];
    /** @type {string[] | undefined} */
    let summary;
    const track = html("div", {
        class: "activity",
        onpointermove: event => showTip(event, (summary ??= summaryOf(recording, index))),
        onpointerleave: hideTip,
    });
    const button = html("button", {
        class: `thread ${pid === tid ? "process" : ""}`,
        style: `--depth:${Math.min(depth, 8)}`,
        "data-thread": index,
        onclick: event => choose(event, recording.threads, index),
    }, html("span", { class: "name" }, name),
    html("span", { class: "muted" }, pid === tid ? `pid ${pid}` : String(tid)));
    state.watch(SHOWN, () => track.replaceChildren(activityOf(recording, timeline, index)));
    return timeline.lane([button], track);
}

/**
 * What there is to say about a lone selected thread, and the stack that spawned it.
 * @param {Recording} recording
 */
export function threadDetails(recording) {
    const details = html("div", { id: "thread-details" });
    state.watch(["threads"], () => {
        const [index, another] = selectedThreads(recording.threads);
        details.hidden = !state.get("threads") || index === undefined || another !== undefined;
        if (details.hidden) return;
        const { parent, spawn } = recording.threads[index];
        const spawner = recording.threads[parent];
        const [title, ...facts] = summaryOf(recording, index);
        details.replaceChildren(
            html("div", {}, html("b", {}, title), facts.map(fact => html("div", {}, fact))),
            html("div", {},
                spawner && html("b", {}, `Spawned by ${spawner.name}, thread ${spawner.tid}`),
                html("div", { class: "code message" }, spawn)));
    });
    return details;
}

/**
 * @param {Recording} recording
 * @param {Timeline} timeline
 */
export function addThreads(recording, timeline) {
    const waiting = treeOrder(recording.threads);
    const more = html("button", { class: "link", onclick: addLanes });
    const lanes = html("div", { class: "threads" }, more);
    function addLanes() {
        more.before(...waiting.splice(0, LANES_AT_ONCE).map(at => laneOf(recording, timeline, at)));
        more.textContent = `${counted(waiting.length, "more thread")}…`;
        more.hidden = waiting.length === 0;
        markSelected();
    }
    function markSelected() {
        const chosen = new Set(state.get("threads") ? selectedThreads(recording.threads) : []);
        for (const button of lanes.querySelectorAll(".thread")) {
            const index = Number(button.getAttribute("data-thread"));
            button.setAttribute("aria-pressed", String(chosen.has(index)));
        }
    }
    addLanes();
    state.watch(["threads"], markSelected);
    timeline.add(lanes);
}
