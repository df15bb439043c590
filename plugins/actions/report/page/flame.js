// Lays out flame graphs, merged or in time order, and draws them with the root at the top.
import { hideTip, html, percent, showTip } from "pavcore/dom.js";
import { OFF_CPU } from "pavcore/recording.js";

/**
 * @typedef {import("pavcore/call-tree.js").CallTree} CallTree
 * @typedef {object} Box
 * @property {number} node
 * @property {number} depth
 * @property {number} left from 0 to 1
 * @property {number} width
 * @property {number} weight
 * @property {number} waiting the part of the weight that was off the CPU
 * @property {import("pavcore/scale.js").Range} [range] when it ran, in time order
 */

const COLUMNS = 800; // Nothing narrower than one of these is drawn.
const MOST_BOXES = 800;
const LEAST_LABELLED = 0.02;
const SHADES = 4;
const MOSTLY = 0.9;
const ROW_HEIGHT = 19;

/**
 * Equal stacks are added up, callees are sorted by name, and `zoom` fills the width.
 * @param {CallTree} tree
 * @param {import("pavcore/recording.js").Sums} sums
 * @param {number} zoom
 * @returns {Box[]}
 */
export function mergedBoxes(tree, { total, waiting }, zoom) {
    /** @type {(node: number, depth: number, left: number) => Box} */
    const boxOf = (node, depth, left) => ({
        node, depth, left,
        width: Math.min(1, total[node] / total[zoom]),
        weight: total[node],
        waiting: waiting[node],
    });
    const boxes = tree.path(zoom).map((node, depth) => boxOf(node, depth, 0));
    for (let i = boxes.length - 1; i < boxes.length; i++) {
        let { left } = boxes[i];
        const children = tree.children(boxes[i].node)
            .filter(child => total[child] * COLUMNS >= total[zoom])
            .sort((a, b) => (tree.code(a).name < tree.code(b).name ? -1 : 1));
        for (const child of children) {
            boxes.push(boxOf(child, boxes[i].depth + 1, left));
            left += total[child] / total[zoom];
        }
    }
    return boxes;
}

/**
 * Thread after thread, each in time order, with only neighbours merged. Samples that are narrower
 * than a column are represented by the one that crosses into the next.
 * @param {import("pavcore/recording.js").Recording} recording
 * @param {import("pavcore/recording.js").Selection} selection
 * @param {number} total
 */
export function orderedBoxes(recording, { samples, weights }, total) {
    const { tree, nodes, kinds, starts, ends } = recording;
    /** @type {Box[]} */
    const boxes = [];
    /** @type {Box[]} */
    let open = [];
    let [done, drawn, latest] = [0, 0, 0];
    samples.forEach((i, n) => {
        done += weights[n];
        const weight = done - drawn;
        if (weight * COLUMNS < total) return;
        if (starts[i] < latest) open = open.slice(0, 1); // The next thread has begun.
        open = tree.path(nodes[i]).map((node, depth) => {
            let box = open[depth];
            if (box?.node !== node) {
                box = { node, depth, left: drawn / total, width: 0, weight: 0, waiting: 0 };
                boxes.push(box);
            }
            box.weight += weight;
            box.waiting += kinds[i] === OFF_CPU ? weight : 0;
            box.width = box.weight / total;
            box.range = [box.range?.[0] ?? starts[i], ends[i]];
            return box;
        });
        [drawn, latest] = [done, starts[i]];
    });
    return boxes;
}

/**
 * A class that stays the same for a name, so that it keeps its shade.
 * @param {string} name
 */
function shadeOf(name) {
    let hash = 0;
    for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 997;
    return `shade-${hash % SHADES}`;
}

export class Flame {
    /**
     * @param {CallTree} tree
     * @param {(box: Box) => string[]} describe
     * @param {(box: Box) => void} zoom
     */
    constructor(tree, describe, zoom) {
        this.tree = tree;
        this.describe = describe;
        /** @type {Map<EventTarget | null, Box>} */
        this.boxes = new Map();
        this.element = html("div", {
            id: "flame",
            role: "group",
            "aria-label": "Flame graph: arrows move, and Enter zooms",
            onclick: event => this.#withBox(event, zoom),
            onpointermove: event => showTip(event, this.#withBox(event, describe) ?? []),
            onpointerleave: hideTip,
            onfocusin: event => this.#withBox(event, box =>
                event.target.setAttribute("aria-label", describe(box).join(", "))),
            onkeydown: event => this.#withBox(event, box => this.#move(event, box)),
        });
    }

    /**
     * @param {Box[]} boxes
     * @param {boolean[] | null} matches for each function, whether the search found it
     */
    draw(boxes, matches) {
        const focused = this.boxes.get(document.activeElement)?.node;
        const widest = [...boxes].sort((a, b) => b.width - a.width || a.depth - b.depth);
        const shown = widest.slice(0, MOST_BOXES)
            .sort((a, b) => a.depth - b.depth || a.left - b.left);
        const buttons = shown.map(box => this.#button(box, matches));
        this.boxes = new Map(buttons.map((button, i) => [button, shown[i]]));
        this.element.style.height = `${((shown.at(-1)?.depth ?? 0) + 1) * ROW_HEIGHT}px`;
        this.element.replaceChildren(...buttons);
        if (buttons.length === 0)
            this.element.append(html("span", { class: "muted" }, "Nothing was sampled here."));
        buttons[0]?.removeAttribute("tabindex");
        if (focused !== undefined)
            (buttons[shown.findIndex(box => box.node === focused)] ?? buttons[0])?.focus();
        hideTip();
    }

    /**
     * @param {Box} box
     * @param {boolean[] | null} matches
     */
    #button({ node, depth, left, width, weight, waiting }, matches) {
        const { name, kind = "" } = this.tree.code(node);
        const found = matches && (matches[this.tree.codes[node]] ? "match" : "faded");
        const waited = waiting > MOSTLY * weight ? "waiting" : "";
        return html("button", {
            class: [shadeOf(name), kind, waited, found, node === 0 && "root"]
                .filter(Boolean).join(" "),
            style: `left:${percent(left)};width:${percent(width)};top:${depth * ROW_HEIGHT}px`,
            tabindex: -1,
        }, width >= LEAST_LABELLED && name);
    }

    /**
     * @template Result
     * @param {Event} event
     * @param {(box: Box) => Result} action
     */
    #withBox(event, action) {
        const box = this.boxes.get(event.target);
        return box && action(box);
    }

    /**
     * Up is the caller, down the first callee, and left and right the neighbours.
     * @param {KeyboardEvent} event
     * @param {Box} from
     */
    #move(event, from) {
        const all = [...this.boxes];
        const at = all.findIndex(([, box]) => box === from);
        /** @type {(outer: Box, inner: Box) => boolean} */
        const holds = (outer, inner) => inner.depth === outer.depth + 1 &&
            Math.abs(inner.left + inner.width / 2 - outer.left - outer.width / 2) < outer.width / 2;
        const target = {
            ArrowLeft: all[at - 1],
            ArrowRight: all[at + 1],
            ArrowUp: all.find(([, box]) => holds(box, from)),
            ArrowDown: all.find(([, box]) => holds(from, box)),
        }[event.key]?.[0];
        if (!(target instanceof HTMLElement)) return;
        event.preventDefault();
        target.focus();
        const { left, bottom } = target.getBoundingClientRect();
        showTip({ clientX: left, clientY: bottom }, this.describe(this.boxes.get(target) ?? from));
    }
}
