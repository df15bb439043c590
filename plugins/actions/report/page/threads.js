// The menu of threads, and what there is to say about one.
import { html } from "pavcore/dom.js";
import { counted, duration, moment, share } from "pavcore/format.js";
import { groupsOf, isCrowd, selectedGroups, selectedThreads } from "pavcore/groups.js";
import { OFF_CPU, ON_CPU } from "pavcore/recording.js";
import * as state from "pavcore/state.js";

/**
 * @typedef {import("pavcore/recording.js").Recording} Recording
 * @typedef {import("pavcore/recording.js").Thread} Thread
 */

const KINDS = { pool: "Pool", pid: "Process", program: "Every" };

/**
 * A menu of all threads, and of each group of them.
 * @param {Thread[]} threads
 */
export function threadMenu(threads) {
    const options = groupsOf(threads)
        .filter(group => (group.kind === "pid" ? group.members.length > 1 : isCrowd(group)))
        .filter(({ members }) => members.length < threads.length)
        .map(({ kind, key, name, members }) =>
            html("option", { value: key }, `${KINDS[kind]} ${name} (${members.length})`));
    const other = html("option", { hidden: true });
    const menu = html("select", {
        id: "threads",
        "aria-label": "Threads",
        onchange: () => state.set({ threads: menu.value }),
    }, html("option", { value: "" }, "All threads"), options, other);

    state.watch(["threads"], () => {
        const chosen = selectedThreads(threads).map(i => threads[i]);
        const groups = selectedGroups(threads);
        other.value = groups.length === 1 ? groups[0].key : state.get("threads");
        other.textContent = chosen.length === 1 ? chosen[0].name : counted(chosen.length, "thread");
        menu.value = other.value;
    });
    return menu;
}

/**
 * @param {Recording} recording
 * @param {number} index
 */
export function summaryOf(recording, index) {
    const { name, pid, tid, start, end, command } = recording.threads[index];
    const times = [0, 0];
    recording.each({ range: [0, Infinity], threads: [index], measures: [ON_CPU, OFF_CPU] },
        (i, weight) => (times[recording.kinds[i]] += weight));
    const [on, off] = times.map(time => `${duration(time)} (${share(time, end - start)})`);
    return [`${name}, thread ${tid} of process ${pid}`, ...(command ? [command] : []),
        `Lived ${duration(end - start)}, from ${moment(start)}`,
        `On CPU ${on}${recording.measures[OFF_CPU].used ? `, off CPU ${off}` : ""}`];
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
