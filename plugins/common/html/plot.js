// The plot that every page uses. It is laid out in shares of its box and coloured by the style
// sheet, so neither resizing nor a change of theme needs a redraw.
import { placeOf } from "pavcore/brush.js";
import { hideTip, html, percent, showTip, svg } from "pavcore/dom.js";
import { digitsFor, moment, quantity } from "pavcore/format.js";
import { Scale, extent } from "pavcore/scale.js";

/** @typedef {import("pavcore/scale.js").Range} Range */
/**
 * @typedef {object} Series
 * @property {string} name
 * @property {number[]} x ascending, for a line
 * @property {(number | null)[]} y null is a gap
 * @property {"line" | "steps" | "dots" | "bars" | "rules"} [style] a step holds its y from the x
 *     before; rules are vertical lines, and ignore y
 * @property {number} [colour] a number in the palette; by default the series' own
 */
/**
 * @typedef {object} Mark a point that stands out
 * @property {number} x
 * @property {number} y
 * @property {string} label
 * @property {string} [caption] written beside it
 * @property {string} [kind] a CSS class
 * @property {() => void} [onclick]
 * @property {boolean} [listed] the keyboard reaches it in a list, and not here
 */
/**
 * @typedef {object} Axis
 * @property {string} [label]
 * @property {string} [unit]
 * @property {boolean} [timed] it counts seconds from the start of the run
 * @property {Range} [range] by default, whatever holds the data
 * @property {string[]} [categories] names for the values 0, 1, 2...
 */
/**
 * @typedef {object} PlotOptions
 * @property {Axis} x
 * @property {Axis} y
 * @property {Series[]} series
 * @property {boolean} [named] whether even a lone series gets a legend
 * @property {Mark[]} [marks]
 * @property {number} [limit] a value of y to draw a dashed line at
 * @property {{from: number, low: number, high: number}} [band] what was expected of y, from an x on
 * @property {number} [height] in pixels
 */

export const GRID = 1000; // Paths are drawn on a square of this size, and thinned out to fit it.
const COLOURS = 8;
const FEW_POINTS = 120; // A line with no more than this also shows each point.

/** @param {number} index */
export function colour(index) {
    return `var(--series-${index % COLOURS})`;
}

/**
 * A drawing on the grid that fills its parent.
 * @param {SVGElement[]} shapes
 */
export function drawing(shapes) {
    const node = svg("svg", { viewBox: `0 0 ${GRID} ${GRID}`, preserveAspectRatio: "none" });
    node.append(...shapes);
    return node;
}

/**
 * Shows every label of a ruler, or every second, or as many as do not touch.
 * @param {Element} node
 */
function thinOut(node) {
    const gap = 10;
    const labels = [...node.querySelectorAll("span")];
    const boxes = labels.map(label => label.getBoundingClientRect());
    /** @type {(stride: number) => boolean} */
    const touch = stride => boxes.some((box, i) => box.right + gap > boxes[i + stride]?.left);
    let stride = 1;
    while (touch(stride)) stride++;
    const [left, right] = [0, document.documentElement.clientWidth];
    labels.filter((label, i) => {
        label.style.visibility = "hidden";
        return boxes[i].left >= left && boxes[i].right <= right;
    }).forEach((label, i) => (label.style.visibility = i % stride === 0 ? "" : "hidden"));
}

/**
 * The labels along a horizontal axis.
 * @param {{place: number, label: string}[]} ticks
 */
export function ruler(ticks) {
    const node = html("div", { class: "ruler" }, ticks.map(({ place, label }) =>
        html("span", { style: `left:${percent(place)}`, title: label }, label)));
    const observer = new ResizeObserver(() =>
        (node.isConnected ? thinOut(node) : observer.disconnect()));
    observer.observe(node);
    return node;
}

/**
 * Where the interval begins that ends at a point. The first is taken to be as long as the second.
 * @param {number[]} xs
 * @param {number} index
 */
export function stepStart(xs, index) {
    return xs[index - 1] ?? 2 * xs[0] - (xs[1] ?? xs[0]);
}

/**
 * A line that keeps the first, lowest, highest and last point in each column of the grid.
 * @param {number[]} xs
 * @param {number[]} ys NaN is a gap
 */
function linePath(xs, ys) {
    let path = "";
    for (let i = 0, joined = false; i < xs.length; i++) {
        const hidden = xs[i + 1] < 0 || xs[i - 1] > GRID;
        if (hidden || Number.isNaN(ys[i])) {
            joined = false;
            continue;
        }
        const x = Math.round(xs[i]);
        let [low, high] = [ys[i], ys[i]];
        path += `${joined ? "L" : "M"}${xs[i].toFixed(1)} ${ys[i].toFixed(1)}`;
        while (Math.round(xs[i + 1]) === x && !Number.isNaN(ys[i + 1])) {
            i++;
            [low, high] = [Math.min(low, ys[i]), Math.max(high, ys[i])];
        }
        path += low < high ? `V${low.toFixed(1)}V${high.toFixed(1)}V${ys[i].toFixed(1)}` : "h0";
        joined = true;
    }
    return path;
}

/**
 * A shape at each visible point, but only once where several coincide.
 * @param {number[]} xs
 * @param {(index: number) => string} shape
 */
function scatterPath(xs, shape) {
    const shapes = new Set();
    xs.forEach((x, i) => x >= 0 && x <= GRID && shapes.add(shape(i)));
    return [...shapes].join("");
}

export class Plot {
    /** @param {PlotOptions} options */
    constructor(options) {
        this.options = options;
        this.x = new Scale(options.x.range ?? this.#naturalX(), options.x.unit, !!options.x.timed);
        this.y = new Scale(options.y.range ?? this.#naturalY(), options.y.unit, false);
        /** How many significant digits tell its values apart. */
        this.digits = digitsFor([this.y.from, this.y.to]);
        /** The data alone, for a page that supplies its own horizontal axis. */
        this.area = html("div", {
            class: "plot-area",
            style: `height:${options.height ?? 260}px`,
            onpointermove: event => showTip(event, this.#describe(event)),
            onpointerleave: hideTip,
        });
        this.ruler = html("div");
        this.draw();
    }

    /** The whole plot, with its labels and legend. */
    figure() {
        const { x, y } = this.options;
        return html("figure", { class: "plot" },
            y.label && html("div", { class: "y-label", title: y.label }, y.label),
            html("div", { class: "plot-body" }, this.area, this.ruler,
                html("div", { class: "x-label" }, x.label), this.legend()));
    }

    /** Null for a lone series, unless it is to be `named`. */
    legend() {
        const entries = this.options.series.map((series, i) =>
            html("span", { style: `--colour:${colour(series.colour ?? i)}` }, series.name));
        const needed = entries.length > 1 || this.options.named;
        return needed ? html("div", { class: "legend" }, entries) : null;
    }

    /** @param {Range} [range] of x to show from now on */
    draw(range) {
        if (range) this.x = new Scale(range, this.x.unit, this.x.timed);
        const { series, marks = [], limit, band, height = 260, x, y } = this.options;
        /** @type {(value: number) => string} */
        const level = place => `bottom:${percent(place)}`;
        this.area.replaceChildren(
            ...this.y.ticks(Math.max(3, Math.round(height / 40))).map(({ place, label }) =>
                html("div", { class: "level", style: level(place) }, html("span", {}, label))),
            drawing(series.flatMap((one, i) => this.#shapes(one, i))),
            ...marks.flatMap(mark => this.#mark(mark)));
        if (band) {
            const [low, high] = [this.y.place(band.low), this.y.place(band.high)];
            const box = `left:${percent(Math.max(0, this.x.place(band.from)))};${level(low)};` +
                `height:${percent(high - low)}`;
            this.area.prepend(html("div", { class: "band", style: box },
                html("span", {}, "expected")));
        }
        if (limit !== undefined) {
            this.area.append(html("div", { class: "limit", style: level(this.y.place(limit)) },
                html("span", {}, `limit ${quantity(limit, y.unit, this.digits)}`)));
        }
        this.ruler.replaceChildren(ruler(x.categories ? this.#categoryTicks() : this.x.ticks(10)));
    }

    /** @returns {Range} */
    #naturalX() {
        const { x, series, marks = [] } = this.options;
        if (x.categories) return [-0.5, x.categories.length - 0.5];
        const [low, high] = extent([...series.map(one => one.x), marks.map(mark => mark.x)]);
        return [low - (high - low) / 50, high + (high - low) / 50];
    }

    /**
     * Starts at zero, unless that would flatten the data.
     * @returns {Range}
     */
    #naturalY() {
        const { series, marks = [], limit = null, band } = this.options;
        const plotted = series.filter(one => one.style !== "rules").map(one => one.y);
        const [low, high] = extent([...plotted, marks.map(mark => mark.y), [limit],
            band ? [band.low, band.high] : []]);
        const bars = series.some(one => one.style === "bars");
        const bottom = low >= 0 && (bars || low < high / 2) ? 0 : low - (high - low) / 10;
        return [bottom, high + (high - bottom) / 6];
    }

    #categoryTicks() {
        const names = this.options.x.categories ?? [];
        const step = Math.ceil(names.length / 12);
        return names.map((label, i) => ({ place: this.x.place(i), label }))
            .filter((_, i) => i % step === 0);
    }

    /**
     * @param {Series} series
     * @param {number} index
     */
    #shapes(series, index) {
        const xs = series.x.map(x => GRID * this.x.place(x));
        const ys = series.y.map(y => (y === null ? NaN : GRID * (1 - this.y.place(y))));
        const style = `--colour:${colour(series.colour ?? index)}`;
        /** @type {(kind: string, d: string) => SVGElement} */
        const path = (kind, d) => svg("path", { class: kind, style, d });
        const dots = () => path("dots", scatterPath(xs, i =>
            (Number.isNaN(ys[i]) ? "" : `M${Math.round(xs[i])} ${Math.round(ys[i] / 2) * 2}h0`)));

        switch (series.style) {
        case "dots":
            return [dots()];
        case "steps":
            return [path("line", linePath(
                xs.flatMap((x, i) => [stepStart(xs, i), x]), ys.flatMap(y => [y, y])))];
        case "rules":
            return [path("rules", scatterPath(xs, i => `M${Math.round(xs[i])} 0V${GRID}`))];
        case "bars": {
            const width = (0.8 * GRID) / (this.x.to - this.x.from) / this.options.series.length;
            const shift = width * (index - this.options.series.length / 2);
            const base = GRID * (1 - this.y.place(0));
            return [path("bars", scatterPath(xs, i => (Number.isNaN(ys[i]) ? "" :
                `M${xs[i] + shift} ${base}V${ys[i]}h${0.94 * width}V${base}Z`)))];
        }
        default:
            return [path("line", linePath(xs, ys)), ...(xs.length > FEW_POINTS ? [] : [dots()])];
        }
    }

    /** @param {Mark} mark */
    #mark({ x, y, label, caption, kind = "", onclick, listed }) {
        const place = this.x.place(x);
        if (place < 0 || place > 1) return [];
        return [html(onclick ? "button" : "span", {
            class: `mark ${kind} ${place > 0.8 ? "late" : ""}`,
            style: `left:${percent(place)};bottom:${percent(this.y.place(y))}`,
            role: onclick ? undefined : "img",
            "aria-label": label,
            tabindex: listed ? -1 : undefined,
            onclick,
        }, caption && html("span", {}, caption))];
    }

    /**
     * Words for the mark under the pointer, or else for the nearest point.
     * @param {PointerEvent} event
     */
    #describe(event) {
        const mark = event.target instanceof Element && event.target.closest(".mark");
        if (mark) return [mark.getAttribute("aria-label") ?? ""];

        const box = this.area.getBoundingClientRect();
        const [across, up] = [placeOf(this.area, event), (box.bottom - event.clientY) / box.height];
        let nearest = { distance: Infinity, name: "", x: 0, y: 0 };
        for (const { name, x, y, style } of this.options.series) {
            const height = style === "dots" ? box.height : 1;
            y.forEach((value, i) => {
                if (value === null || style === "rules") return;
                const end = this.x.place(x[i]);
                const start = style === "steps" ? this.x.place(stepStart(x, i)) : end;
                const distance = Math.max(start - across, across - end, 0) * box.width +
                    Math.abs(this.y.place(value) - up) * height;
                if (distance < nearest.distance) nearest = { distance, name, x: x[i], y: value };
            });
        }
        if (nearest.distance === Infinity) return [];
        const { x, y } = this.options;
        const where = x.categories?.[nearest.x] ??
            (x.timed ? moment(nearest.x) : quantity(nearest.x, x.unit));
        return [quantity(nearest.y, y.unit, this.digits), nearest.name, `at ${where}`];
    }
}
