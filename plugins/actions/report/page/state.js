// What the reader has selected. It lives in the URL fragment, so a link or a reload keeps it and
// the browser's Back button undoes it.

/** @typedef {import("pavcore/scale.js").Range} Range */

/** @type {(() => void)[]} */
const watchers = [];
let values = new URLSearchParams(location.hash.slice(1));

addEventListener("hashchange", () => {
    values = new URLSearchParams(location.hash.slice(1));
    for (const watcher of watchers) watcher();
});

/**
 * Empty if it is not set.
 * @param {string} key
 */
export function get(key) {
    return values.get(key) ?? "";
}

/**
 * An empty value unsets its key.
 * @param {Record<string, string>} changes
 * @param {boolean} undoable whether it is a step for the Back button
 */
export function set(changes, undoable = true) {
    for (const [key, value] of Object.entries(changes)) {
        if (value === "") values.delete(key);
        else values.set(key, value);
    }
    const fragment = `#${values}`;
    if (fragment !== (location.hash || "#"))
        history[undoable ? "pushState" : "replaceState"](null, "", fragment);
    for (const watcher of watchers) watcher();
}

/**
 * Calls the listener now, and again whenever one of the keys changes.
 * @param {string[]} keys
 * @param {() => void} listener
 */
export function watch(keys, listener) {
    let seen = "";
    const watcher = () => {
        const now = JSON.stringify(keys.map(get));
        if (now === seen) return;
        seen = now;
        listener();
    };
    watchers.push(watcher);
    watcher();
}

/**
 * The range of seconds that two keys hold; an end that is missing is that of `whole`.
 * @param {string[]} keys
 * @param {Range} whole
 * @returns {Range}
 */
export function getRange(keys, whole) {
    const [from, to] = keys.map((key, i) => {
        const value = parseFloat(get(key));
        return Number.isFinite(value) ? value : whole[i];
    });
    return from < to ? [from, to] : whole;
}

/**
 * The changes that put a range into two keys.
 * @param {string[]} keys
 * @param {Range | null} range
 */
export function rangeAs(keys, range) {
    const seconds = range?.map(value => String(Number(value.toFixed(9)))) ?? ["", ""];
    return { [keys[0]]: seconds[0], [keys[1]]: seconds[1] };
}

/**
 * @param {string[]} keys
 * @param {Range | null} range
 */
export function setRange(keys, range) {
    set(rangeAs(keys, range));
}
