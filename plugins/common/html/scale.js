// An axis: where a value lies on it, and which values get a label.
import { clock, clockTicks } from "pavcore/clock.js";
import { multipleFor, number } from "pavcore/format.js";

/** @typedef {[from: number, to: number]} Range */

/**
 * The smallest range that holds the numbers of all the lists, and is not empty.
 * @param {Iterable<number | null>[]} lists
 * @returns {Range}
 */
export function extent(lists) {
    let [low, high] = [Infinity, -Infinity];
    for (const list of lists) {
        for (const value of list) {
            if (value !== null && value < low) low = value;
            if (value !== null && value > high) high = value;
        }
    }
    if (low > high) return [0, 1];
    const margin = low === high ? Math.abs(low) / 10 || 1 : 0;
    return [low - margin, high + margin];
}

/**
 * The least of 1, 2 and 5 times a power of ten that is no smaller.
 * @param {number} least
 */
function roundUp(least) {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find(times => times * power >= least) ?? 10);
}

export class Scale {
    /**
     * @param {Range} range
     * @param {string} [unit]
     * @param {boolean} timed whether it counts seconds from the start of the run
     */
    constructor([from, to], unit, timed = unit === "s") {
        this.timed = timed;
        this.from = from;
        this.to = to;
        this.unit = unit;
    }

    /**
     * From 0 at the start of the axis to 1 at its end.
     * @param {number} value
     */
    place(value) {
        return (value - this.from) / (this.to - this.from);
    }

    /** @param {number} place */
    value(place) {
        return this.from + place * (this.to - this.from);
    }

    /**
     * Round values on the axis.
     * @param {number} most
     */
    ticks(most) {
        if (this.timed && clock) {
            return clockTicks(this.from, this.to, most, roundUp)
                .map(({ value, label }) => ({ place: this.place(value), label }));
        }
        const size = Math.max(Math.abs(this.from), Math.abs(this.to));
        const { factor, name } = multipleFor(size, this.unit);
        const step = roundUp((this.to - this.from) / factor / most);
        const digits = Math.min(15, Math.max(1, Math.ceil(Math.log10(size / factor / step)) + 2));
        const first = Math.ceil(this.from / factor / step);
        return Array.from({ length: most + 1 }, (_, i) => (first + i) * step)
            .filter(value => value * factor <= this.to)
            .map(value => ({
                place: this.place(value * factor),
                label: `${number(value, digits)} ${name}`.trim(),
            }));
    }
}
