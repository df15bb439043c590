// The samples of the profile, unpacked into columns, and sums over any slice of them.
import { CallTree } from "pavcore/call-tree.js";
import { hintAtNamesakes } from "pavcore/names.js";
import { Places } from "pavcore/places.js";

/**
 * @typedef {import("pavcore/scale.js").Range} Range
 * @typedef {{count: number, bytes: string}} Packed
 * @typedef {object} Thread
 * @property {number} pid
 * @property {number} tid
 * @property {string} name
 * @property {number} start
 * @property {number} end
 * @property {number} parent the number of the thread that spawned it, or -1
 * @property {string} [spawn] the stack that did
 * @property {string} [command]
 */
/**
 * @typedef {object} ProfileData
 * @property {string[]} measures
 * @property {Thread[]} threads
 * @property {import("pavcore/call-tree.js").Code[]} functions
 * @property {Packed} nodes
 * @property {Packed} places
 * @property {Packed} samples
 * @property {{file: string, edited: boolean, lines: [number, string][]}[]} [listings]
 */
/** @typedef {{range: Range, threads: number[], measures: number[]}} Query */

export const ON_CPU = 0;
export const OFF_CPU = 1;
const MICROSECOND = 1e-6;
const ROUNDING = 5e-10; // An overlap of less than this many seconds is none.

/**
 * A function that gives one packed number after another. samples.c describes the format.
 * @param {Packed} packed
 */
function unpacker({ bytes }) {
    const text = atob(bytes);
    let at = 0;
    return () => {
        for (let value = 0, scale = 1; ; scale *= 0x80) {
            const byte = text.charCodeAt(at++);
            value += (byte & 0x7f) * scale;
            if (!(byte & 0x80)) return value;
        }
    };
}

/** @param {ProfileData} data */
function unpackTree({ nodes, functions }) {
    const next = unpacker(nodes);
    const [parents, codes] = [new Uint32Array(nodes.count), new Uint32Array(nodes.count)];
    for (let node = 0; node < nodes.count; node++) {
        parents[node] = node - next();
        codes[node] = next();
    }
    return new CallTree(parents, codes, functions);
}

/** @param {Packed} packed */
function unpackPlaces(packed) {
    const next = unpacker(packed);
    const places = new Places(packed.count);
    for (let place = 0; place < packed.count; place++) {
        places.callers[place] = place - next();
        places.nodes[place] = next();
        places.lines[place] = next();
    }
    return places;
}

export class Recording {
    /** @param {ProfileData} data */
    constructor(data) {
        const { count } = data.samples;
        this.threads = data.threads;
        this.tree = unpackTree(data);
        hintAtNamesakes(data.functions);
        this.places = unpackPlaces(data.places);
        this.listings = data.listings;
        this.measures = data.measures.map(name => ({ name, used: false }));
        // Sorted by thread and then by start. Times are in seconds, and so are their weights.
        this.starts = new Float64Array(count);
        this.ends = new Float64Array(count);
        this.weights = new Float64Array(count);
        this.nodes = new Uint32Array(count);
        this.samplePlaces = new Uint32Array(count);
        this.kinds = new Uint8Array(count);
        /** Where each thread's samples are. */
        this.parts = data.threads.map(() => ({ first: 0, end: 0 }));
        this.#unpack(data.samples);
    }

    /** @param {Packed} samples */
    #unpack(samples) {
        const [HAS_WEIGHT, NEW_THREAD, FLAG_BITS] = [1, 2, 2];
        const next = unpacker(samples);
        for (let i = 0, start = 0, part = this.parts[0]; i < samples.count; i++) {
            const tag = next();
            if (tag & NEW_THREAD) {
                part = this.parts[next()];
                part.first = i;
                start = 0;
            }
            start += next();
            const length = next();
            const measure = tag >> FLAG_BITS;
            this.starts[i] = start * MICROSECOND;
            this.ends[i] = (start + length) * MICROSECOND;
            const stack = next();
            const place = Math.max(stack - this.tree.size, 0);
            this.samplePlaces[i] = place;
            this.nodes[i] = place > 0 ? this.places.nodes[place] : stack;
            const weight = tag & HAS_WEIGHT ? next() : length;
            this.weights[i] = measure <= OFF_CPU ? weight * MICROSECOND : weight;
            this.kinds[i] = measure;
            this.measures[measure].used = true;
            part.end = i + 1;
        }
    }

    /**
     * As much of a sample's weight as lies between two times.
     * @param {number} i
     * @param {number} from
     * @param {number} to
     */
    #weightBetween(i, from, to) {
        const start = this.starts[i];
        const end = this.ends[i];
        if (start >= from && end <= to) return this.weights[i];
        const inside = Math.min(end, to) - Math.max(start, from);
        return inside < ROUNDING ? 0 : (this.weights[i] * inside) / (end - start);
    }

    /**
     * Visits the samples that a query selects, thread after thread and in time order.
     * @param {Query} query
     * @param {(sample: number, weight: number) => void} visit
     */
    each({ range: [from, to], threads, measures }, visit) {
        for (const thread of threads) {
            const { first, end } = this.parts[thread];
            for (let i = first; i < end && this.starts[i] <= to; i++) {
                if (!measures.includes(this.kinds[i])) continue;
                const weight = this.#weightBetween(i, from, to);
                if (weight > 0) visit(i, weight);
            }
        }
    }

    /**
     * Adds a thread's samples of one measure to the sums that their keys name. This loop is all
     * that a slice costs for each sample, so it does without a callback.
     * @param {Float64Array} sums
     * @param {Uint32Array | Uint8Array} keys
     * @param {{first: number, end: number}} part
     * @param {number} measure
     * @param {Range} range
     */
    #addUp(sums, keys, { first, end }, measure, [from, to]) {
        const { starts, kinds } = this;
        for (let i = first; i < end && starts[i] <= to; i++)
            if (kinds[i] === measure) sums[keys[i]] += this.#weightBetween(i, from, to);
    }

    /**
     * For each node, the weight that ended in it while running, and while waiting.
     * @param {Query} query
     */
    byNode({ range, threads, measures }) {
        const [running, waits] = [0, 1].map(() => new Float64Array(this.tree.size));
        for (const measure of measures) {
            const sums = measure === OFF_CPU ? waits : running;
            for (const thread of threads)
                this.#addUp(sums, this.nodes, this.parts[thread], measure, range);
        }
        return { running, waits };
    }

    /**
     * For each place, the weight that ended in it.
     * @param {Query} query
     */
    byPlace({ range, threads, measures }) {
        const sums = new Float64Array(this.places.lines.length);
        for (const measure of measures)
            for (const thread of threads)
                this.#addUp(sums, this.samplePlaces, this.parts[thread], measure, range);
        return sums;
    }

    /**
     * For each thread, its seconds on a CPU.
     * @param {Range} range
     */
    byThread(range) {
        const sums = new Float64Array(ON_CPU + 1);
        return this.parts.map(part => {
            this.#addUp(sums.fill(0), this.kinds, part, ON_CPU, range);
            return sums[ON_CPU];
        });
    }

    /**
     * For each node, the variance that sampling gives its weight. Waits are measured, so have none.
     * @param {Query} query
     */
    variances(query) {
        const squares = new Float64Array(this.tree.size);
        const measures = query.measures.filter(measure => measure !== OFF_CPU);
        this.each({ ...query, measures }, (i, weight) => (squares[this.nodes[i]] += weight ** 2));
        return squares;
    }

    /**
     * The seconds of one measure in each of a number of equal columns across the range.
     * @param {Query} query
     * @param {number} count
     */
    columns(query, count) {
        const [from, to] = query.range;
        const columns = new Float64Array(count);
        /** @type {(time: number) => number} */
        const place = time => Math.min(Math.max((time - from) / (to - from), 0), 1) * count;
        this.each(query, (i, weight) => {
            const left = place(this.starts[i]);
            const right = place(this.ends[i]);
            for (let column = Math.floor(left); column < right; column++) {
                const overlap = Math.min(right, column + 1) - Math.max(left, column);
                columns[column] += (weight * overlap) / (right - left);
            }
        });
        return columns;
    }
}
