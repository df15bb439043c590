// The flame graph of the selected slice and threads, with its controls and its hottest functions.
import {
    SliceComparer, changeLegend, comparedBoxes, describeChange, widthsOf,
} from "pavcore/comparison.js";
import { legend, refill, switcher } from "pavcore/controls.js";
import { card, html } from "pavcore/dom.js";
import { Flame, mergedBoxes, orderedBoxes } from "pavcore/flame.js";
import { duration, number, share } from "pavcore/format.js";
import { functionDetails } from "pavcore/function.js";
import { selectedThreads } from "pavcore/groups.js";
import { changesOf, hottestOf } from "pavcore/hottest.js";
import { addLanes } from "pavcore/lanes.js";
import { describeCode } from "pavcore/names.js";
import { OFF_CPU, ON_CPU, Recording } from "pavcore/recording.js";
import * as state from "pavcore/state.js";
import { threadDetails, threadMenu } from "pavcore/threads.js";
import { SLICE } from "pavcore/timeline.js";

/**
 * @typedef {import("pavcore/flame.js").Box} Box
 * @typedef {import("pavcore/call-tree.js").View} View
 * @typedef {import("pavcore/comparison.js").Sides} Sides
 * @typedef {Omit<import("pavcore/hottest.js").Listing, "zoom">} Listing
 */

const ORDERS = [
    { value: "merged", label: "Merged" },
    { value: "time", label: "Time order" },
    { value: "compare", label: "Slice against the rest" },
];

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

/** The changes of state that leave no function selected. */
function deselection() {
    return { function: "", merge: "", zoom: state.get("merge") ? "" : state.get("zoom") };
}

/** @param {() => void} next called for Enter */
function searchBox(next) {
    const box = html("input", {
        id: "search",
        type: "search",
        placeholder: "Search functions  ( / )",
        "aria-label": "Search functions, by text or by regular expression",
        oninput: () => state.set({ search: box.value, ...deselection() }, false),
        onkeydown: event => event.key === "Enter" && next(),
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
        this.comparer = new SliceComparer(recording, timeline.whole);
        /** @type {Flame} */
        this.flame = new Flame(recording.tree, box => this.#describe(box), box => this.#zoom(box));
        this.flame.element.id = "flame";
        this.total = 0;
        /** @type {(weight: number) => string} */
        this.format = duration;
        /** @type {Sides | null} while a comparison is drawn */
        this.sides = null;
        /** @type {{code: number, view: View} | undefined} the last function that was merged */
        this.merged = undefined;
        /** @type {number[]} the functions in the tables */
        this.listed = [];
        this.status = html("span", { id: "status", class: "muted", "aria-live": "polite" });
        this.hottest = html("div", { id: "hottest" });
        this.details = html("div", { id: "function" });
        this.legends = [changeLegend(),
            legend([["on", "running"], ["kernel", "in the kernel"], ["off", "waiting"]])];
        this.unzoom = html("button",
            { id: "unzoom", class: "link", onclick: () => this.#leave({ zoom: "" }) },
            "Reset zoom");

        this.element = card("Flame graph",
            [threadMenu(recording.threads), switcher("weight", this.weights),
                switcher("order", ORDERS), searchBox(() => this.#selectNext())],
            threadDetails(recording),
            html("div", { class: "profile" },
                html("div", {},
                    html("div", { class: "caption" }, this.status, this.unzoom, this.legends),
                    this.flame.element),
                this.hottest),
            this.details);
        this.flame.element.addEventListener("keydown", event => {
            if (event.key === "Escape") state.set({ zoom: "" });
        });
        state.watch([...SLICE, "threads", "weight", "order", "search", "zoom", "function", "merge"],
            () => this.#draw());
        // Below a tall graph, nothing would show that a click had opened it.
        this.hottest.addEventListener("click", () => this.#revealDetails());
    }

    /**
     * For a control that its own changes hide.
     * @param {Record<string, string>} changes
     */
    #leave(changes) {
        state.set(changes);
        this.flame.focus();
    }

    #revealDetails() {
        this.details.firstElementChild?.scrollIntoView({ block: "nearest" });
    }

    /** Selects the hottest function that the search found, or the one after the selected one. */
    #selectNext() {
        const { listed } = this;
        if (listed.length === 0) return;
        const next = listed[(listed.indexOf(this.#selected()) + 1) % listed.length];
        state.set({ ...deselection(), function: String(next) });
        this.#revealDetails();
    }

    /** The selected function, or 0. */
    #selected() {
        const code = Number(state.get("function"));
        return this.recording.tree.functions[code] ? code : 0;
    }

    /**
     * The tree to draw.
     * @param {number} code the function whose calls to merge, or 0
     * @returns {View}
     */
    #view(code) {
        const { tree } = this.recording;
        if (code === 0) return { tree, carry: own => own };
        if (this.merged?.code !== code) this.merged = { code, view: tree.mergedAt(code) };
        return this.merged.view;
    }

    #draw() {
        const { recording } = this;
        const { functions } = recording.tree;
        const weight = this.weights.find(({ value }) => value === state.get("weight"));
        const { measures, value } = weight ?? this.weights[0];
        const threads = selectedThreads(recording.threads);
        const query = { range: this.timeline.slice(), threads, measures };
        const own = recording.byNode(query);
        const sums = recording.tree.sums(own.running, own.waits);
        const timed = measures[0] <= OFF_CPU;
        const format = timed ? duration : (/** @type {number} */ n) => number(Math.round(n));
        [this.total, this.format] = [sums.total[0], format];

        const [order, text, code] = [state.get("order"), state.get("search"), this.#selected()];
        const matches = text ? search(functions, text) : null;
        const marked = code > 0 ? functions.map((_, i) => i === code) : matches;
        const view = this.#view(state.get("merge") && order !== "time" ? code : 0);
        const { tree, carry } = view;
        const listing = { tree, matches, format };
        const compared = order === "compare" ? this.comparer.compare(query, own) : null;
        const isMerged = tree !== recording.tree;
        this.flame.tree = tree;
        this.sides = null;
        if (compared) this.#drawComparison(listing, view, compared, isMerged ? null : marked);
        else if (isMerged)
            this.#drawSums(listing, tree.sums(carry(own.running), carry(own.waits)), null, null);
        else this.#drawSums(listing, sums, marked, order === "time" ? query : null);
        this.legends.forEach((one, i) => (one.hidden = Boolean(compared) === (i > 0)));

        const times = [this.total - sums.waiting[0], sums.waiting[0]];
        const facts = measures.map(measure => (timed ?
            `${duration(Math.max(times[measure], 0))} ${measure === ON_CPU ? "on" : "off"} CPU` :
            `${format(this.total)} ${value}`));
        const matched = marked && recording.tree.weightsThrough(marked, sums.total)[0];
        if (matched !== null) facts.push(`${share(matched, this.total)} matches`);
        if (order === "compare")
            facts.push(compared ? "the rest is scaled to the slice's length" :
                "select a slice of time to compare it");
        this.status.textContent = facts.join(" · ");

        const subject = { recording, query, sums, code, format };
        const close = () => this.#leave(deselection());
        refill(this.details, ...(code > 0 ? functionDetails(subject, close) : []));
        this.details.hidden = code === 0;
    }

    /**
     * The node to zoom into.
     * @param {Float64Array | null} widths null if there is no zooming
     */
    #settleZoom(widths) {
        const wanted = Number(state.get("zoom"));
        const zoom = widths && widths[wanted] > 0 ? wanted : 0;
        this.unzoom.hidden = zoom === 0;
        return zoom;
    }

    /**
     * @param {Listing} listing
     * @param {import("pavcore/call-tree.js").Sums} sums
     * @param {boolean[] | null} marked
     * @param {import("pavcore/recording.js").Query | null} inOrder what to draw in time order
     */
    #drawSums(listing, sums, marked, inOrder) {
        const { tree } = listing;
        const zoom = this.#settleZoom(inOrder ? null : sums.total);
        const matched = marked && tree.weightsThrough(marked, sums.total);
        if (sums.total[0] === 0) this.flame.draw([], null);
        else if (inOrder)
            this.flame.draw(orderedBoxes(this.recording, inOrder, sums.total[0]), marked);
        else this.flame.draw(mergedBoxes(tree, sums, zoom, matched), marked);
        this.#list([sums.running, sums.waits]
            .map((own, i) => hottestOf({ ...listing, zoom }, own, i > 0)), "");
    }

    /**
     * @param {Listing} listing
     * @param {View} view
     * @param {{running: Sides, waits: Sides}} compared
     * @param {boolean[] | null} marked
     */
    #drawComparison(listing, { tree, carry }, compared, marked) {
        const [running, waits] = [compared.running, compared.waits].map(sides => ({
            before: carry(sides.before), after: carry(sides.after), variance: carry(sides.variance),
        }));
        /** @param {keyof Sides} side */
        const total = side => tree.accumulate(running[side].map((own, i) => own + waits[side][i]));
        const variance = total("variance");
        this.sides = { before: total("before"), after: total("after"), variance };
        const zoom = this.#settleZoom(widthsOf(this.sides));
        this.flame.draw(comparedBoxes(tree, this.sides, zoom), marked);
        this.#list([running, waits].map((own, i) => changesOf({ ...listing, zoom }, own, i > 0)),
            "No function differs beyond noise.");
    }

    /**
     * @param {ReturnType<typeof hottestOf>[]} tables
     * @param {string} emptiness what to say if they are all empty
     */
    #list(tables, emptiness) {
        this.listed = [...new Set(tables.flatMap(({ listed }) => listed))];
        refill(this.hottest, ...tables.map(({ element }) => element),
            this.listed.length === 0 && html("p", { class: "muted" }, emptiness));
    }

    /** @param {Box} box */
    #describe({ node, weight, waiting, thin }) {
        const { sides, format } = this;
        const amount = `${format(weight)} (${share(weight, this.total)})`;
        if (thin) return ["Matches in frames that are too thin to draw", amount];
        const waited = waiting > 0 ? `, ${share(waiting, weight)} of it off CPU` : "";
        return [...describeCode(this.flame.tree.code(node)), sides ?
            `${format(sides.after[node])} in the slice, ${format(sides.before[node])} in as ` +
                `much of the rest: ${describeChange(sides, node)}` :
            amount + waited];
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
export function showProfile({ timeline, finding }, data) {
    const recording = new Recording(data);
    addLanes(recording, timeline);
    finding.after(new ProfileView(recording, timeline).element);
}
