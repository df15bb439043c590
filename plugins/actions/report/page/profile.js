// The flame graph of the selected slice and threads, with its controls and its hottest functions.
import { card, html, percent, table } from "pavcore/dom.js";
import { Flame, mergedBoxes, orderedBoxes } from "pavcore/flame.js";
import { duration, number, share } from "pavcore/format.js";
import { OFF_CPU, ON_CPU, Recording } from "pavcore/recording.js";
import * as state from "pavcore/state.js";
import { addThreads, selectedThreads, threadDetails, threadMenu } from "pavcore/threads.js";
import { SLICE } from "pavcore/timeline.js";

/**
 * @typedef {import("pavcore/flame.js").Box} Box
 * @typedef {{value: string, label: string}} Choice
 */

const HOTTEST = 50;
const ORDERS = [{ value: "merged", label: "Merged" }, { value: "time", label: "Time order" }];

/**
 * Buttons that set a key of the state. The first is the default.
 * @param {string} key
 * @param {Choice[]} choices
 */
function switcher(key, choices) {
    const buttons = choices.map(({ value, label }, i) =>
        html("button", { value, onclick: () => state.set({ [key]: i > 0 ? value : "" }) }, label));
    state.watch([key], () => {
        const chosen = Math.max(0, choices.findIndex(({ value }) => value === state.get(key)));
        buttons.forEach((button, i) => button.setAttribute("aria-pressed", String(i === chosen)));
    });
    return html("div", { id: key, class: "switcher", role: "group", "aria-label": key }, buttons);
}

/**
 * What the flame graph can add up.
 * @param {Recording} recording
 */
function weightsOf({ measures }) {
    const labels = ["On CPU", "Off CPU"];
    const each = measures.flatMap(({ name, used }, i) =>
        (used ? [{ value: name, label: labels[i] ?? name, measures: [i] }] : []));
    const wall = { value: "wall", label: "On and off CPU", measures: [ON_CPU, OFF_CPU] };
    return each.length === 0 || measures[OFF_CPU].used ? [wall, ...each] : each;
}

function searchBox() {
    const box = html("input", {
        id: "search",
        type: "search",
        placeholder: "Search functions  ( / )",
        "aria-label": "Search functions, by text or by regular expression",
        oninput: () => state.set({ search: box.value }, false),
    });
    state.watch(["search"], () => (box.value = state.get("search")));
    addEventListener("keydown", event => {
        if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
        event.preventDefault();
        box.focus();
    });
    return box;
}

/**
 * For each function, whether its name holds the text or matches it as a regular expression.
 * @param {import("pavcore/call-tree.js").Code[]} functions
 * @param {string} text
 */
function search(functions, text) {
    const holding = functions.map(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
    if (holding.includes(true)) return holding;
    try {
        const pattern = new RegExp(text, "i");
        return functions.map(({ name }) => pattern.test(name));
    } catch {
        return holding;
    }
}

class ProfileView {
    /**
     * @param {Recording} recording
     * @param {import("pavcore/timeline.js").Timeline} timeline
     */
    constructor(recording, timeline) {
        this.recording = recording;
        this.timeline = timeline;
        this.weights = weightsOf(recording);
        this.flame = new Flame(recording.tree, box => this.#describe(box), box => this.#zoom(box));
        this.total = 0;
        /** @type {(weight: number) => string} */
        this.format = duration;
        this.status = html("span", { id: "status", class: "muted", "aria-live": "polite" });
        this.hottest = html("div", { id: "hottest" });
        this.unzoom = html("button", { class: "link", onclick: () => state.set({ zoom: "" }) },
            "Reset zoom");

        this.element = card("Flame graph",
            [threadMenu(recording.threads), switcher("weight", this.weights),
                switcher("order", ORDERS), searchBox()],
            threadDetails(recording),
            html("div", { class: "profile" },
                html("div", {},
                    html("div", { class: "caption" }, this.status, this.unzoom, this.#legend()),
                    this.flame.element),
                this.hottest));
        this.flame.element.addEventListener("keydown", event => {
            if (event.key === "Escape") state.set({ zoom: "" });
        });
        state.watch([...SLICE, "threads", "weight", "order", "search", "zoom"], () => this.#draw());
    }

    #legend() {
        const entries = [["on", "running"], ["kernel", "in the kernel"], ["off", "waiting"]];
        return html("div", { class: "legend" }, entries.map(([name, label]) =>
            html("span", { style: `--colour:var(--${name})` }, label)));
    }

    #draw() {
        const { recording } = this;
        const { tree } = recording;
        const weight = this.weights.find(({ value }) => value === state.get("weight"));
        const { measures, value } = weight ?? this.weights[0];
        const threads = selectedThreads(recording.threads);
        const query = { range: this.timeline.slice(), threads, measures };
        const sums = recording.sum(query);
        const timed = measures[0] <= OFF_CPU;
        this.total = sums.total[0];
        this.format = timed ? duration : count => number(Math.round(count));

        const text = state.get("search");
        const matches = text ? search(tree.functions, text) : null;
        const ordered = state.get("order") === "time";
        const wanted = Number(state.get("zoom"));
        const zoom = !ordered && sums.total[wanted] > 0 ? wanted : 0;
        if (this.total === 0) this.flame.draw([], null);
        else if (ordered) this.flame.draw(orderedBoxes(recording, query, this.total), matches);
        else this.flame.draw(mergedBoxes(tree, sums, zoom), matches);
        this.unzoom.hidden = zoom === 0;

        const times = [this.total - sums.waiting[0], sums.waiting[0]];
        const facts = measures.map(measure => (timed ?
            `${duration(Math.max(times[measure], 0))} ${measure === ON_CPU ? "on" : "off"} CPU` :
            `${this.format(this.total)} ${value}`));
        if (matches)
            facts.push(`${share(tree.weightThrough(matches, sums.own), this.total)} matches`);
        this.status.textContent = facts.join(" · ");
        this.#listHottest(sums, matches);
    }

    /**
     * @param {import("pavcore/recording.js").Sums} sums
     * @param {boolean[] | null} matches
     */
    #listHottest(sums, matches) {
        const { tree } = this.recording;
        const { owns, totals } = tree.byFunction(sums);
        const listed = [...totals.keys()]
            .filter(i => totals[i] > 0 && (matches?.[i] ?? true))
            .sort((a, b) => owns[b] - owns[a] || totals[b] - totals[a]);
        const most = owns[listed[0]] || 1;
        const rows = listed.slice(0, HOTTEST).map(i => {
            const { name, module } = tree.functions[i];
            const onclick = () => state.set({ search: state.get("search") === name ? "" : name });
            return [
                html("button", { class: "link name", title: `${name}\n${module}`, onclick }, name),
                owns[i] > 0 && this.format(owns[i]),
                html("div", { class: "meter", style: `--share:${percent(owns[i] / most)}` },
                    owns[i] > 0 && share(owns[i], this.total)),
                share(totals[i], this.total),
            ];
        });
        const numbers = ["Self", "Share", "Total"].map(name => ({ name, numeric: true }));
        this.hottest.replaceChildren(table([{ name: "Hottest functions" }, ...numbers], rows));
    }

    /** @param {Box} box */
    #describe({ node, weight, waiting }) {
        const { name, module } = this.recording.tree.code(node);
        const waited = waiting > 0 ? `, ${share(waiting, weight)} of it off CPU` : "";
        return [name, module, `${this.format(weight)} (${share(weight, this.total)})${waited}`]
            .filter(Boolean);
    }

    /** @param {Box} box */
    #zoom({ node, range }) {
        if (!range) state.set({ zoom: node > 0 ? String(node) : "" });
        else if (node === 0) this.timeline.select(null);
        else if (range[0] < range[1]) this.timeline.select(range);
    }
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {import("pavcore/recording.js").ProfileData} data
 */
export function showProfile({ timeline }, data) {
    const recording = new Recording(data);
    addThreads(recording, timeline);
    timeline.element.after(new ProfileView(recording, timeline).element);
}
