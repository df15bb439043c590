// The timeline's lanes of threads, which show when each ran and when it waited. A few are a tree.
// Many are merged by pool and by program, and those that ran longest in the slice come first.
import { refill, switcher } from "pavcore/controls.js";
import { hideTip, html, showTip, svg } from "pavcore/dom.js";
import { counted, duration, number } from "pavcore/format.js";
import { groupsOf, isCrowd, selectedThreads, treeOrder } from "pavcore/groups.js";
import { GRID, drawing } from "pavcore/plot.js";
import { OFF_CPU, ON_CPU } from "pavcore/recording.js";
import * as state from "pavcore/state.js";
import { summaryOf } from "pavcore/threads.js";
import { SHOWN, SLICE } from "pavcore/timeline.js";

/**
 * @typedef {import("pavcore/recording.js").Recording} Recording
 * @typedef {import("pavcore/recording.js").Thread} Thread
 * @typedef {import("pavcore/timeline.js").Timeline} Timeline
 * @typedef {Pick<import("pavcore/groups.js").Group, "key" | "name" | "members">} Group
 * @typedef {{group?: Group, index: number, depth: number}} Row a group, or else a thread
 */

const COLUMNS = 500;
const GROUP_COLUMNS = 200;
const FEW_THREADS = 12; // As many as fit without scrolling.
const LANES_AT_ONCE = 50;
const LAYOUTS = [{ value: "busiest", label: "Busiest first" }, { value: "tree", label: "Tree" }];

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
 * How many CPUs some threads used together. The lane's height is their most, or one CPU.
 * @param {Recording} recording
 * @param {Timeline} timeline
 * @param {number[]} threads
 */
function loadOf(recording, timeline, threads) {
    const range = timeline.shown();
    const width = (range[1] - range[0]) / GROUP_COLUMNS;
    const columns = recording.columns({ range, threads, measures: [ON_CPU] }, GROUP_COLUMNS);
    const most = Math.max(width, ...columns);
    const outline = [...columns].map((seconds, column) =>
        `V${Math.round(GRID * (1 - seconds / most))}H${((column + 1) * GRID) / GROUP_COLUMNS}`);
    const picture = drawing([
        svg("path", { class: "alive", d: `M0 0H${GRID}V${GRID}H0Z` }),
        svg("path", { class: "on", d: `M0 ${GRID}${outline.join("")}V${GRID}Z` }),
    ]);
    return { picture, cpus: most / width };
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

class Lanes {
    /**
     * @param {Recording} recording
     * @param {Timeline} timeline
     */
    constructor(recording, timeline) {
        const { threads } = recording;
        this.recording = recording;
        this.timeline = timeline;
        this.tree = treeOrder(threads);
        this.limit = LANES_AT_ONCE;
        /** @type {Set<string>} the keys of the groups that show their threads */
        this.opened = new Set();
        /** @type {Map<string, HTMLElement>} for the part of the axis that is shown */
        this.tracks = new Map();
        /** @type {(Group | undefined)[]} for each thread, that into which it is merged */
        this.crowds = [];
        const crowds = groupsOf(threads).filter(isCrowd);
        for (const kind of ["pool", "program"])
            for (const group of crowds.filter(one => one.kind === kind))
                for (const index of group.members) this.crowds[index] = group;

        this.overall = html("div", { class: "overall" });
        this.list = html("div", { class: "threads" });
        this.element = html("div", {}, threads.length > 1 && this.overall, this.list,
            threads.length > FEW_THREADS && switcher("rows", LAYOUTS));
        state.watch(SHOWN, () => this.tracks.clear());
        state.watch([...SHOWN, ...SLICE, "rows", "threads"], () => this.#draw());
    }

    /** The rows of what ran in the slice, and then, once those are all shown, of what did not. */
    #busiestRows() {
        const seconds = this.recording.byThread(this.timeline.slice());
        /** @type {Map<Group | number, {group?: Group, members: number[], sum: number}>} */
        const units = new Map();
        for (const index of [...seconds.keys()].sort((a, b) => seconds[b] - seconds[a])) {
            const group = this.crowds[index];
            const unit = units.get(group ?? index) ?? { group, members: [], sum: 0 };
            units.set(group ?? index, unit);
            unit.members.push(index);
            unit.sum += seconds[index];
        }
        /** @type {Row[][]} */
        const [ran, idle] = [[], []];
        for (const { group, members, sum } of [...units.values()].sort((a, b) => b.sum - a.sum)) {
            const rows = sum > 0 ? ran : idle;
            rows.push({ group, index: members[0], depth: 0 });
            if (group && this.opened.has(group.key))
                for (const index of members)
                    if (sum === 0 || seconds[index] > 0) rows.push({ index, depth: 1 });
        }
        return { ran, idle, seconds };
    }

    #draw() {
        const { threads } = this.recording;
        const isTree = threads.length <= FEW_THREADS || state.get("rows") === "tree";
        /** @type {{ran: Row[], idle: Row[], seconds?: number[]}} */
        const { ran, idle, seconds } = isTree ? { ran: this.tree, idle: [] } : this.#busiestRows();
        const rows = (this.limit > LANES_AT_ONCE ? ran.concat(idle) : ran).slice(0, this.limit);
        const left = ran.length + idle.length - rows.length;
        const chosen = new Set(state.get("threads") ? selectedThreads(threads) : []);
        const more = html("button", {
            class: "link more",
            "data-key": "more",
            onclick: () => {
                this.limit += LANES_AT_ONCE;
                this.#draw();
            },
        }, `${counted(left, "more row")}${rows.length < ran.length ? "" : " that did not run"}…`);

        const all = { key: "", name: "All threads", members: [...threads.keys()] };
        if (threads.length > 1) refill(this.overall, this.#groupLane(all, seconds));
        const { scrollTop } = this.list;
        refill(this.list, ...rows.map(row => (row.group ? this.#groupLane(row.group, seconds) :
            this.#threadLane(row, chosen.has(row.index), seconds))), left > 0 && more);
        this.list.scrollTop = scrollTop;
    }

    /**
     * @param {HTMLElement[]} label
     * @param {string} key
     * @param {() => {picture: Element, describe: () => string[]}} paint
     */
    #lane(label, key, paint) {
        let track = this.tracks.get(key);
        if (!track) {
            const { picture, describe } = paint();
            /** @type {string[] | undefined} */
            let summary;
            track = this.timeline.track(html("div", {
                class: "activity",
                onpointermove: event => showTip(event, (summary ??= describe())),
                onpointerleave: hideTip,
            }, picture));
            this.tracks.set(key, track);
        }
        return html("div", { class: "lane" }, html("div", { class: "label" }, label), track);
    }

    /**
     * @param {Group} group
     * @param {number[]} [seconds] on a CPU in the slice, for each thread
     */
    #groupLane({ key, name, members }, seconds) {
        const isSelected = state.get("threads") === key;
        const sum = seconds && members.reduce((total, i) => total + seconds[i], 0);
        const button = html("button", {
            class: "thread group",
            style: "--depth:0",
            "data-key": key,
            "aria-pressed": isSelected && key !== "",
            onclick: () => state.set({ threads: isSelected ? "" : key }),
        }, html("span", { class: "name" }, name),
        html("span", { class: "muted" }, `×${number(members.length)}`),
        sum !== undefined && html("span", { class: "muted time" }, duration(sum)));
        const opener = html("button", {
            class: "opener",
            "data-key": `open ${key}`,
            "aria-label": `The threads of ${name}`,
            "aria-expanded": this.opened.has(key),
            onclick: () => {
                if (!this.opened.delete(key)) this.opened.add(key);
                this.#draw();
            },
        });
        return this.#lane(key ? [opener, button] : [button], key, () => {
            const { picture, cpus } = loadOf(this.recording, this.timeline, members);
            const facts = `${counted(members.length, "thread")}; the top is ${number(cpus, 2)} CPU`;
            return { picture, describe: () => [name, facts] };
        });
    }

    /**
     * @param {Row} row
     * @param {boolean} isSelected
     * @param {number[]} [seconds]
     */
    #threadLane({ index, depth }, isSelected, seconds) {
        const { recording, timeline } = this;
        const { name, pid, tid, command } = recording.threads[index];
        const button = html("button", {
            class: `thread ${pid === tid ? "process" : ""}`,
            style: `--depth:${Math.min(depth, 8)}`,
            title: command,
            "data-key": index,
            "aria-pressed": isSelected,
            onclick: event => choose(event, recording.threads, index),
        }, html("span", { class: "name" }, name),
        html("span", { class: "muted" }, pid === tid ? `pid ${pid}` : String(tid)),
        command && html("span", { class: "muted arguments" }, command.replace(/^\S+ ?/, "")),
        seconds && html("span", { class: "muted time" }, duration(seconds[index])));
        return this.#lane([button], String(index), () => ({
            picture: activityOf(recording, timeline, index),
            describe: () => summaryOf(recording, index),
        }));
    }
}

/**
 * @param {Recording} recording
 * @param {Timeline} timeline
 */
export function addLanes(recording, timeline) {
    timeline.add(new Lanes(recording, timeline).element);
}
