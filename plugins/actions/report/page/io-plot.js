// One access: its offset over time, what other accesses did meanwhile, and its pairs.
import { brush } from "pavcore/brush.js";
import { disable, html, percent, refill, table } from "pavcore/dom.js";
import { counted, number, quantity } from "pavcore/format.js";
import { GRID, Plot } from "pavcore/plot.js";
import { extent } from "pavcore/scale.js";

/** @typedef {import("pavcore/io.js").Access} Access */
/** @typedef {import("pavcore/plot.js").Series} Series */
/** @typedef {{call: import("pavcore/io.js").Call, access: Access, y: number | null}} Step */

export const CATEGORIES =
    ["cannot merge", "can merge", "can merge despite other access", "cannot tell"];
const GREY = 7; // The last colour of the palette is kept for other accesses.
const MOST_ROWS = 300;
const DOT = 1 / 250; // Of the plot's width: closer calls cover each other.

/**
 * The steps of an access. If no transfer has an offset, y counts the bytes so far.
 * @param {Access} access
 */
function stepsOf(access) {
    const transfers = access.calls.filter(([, , , bytes]) => bytes > 0);
    const relative = transfers.length > 0 && transfers.every(([, , offset]) => offset < 0);
    let sofar = 0;
    const steps = access.calls.map(call => {
        const [, , offset, bytes] = call;
        const y = relative ? sofar : offset;
        sofar += Math.max(bytes, 0);
        return { call, access, y: y < 0 ? null : y };
    });
    return { steps, relative };
}

/**
 * How many of the ascending times are no later than `time`.
 * @param {number[]} times
 * @param {number} time
 */
function countUpTo(times, time) {
    let [low, high] = [0, times.length];
    while (low < high) {
        const middle = (low + high) >> 1;
        if (times[middle] <= time) low = middle + 1;
        else high = middle;
    }
    return low;
}

/** @param {number} nanoseconds */
function exactly(nanoseconds) {
    return `${(nanoseconds / 1e9).toFixed(9)} s`;
}

/** @type {(amount: number, unit?: string) => string} */
const known = (amount, unit) => (amount < 0 ? "" : quantity(amount, unit));

export class AccessPlot {
    /**
     * @param {Access} access
     * @param {Access[]} others to the same file
     * @param {string[]} words
     */
    constructor(access, others, words) {
        const { steps, relative } = stepsOf(access);
        const [from, to] = [steps[0].call[0], steps[steps.length - 1].call[0]];
        const meanwhile = others.flatMap(other => other.calls
            .filter(([time]) => time >= from && time <= to)
            .map(call => ({ call, access: other, y: null })));
        this.access = access;
        this.words = words;
        this.relative = relative;
        this.functions = [...new Set(access.calls.map(([, name]) => name))];
        /** @type {Step[]} */
        this.all = [...steps, ...meanwhile].sort((a, b) => a.call[0] - b.call[0]);
        this.shown = this.all;
        /** @type {boolean | undefined} the reader's choice */
        this.even = undefined;
        this.element = html("div");
        this.#draw();
    }

    /** Whether real time would hide calls that even spacing can show. */
    #crowded() {
        const times = this.shown.map(({ call }) => call[0]);
        const least = DOT * (times[times.length - 1] - times[0]);
        return times.length * DOT <= 1 && times.some((time, i) => time - times[i - 1] <= least);
    }

    #draw() {
        const even = this.even ?? this.#crowded();
        const times = this.shown.map(({ call }) => call[0]);
        const xs = times.map((time, i) => (even ? i : time - times[0]));
        const [low, high] = extent([this.shown.map(({ y }) => y)]);
        const height = Math.max(high - low, 8);
        const start = exactly(times[0]);
        const plot = new Plot({
            x: even
                ? { label: `time since ${start}, with the calls evenly spaced`,
                    categories: times.map(time => quantity(time - times[0], "ns")) }
                : { label: `time since ${start}`, unit: "ns" },
            y: { label: this.relative ? "bytes so far (offset unknown)" : "offset", unit: "B",
                range: [low - height / 20, low + height * 1.2] },
            series: this.#series(xs),
            marks: this.#marks(times, even, low + height * 1.13),
        });
        this.#zoomOnDrag(plot, xs);
        refill(this.element, this.#toolbar(even), this.#legend(), plot.figure(), this.#table());
    }

    /** @param {number[]} xs */
    #series(xs) {
        /** @type {(name: string, keep: (step: Step) => boolean) => Series} */
        const series = (name, keep) => ({
            name,
            x: xs.filter((_, i) => keep(this.shown[i])),
            y: this.shown.filter(keep).map(({ y }) => y),
        });
        /** @type {Series[]} */
        const all = [
            { ...series("calls of other accesses", ({ access }) => access !== this.access),
                style: "rules", colour: GREY },
            ...this.functions.map((name, i) => ({
                ...series(this.words[name],
                    ({ access, call }) => access === this.access && call[1] === name),
                style: /** @type {const} */ ("dots"), colour: i % GREY })),
        ];
        return all.filter(({ x }) => x.length > 0);
    }

    /**
     * A lane of pairs along the top. Where they crowd, one of each category stands for the rest.
     * @param {number[]} times
     * @param {boolean} even
     * @param {number} y
     */
    #marks(times, even, y) {
        const [first, last] = [times[0], times[times.length - 1]];
        const width = even ? times.length : last - first;
        /** @type {Map<string, import("pavcore/plot.js").Mark>} */
        const marks = new Map();
        for (const [time, category, reason] of this.access.pairs) {
            if (time < first || time > last) continue;
            const x = even ? countUpTo(times, time) - 0.5 : time - first;
            marks.set(`${category} ${Math.round((x / width) * (GRID / 4))}`, {
                x, y, kind: `pair category-${category}`,
                label: `Category ${category}, ${CATEGORIES[category]}: ${this.words[reason]}`,
            });
        }
        return [...marks.values()];
    }

    /**
     * @param {Plot} plot
     * @param {number[]} xs
     */
    #zoomOnDrag(plot, xs) {
        const band = html("div", { class: "band", hidden: true });
        plot.area.append(band);
        brush(plot.area, {
            drag: (from, to) => {
                band.hidden = false;
                Object.assign(band.style, { left: percent(from), width: percent(to - from) });
            },
            drop: (from, to) => {
                const inside = this.shown.filter((_, i) =>
                    xs[i] >= plot.x.value(from) && xs[i] <= plot.x.value(to));
                if (inside.length > 0) this.shown = inside;
                this.#draw();
            },
        });
    }

    /** @param {boolean} even */
    #toolbar(even) {
        /** @type {(change: () => unknown) => () => void} */
        const redrawing = change => () => {
            change();
            this.#draw();
        };
        /** @type {(text: string, value: boolean) => HTMLElement} */
        const spacing = (text, value) => html("button", {
            id: value ? "io-even" : "io-time",
            value: value ? "even" : "time",
            "aria-pressed": even === value,
            onclick: redrawing(() => (this.even = value)),
        }, text);
        const { file, id, calls, shares } = this.access;
        const total = shares.reduce((sum, share) => sum + share.calls, 0);
        const count = calls.length < total
            ? `the first ${number(calls.length)} of ${counted(total, "call")}`
            : counted(total, "call");
        return html("div", { class: "toolbar" },
            html("h2", {}, `${file}, access #${id}: ${count}`),
            html("span", { class: "muted" }, "Drag to zoom"),
            disable(html("button", {
                id: "io-all",
                onclick: redrawing(() => (this.shown = this.all)),
            }, "All calls"), this.shown.length === this.all.length),
            html("div", { id: "io-spacing", class: "switcher" },
                spacing("Real time", false), spacing("Evenly spaced", true)));
    }

    #legend() {
        /** @type {(category: number) => number} */
        const pairs = category =>
            this.access.shares.reduce((sum, { categories }) => sum + categories[category][0], 0);
        return html("div", { id: "io-categories", class: "legend" }, CATEGORIES.map((text, i) =>
            html("span", { class: `category-${i}` },
                `${i} ${text}: ${counted(pairs(i), "pair")}`)));
    }

    #table() {
        const figures = ["Offset", "Size", "Duration", "Process", "Access"];
        const rows = this.shown.slice(0, MOST_ROWS).map(({ call, access }) => {
            const [time, name, offset, bytes, duration, pid] = call;
            const own = access === this.access;
            return [exactly(time),
                html("span", { class: own ? undefined : "muted" }, this.words[name],
                    !own && " (another access)"),
                known(offset), known(bytes, "B"), known(duration, "ns"), String(pid),
                `#${access.id}`];
        });
        const omitted = this.shown.length - rows.length;
        return html("div", { id: "io-calls" },
            table([{ name: "Time", numeric: true }, { name: "Function" },
                ...figures.map(name => ({ name, numeric: true }))], rows),
            omitted > 0 && html("p", { class: "muted" },
                `And ${counted(omitted, "more call")}; zoom in to see them.`));
    }
}
