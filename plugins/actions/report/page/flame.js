// Lays out flame graphs, merged or in time order, and draws them with the root at the top.
import { placeOf } from "pavcore/brush.js";
import { hideTip, html, percent, showTip, svg } from "pavcore/dom.js";
import { fitted } from "pavcore/names.js";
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
 * @property {boolean} [thin] it stands for matches in frames that are too thin to draw
 * @property {string} [tone] its colour in a comparison
 */

const COLUMNS = 800; // Nothing narrower than one of these is drawn.
const LEAST_NAMED = 0.02; // Of the width.
const LEAST_MARK = 2 / COLUMNS;
const MOST_NAMED = 800;
const SHADES = 4;
const MOSTLY = 0.9;
const ROW_HEIGHT = 19;

/**
 * Equal stacks are added up, callees are sorted by name, and `zoom` fills the width.
 * @param {CallTree} tree
 * @param {{total: Float64Array, waiting?: Float64Array}} sums
 * @param {number} zoom
 * @param {Float64Array | null} matched as from CallTree.weightsThrough
 * @returns {Box[]}
 */
export function mergedBoxes(tree, { total, waiting }, zoom, matched) {
    /** @type {(node: number, depth: number, left: number) => Box} */
    const boxOf = (node, depth, left) => ({
        node, depth, left,
        width: Math.min(1, total[node] / total[zoom]),
        weight: total[node],
        waiting: waiting?.[node] ?? 0,
    });
    const boxes = tree.path(zoom).map((node, depth) => boxOf(node, depth, 0));
    /** @type {Box[]} */
    const marks = [];
    /** @param {number} node */
    const isWide = node => total[node] * COLUMNS >= total[zoom];
    for (let i = boxes.length - 1; i < boxes.length; i++) {
        let { left } = boxes[i];
        const depth = boxes[i].depth + 1;
        const children = tree.children(boxes[i].node);
        const wide = children.filter(isWide)
            .sort((a, b) => (tree.code(a).name < tree.code(b).name ? -1 : 1));
        for (const child of wide) {
            boxes.push(boxOf(child, depth, left));
            left += total[child] / total[zoom];
        }
        const thin = matched ? children.filter(child => matched[child] > 0 && !isWide(child)) : [];
        if (!matched || thin.length === 0) continue;
        const weight = thin.reduce((sum, child) => sum + matched[child], 0);
        const node = thin.reduce((a, b) => (matched[b] > matched[a] ? b : a));
        const width = Math.max(weight / total[zoom], LEAST_MARK);
        left = Math.min(left, 1 - width);
        marks.push({ node, depth, left, width, weight, waiting: 0, thin: true });
    }
    return boxes.concat(marks);
}

/**
 * Thread after thread, each in time order, with only neighbours merged. Samples that are narrower
 * than a column are represented by the one that crosses into the next.
 * @param {import("pavcore/recording.js").Recording} recording
 * @param {import("pavcore/recording.js").Query} query
 * @param {number} total
 */
export function orderedBoxes(recording, query, total) {
    const { tree, nodes, kinds, starts, ends } = recording;
    /** @type {Box[]} */
    const boxes = [];
    /** @type {Box[]} */
    let open = [];
    let [done, drawn, latest] = [0, 0, 0];
    recording.each(query, (i, amount) => {
        done += amount;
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

/**
 * @param {Box} box
 * @param {number} place
 */
function spans({ left, width }, place) {
    return place >= left && place < left + width;
}

/**
 * Only the boxes that have room for a name are buttons. A browser takes too long over thousands of
 * elements, so the rest are one drawing, and get a button when the keyboard reaches them.
 */
export class Flame {
    /**
     * @param {CallTree} tree
     * @param {(box: Box) => string[]} describe
     * @param {(box: Box) => void} zoom
     */
    constructor(tree, describe, zoom) {
        this.tree = tree;
        this.describe = describe;
        /** @type {Box[]} row after row */
        this.boxes = [];
        /** @type {Map<EventTarget | null, Box>} */
        this.buttons = new Map();
        /** @type {boolean[] | null} */
        this.matches = null;
        this.element = html("div", {
            class: "flame",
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
        const focused = this.buttons.get(document.activeElement)?.node;
        this.boxes = boxes.sort((a, b) => a.depth - b.depth || a.left - b.left);
        this.matches = matches;
        this.buttons.clear();
        const rows = (boxes.at(-1)?.depth ?? 0) + 1;
        const named = new Set(boxes.filter(box => box.width >= LEAST_NAMED)
            .sort((a, b) => b.width - a.width).slice(0, MOST_NAMED));

        this.element.style.height = `${rows * ROW_HEIGHT}px`;
        this.element.replaceChildren(boxes.length > 0
            ? this.#drawingOf(boxes.filter(box => !named.has(box)), rows)
            : html("span", { class: "muted" }, "Nothing was sampled here."));
        for (const box of boxes) if (named.has(box)) this.#addButton(box);
        if (focused !== undefined && boxes.length > 0)
            this.#buttonOf(boxes.find(box => box.node === focused) ?? boxes[0]).focus();
        hideTip();
    }

    /** For a control that is about to disappear. */
    focus() {
        if (this.boxes.length > 0) this.#buttonOf(this.boxes[0]).focus({ preventScroll: true });
    }

    /** @param {Box} box */
    #classOf({ node, weight, waiting, thin, tone }) {
        if (thin) return "match thin";
        const { name, kind } = this.tree.code(node);
        const found = this.matches && (this.matches[this.tree.codes[node]] ? "match" : "faded");
        if (tone) return found === "faded" ? `${tone} dim` : tone;
        return [shadeOf(name), kind, waiting > MOSTLY * weight && "waiting", found,
            node === 0 && "root"].filter(Boolean).join(" ");
    }

    /**
     * One path for each colour.
     * @param {Box[]} boxes
     * @param {number} rows
     */
    #drawingOf(boxes, rows) {
        const gap = 0.7;
        /** @type {Map<string, string>} */
        const outlines = new Map();
        for (const box of boxes) {
            const [left, width] = [box.left * COLUMNS, box.width * COLUMNS - gap];
            const kind = this.#classOf(box);
            const outline = `M${left.toFixed(1)} ${box.depth * ROW_HEIGHT}` +
                `v${ROW_HEIGHT - 1}h${width.toFixed(1)}v${1 - ROW_HEIGHT}z`;
            outlines.set(kind, (outlines.get(kind) ?? "") + outline);
        }
        const viewBox = `0 0 ${COLUMNS} ${rows * ROW_HEIGHT}`;
        const drawing = svg("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true });
        const paths = [...outlines].map(([kind, d]) => svg("path", { class: kind, d }));
        drawing.append(...paths.sort((a, b) => +a.matches(".thin") - +b.matches(".thin")));
        return drawing;
    }

    /** @param {Box} box */
    #addButton(box) {
        const { node, depth, left, width } = box;
        const button = html("button", {
            class: this.#classOf(box),
            style: `left:${percent(left)};width:${percent(width)};top:${depth * ROW_HEIGHT}px`,
            tabindex: depth > 0 ? -1 : 0,
        }, width >= LEAST_NAMED && (box.thin ? "…" : fitted(this.tree.code(node).name)));
        this.buttons.set(button, box);
        return this.element.appendChild(button);
    }

    /** @param {Box} box */
    #buttonOf(box) {
        const button = [...this.buttons].find(([, other]) => other === box)?.[0];
        return button instanceof HTMLElement ? button : this.#addButton(box);
    }

    /** @param {MouseEvent} pointer */
    #boxUnder(pointer) {
        const { top } = this.element.getBoundingClientRect();
        const depth = Math.floor((pointer.clientY - top) / ROW_HEIGHT);
        const place = placeOf(this.element, pointer);
        return this.boxes.find(box => box.depth === depth && spans(box, place));
    }

    /**
     * @template Result
     * @param {Event} event
     * @param {(box: Box) => Result} action
     */
    #withBox(event, action) {
        const box = this.buttons.get(event.target) ??
            (event instanceof MouseEvent ? this.#boxUnder(event) : undefined);
        return box && action(box);
    }

    /**
     * Up is the caller, down the first callee, and left and right the neighbours.
     * @param {KeyboardEvent} event
     * @param {Box} from
     */
    #move(event, from) {
        const { boxes } = this;
        /** @type {(outer: Box, inner: Box) => boolean} */
        const holds = (outer, inner) =>
            inner.depth === outer.depth + 1 && spans(outer, inner.left + inner.width / 2);
        const target = {
            ArrowLeft: boxes[boxes.indexOf(from) - 1],
            ArrowRight: boxes[boxes.indexOf(from) + 1],
            ArrowUp: boxes.find(box => holds(box, from)),
            ArrowDown: boxes.find(box => holds(from, box)),
        }[event.key];
        if (!target) return;
        event.preventDefault();
        const button = this.#buttonOf(target);
        button.focus();
        const { left, bottom } = button.getBoundingClientRect();
        showTip({ clientX: left, clientY: bottom }, this.describe(target));
    }
}
