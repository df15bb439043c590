// Numbers as people read them.
import { clock, clockTime } from "pavcore/clock.js";

const USUAL_DIGITS = 4;
const TYPED_DIGITS = 8; // A number that has no more was written so, and is not rounded.

/** @type {Record<string, {base: number, names: string[]}>} */
const LADDERS = {
    ns: { base: 1000, names: ["ns", "µs", "ms", "s"] },
    B: { base: 1024, names: ["B", "KiB", "MiB", "GiB", "TiB"] },
};

/**
 * The multiple of a unit that suits numbers of this size.
 * @param {number} size
 * @param {string} unit
 */
export function multipleFor(size, unit = "") {
    if (!Object.hasOwn(LADDERS, unit)) return { factor: 1, name: unit };
    const { base, names } = LADDERS[unit];
    let rung = 0;
    while (rung + 1 < names.length && Math.abs(size) >= base ** (rung + 1)) rung++;
    return { factor: base ** rung, name: names[rung] };
}

/**
 * @param {number} value
 * @param {number} digits significant ones; whole numbers are never rounded
 */
export function number(value, digits = USUAL_DIGITS) {
    const size = Math.abs(value);
    if (size >= 1e15 || (size > 0 && size < 1e-4))
        return value.toExponential(Math.max(2, digits - 2));
    const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
    return String(rounded).replace(/^-?\d{5,}/, whole => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/**
 * How many significant digits show the differences among values that lie close together.
 * @param {unknown[]} values
 */
export function digitsFor(values) {
    const numbers = values.filter(value => typeof value === "number").map(Number);
    const low = numbers.reduce((a, b) => Math.min(a, b), Infinity);
    const high = numbers.reduce((a, b) => Math.max(a, b), -Infinity);
    if (!(low < high)) return USUAL_DIGITS;
    const shared = Math.log10(Math.max(-low, high) / (high - low));
    return Math.min(15, Math.max(USUAL_DIGITS, Math.ceil(shared) + 2));
}

/**
 * Such as "1.25 ms", "64 KiB" or "41.5 W". Anything but a number is shown as it is.
 * @param {unknown} value
 * @param {string} [unit]
 * @param {number} digits significant ones
 */
export function quantity(value, unit, digits = USUAL_DIGITS) {
    if (typeof value !== "number") return String(value ?? "");
    const { factor, name } = multipleFor(value, unit);
    const typed = factor === 1 && Number(value.toPrecision(TYPED_DIGITS)) === value;
    return `${number(value / factor, Math.max(digits, typed ? TYPED_DIGITS : 0))} ${name}`.trim();
}

/** @param {number} seconds */
export function duration(seconds) {
    return quantity(Math.round(seconds * 1e9), "ns");
}

/**
 * A place on the time axis.
 * @param {number} seconds
 */
export function moment(seconds) {
    return clock ? clockTime(seconds) : `${seconds.toFixed(6).replace(/000$/, "")} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
    return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * Such as "1 thread" or "12 threads".
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}
