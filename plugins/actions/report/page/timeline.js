// The time axis that plots and threads share, and the slice of it that is selected.
import { brush } from "pavcore/brush.js";
import { disable } from "pavcore/controls.js";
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
    /**
     * @param {number} start in seconds from that of the run
     * @param {number} end
     */
    constructor(start, end) {
        /** @type {Range} */
        this.whole = [start, end > start ? end : start + 1];
        this.lanes = html("div");
        this.band = html("div", { class: "band" });
        const axis = html("div", {
            tabindex: 0,
            role: "group",
            "aria-label": "Time axis: arrows move the slice, and with Shift resize it",
            onkeydown: event => this.#onKey(event),
        });
        this.track(axis);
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
            disable(zoom, !this.#canZoomIn() && !this.#zoomed());
        });
    }

    /** The selected seconds; the whole run if none are. Watch SLICE for changes. */
    slice() {
        return state.getRange(SLICE, this.whole);
    }

    /**
     * The axis zooms out if the slice would be out of sight. No finding stays selected.
     * @param {Range | null} range
     * @param {Record<string, string>} changes of other keys, to be made in the same step
     */
    select(range, changes = {}) {
        const [start, end] = this.whole;
        const [left, right] = this.shown();
        const inSight = range && range[1] > left && range[0] < right;
        state.set({
            ...state.rangeAs(SLICE, range && [Math.max(range[0], start), Math.min(range[1], end)]),
            ...(inSight ? {} : state.rangeAs(SHOWN, null)),
            finding: "",
            ...changes,
        });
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
        return html("div", { class: "lane" }, html("div", { class: "label" }, label),
            this.track(track, click));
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
            onchange: () => this.#takeTyped(inputs),
        }));
        const show = () => {
            const slice = this.slice();
            const decimals = Math.max(3, 2 - Math.floor(Math.log10(slice[1] - slice[0])));
            for (const [i, input] of inputs.entries()) {
                input.defaultValue = slice[i].toFixed(Math.min(decimals, 9));
                if (input.valueAsNumber !== slice[i]) input.value = input.defaultValue;
                input.removeAttribute("aria-invalid");
            }
            disable(reset, SLICE.every(key => !state.get(key)) && !this.#zoomed());
        };
        const onclick = () => {
            this.select(null);
            show();
        };
        const reset = html("button", { id: "whole", onclick }, "Whole run");
        state.watch([...SLICE, ...SHOWN], show);
        inputs.forEach(input => input.addEventListener("input", () => disable(reset, false)));
        return html("div", { class: "slice" }, "Slice", inputs[0], "to", inputs[1], "s", reset);
    }

    /**
     * Halfway through typing a later slice, its start is after its end. It then stays as typed.
     * @param {HTMLInputElement[]} inputs
     */
    #takeTyped(inputs) {
        const [from, to] = inputs.map((input, i) => {
            if (input.value === "") return this.whole[i];
            return input.value === input.defaultValue ? this.slice()[i] : input.valueAsNumber;
        });
        const isSlice = Math.max(from, this.whole[0]) < Math.min(to, this.whole[1]);
        for (const input of inputs) input.setAttribute("aria-invalid", String(!isSlice));
        if (isSlice) this.select([from, to]);
    }

    /**
     * Lets the reader drag across an element that lies on the time axis.
     * @param {HTMLElement} track
     * @param {(time: number) => void} [click]
     */
    track(track, click) {
        track.classList.add("track");
        /** @type {(from: number, to: number) => Range} */
        const seconds = (from, to) => [this.scale().value(from), this.scale().value(to)];
        brush(track, {
            drag: (from, to) => this.#showBand(seconds(from, to)),
            drop: (from, to) => this.select(seconds(from, to)),
            click: place => click?.(this.scale().value(place)),
        });
        return track;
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
