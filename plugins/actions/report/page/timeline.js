// The time axis that plots and threads share, and the slice of it that is selected.
import { brush } from "pavcore/brush.js";
import { card, html, percent } from "pavcore/dom.js";
import { ruler } from "pavcore/plot.js";
import { Scale } from "pavcore/scale.js";
import * as state from "pavcore/state.js";

/** @typedef {import("pavcore/scale.js").Range} Range */
/** @typedef {import("pavcore/dom.js").Child} Child */

/** The keys of the state that hold the selected slice, and the part of the axis that is shown. */
export const SLICE = ["from", "to"];
export const SHOWN = ["left", "right"];

export class Timeline {
    /** @param {number} duration of the run, in seconds */
    constructor(duration) {
        /** @type {Range} */
        this.whole = [0, duration || 1];
        this.lanes = html("div");
        this.band = html("div", { class: "band" });
        const axis = html("div", {
            class: "track",
            tabindex: 0,
            role: "group",
            "aria-label": "Time axis: arrows move the slice, and with Shift resize it",
            onkeydown: event => this.#onKey(event),
        });
        this.#makeSelectable(axis);
        const overlay = html("div", { class: "overlay" }, this.band);
        const hint = html("span", { class: "muted" }, "Drag to select a slice of time");
        const zoom = html("button", { id: "zoom-time", onclick: () => this.#toggleZoom() });

        /** Hidden until something is added. */
        this.element = card("Timeline", [hint, zoom],
            html("div", { class: "timeline" },
                html("div", { class: "lane" }, html("div"), axis), this.lanes, overlay));
        this.element.hidden = true;

        state.watch([...SLICE, ...SHOWN], () => {
            axis.replaceChildren(ruler(this.scale().ticks(12)));
            this.#showBand(this.slice());
            zoom.textContent = this.#canZoomIn() || !this.#zoomed() ? "Zoom to slice" : "Zoom out";
            zoom.disabled = !this.#canZoomIn() && !this.#zoomed();
        });
    }

    /** The selected seconds; the whole run if none are. Watch SLICE for changes. */
    slice() {
        return state.getRange(SLICE, this.whole);
    }

    /** @param {Range | null} range */
    select(range) {
        state.setRange(SLICE, range && [Math.max(range[0], 0), Math.min(range[1], this.whole[1])]);
    }

    /** The seconds that the axis shows. Watch SHOWN for changes. */
    shown() {
        return state.getRange(SHOWN, this.whole);
    }

    scale() {
        return new Scale(this.shown(), "s");
    }

    /**
     * A label, and beside it a track on the time axis across which the reader can drag.
     * @param {Child[]} label
     * @param {HTMLElement} track
     * @param {(time: number) => void} [click]
     */
    lane(label, track, click) {
        track.classList.add("track");
        this.#makeSelectable(track, click);
        return html("div", { class: "lane" }, html("div", { class: "label" }, label), track);
    }

    /** @param {HTMLElement} lanes one lane, or an element that holds several */
    add(lanes) {
        this.element.hidden = false;
        this.lanes.append(lanes);
    }

    /** Boxes in which to type the slice, and a button that drops it. */
    controls() {
        const inputs = SLICE.map(key => html("input", {
            id: key,
            type: "number",
            step: "any",
            min: 0,
            "aria-label": `Slice ${key}, in seconds`,
            onchange: event => state.set({ [key]: event.target.value }),
        }));
        const reset = html("button", { id: "whole", onclick: () => this.select(null) },
            "Whole run");
        state.watch(SLICE, () => {
            const slice = this.slice();
            const decimals = Math.max(3, 2 - Math.floor(Math.log10(slice[1] - slice[0])));
            inputs.forEach((input, i) => (input.value = slice[i].toFixed(Math.min(decimals, 9))));
            reset.disabled = slice === this.whole || SLICE.every(key => !state.get(key));
        });
        return html("div", { class: "slice" }, "Slice", inputs[0], "to", inputs[1], "s", reset);
    }

    /**
     * @param {HTMLElement} track
     * @param {(time: number) => void} [click]
     */
    #makeSelectable(track, click) {
        /** @type {(from: number, to: number) => Range} */
        const seconds = (from, to) => [this.scale().value(from), this.scale().value(to)];
        brush(track, {
            drag: (from, to) => this.#showBand(seconds(from, to)),
            drop: (from, to) => this.select(seconds(from, to)),
            click: place => click?.(this.scale().value(place)),
        });
    }

    /** @param {Range} range */
    #showBand(range) {
        const [from, to] = range.map(time => Math.min(1, Math.max(0, this.scale().place(time))));
        this.band.hidden = from === 0 && to === 1;
        this.band.style.left = percent(from);
        this.band.style.width = percent(to - from);
    }

    #zoomed() {
        return String(this.shown()) !== String(this.whole);
    }

    #canZoomIn() {
        return ![this.shown(), this.whole].some(range => String(range) === String(this.slice()));
    }

    #toggleZoom() {
        state.setRange(SHOWN, this.#canZoomIn() ? this.slice() : null);
    }

    /** @param {KeyboardEvent} event */
    #onKey(event) {
        if (event.key === "Escape") this.select(null);
        const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!direction) return;
        event.preventDefault();
        const [left, right] = this.shown();
        const [from, to] = this.slice();
        const step = (direction * (right - left)) / 50;
        if (event.shiftKey) {
            if (to + step > from) this.select([from, to + step]);
        } else if (from <= left && to >= right) {
            this.select([left, left + (right - left) / 10]);
        } else {
            const shift = Math.min(Math.max(step, left - from), right - to);
            this.select([from + shift, to + shift]);
        }
    }
}
