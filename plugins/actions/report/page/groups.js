// The ways in which threads belong together, and which of them are selected.
import * as state from "pavcore/state.js";

/**
 * @typedef {import("pavcore/recording.js").Thread} Thread
 * @typedef {object} Group
 * @property {"pool" | "pid" | "program"} kind
 * @property {string} key as in the state
 * @property {string} name
 * @property {number[]} members the numbers of its threads
 * @property {number} processes
 */

/** @type {WeakMap<Thread[], Map<string, Group>>} */
const found = new WeakMap();

/**
 * A pool is the threads of one process, but for its main one, whose names differ only in their
 * digits. A program is the processes of one name.
 * @param {Thread[]} threads
 */
function findGroups(threads) {
    /** @type {Map<string, Group>} */
    const groups = new Map();
    /** @type {(kind: Group["kind"], id: string, name: string, index: number) => void} */
    const join = (kind, id, name, index) => {
        const key = `${kind}:${id}`;
        const group = groups.get(key) ?? { kind, key, name, members: [], processes: 0 };
        groups.set(key, group);
        group.members.push(index);
    };
    const programs = new Map(threads.filter(({ pid, tid }) => pid === tid)
        .map(({ pid, name }) => [pid, name]));
    for (const [index, { pid, tid, name }] of threads.entries()) {
        const [program, pool] = [programs.get(pid) ?? name, name.replace(/\d+/g, "*")];
        join("program", program, program, index);
        join("pid", String(pid), `${program} ${pid}`, index);
        if (pid !== tid) join("pool", `${pool}@${pid}`, pool, index);
    }
    for (const group of groups.values())
        group.processes = new Set(group.members.map(i => threads[i].pid)).size;
    return groups;
}

/** @param {Thread[]} threads */
export function groupsOf(threads) {
    const groups = found.get(threads) ?? findGroups(threads);
    found.set(threads, groups);
    return [...groups.values()];
}

/**
 * The groups that the state selects. "pool:NAME", with no "@PID", is that of every process.
 * @param {Thread[]} threads
 */
export function selectedGroups(threads) {
    const choice = state.get("threads");
    return groupsOf(threads).filter(({ kind, key, name }) =>
        choice === key || (kind === "pool" && choice === `pool:${name}`));
}

/**
 * The numbers of the threads that the state selects: all, a group, or a list of tids.
 * @param {Thread[]} threads
 */
export function selectedThreads(threads) {
    const choice = state.get("threads");
    if (choice.includes(":")) return selectedGroups(threads).flatMap(({ members }) => members);
    const tids = new Set(choice.split(","));
    return [...threads.keys()].filter(i => choice === "" || tids.has(String(threads[i].tid)));
}

/**
 * Whether a group is a pool of several threads, or a program with several processes.
 * @param {Group} group
 */
export function isCrowd({ kind, members, processes }) {
    return kind === "program" ? processes > 1 : kind === "pool" && members.length > 1;
}

/**
 * The threads in the order of the tree, each under the one that spawned it. If that is unknown, a
 * thread goes under the first of its process.
 * @param {Thread[]} threads
 */
export function treeOrder(threads) {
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
