// Numbers as people read them.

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
export function number(value, digits = 4) {
    const size = Math.abs(value);
    if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
    const rounded = size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits));
    return String(rounded).replace(/^-?\d{5,}/, whole => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

/**
 * Such as "1.25 ms", "64 KiB" or "41.5 W". Anything but a number is shown as it is.
 * @param {unknown} value
 * @param {string} [unit]
 */
export function quantity(value, unit) {
    if (typeof value !== "number") return String(value ?? "");
    const { factor, name } = multipleFor(value, unit);
    return `${number(value / factor)} ${name}`.trim();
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
    return `${seconds.toFixed(6).replace(/000$/, "")} s`;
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
