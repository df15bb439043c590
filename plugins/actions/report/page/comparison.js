// Two profiles as one flame graph, coloured by what grew and what shrank.
import { legend } from "pavcore/controls.js";
import { mergedBoxes } from "pavcore/flame.js";
import { share } from "pavcore/format.js";

/**
 * Each has a number for each node or function. `variance` is that of their difference.
 * @typedef {{before: Float64Array, after: Float64Array, variance: Float64Array}} Sides
 */

const LEAST_DEVIATIONS = 3;
const LEAST_CHANGE = 0.1; // Of the larger side.
const TONES = 3;

/**
 * From -1 for what is gone to 1 for what is new; 0 for a small change, or one that may be chance.
 * @param {Sides} sides
 * @param {number} i
 */
export function changeOf({ before, after, variance }, i) {
    const [difference, larger] = [after[i] - before[i], Math.max(before[i], after[i])];
    const least = Math.max(LEAST_DEVIATIONS * Math.sqrt(variance[i]), LEAST_CHANGE * larger);
    return Math.abs(difference) > least ? difference / larger : 0;
}

/**
 * A frame is as wide as both sides together, so that what is gone shows as well as what is new.
 * @param {Sides} sides
 */
export function widthsOf({ before, after }) {
    return after.map((weight, node) => weight + before[node]);
}

/**
 * @param {import("pavcore/call-tree.js").CallTree} tree
 * @param {Sides} sides with their callees
 * @param {number} zoom
 */
export function comparedBoxes(tree, sides, zoom) {
    const total = widthsOf(sides);
    const boxes = total[zoom] > 0 ? mergedBoxes(tree, { total }, zoom, null) : [];
    for (const box of boxes) {
        const change = changeOf(sides, box.node);
        const strength = Math.ceil(TONES * Math.abs(change));
        box.tone = change === 0 ? "same" : `${change > 0 ? "grew" : "shrank"} by-${strength}`;
    }
    return boxes;
}

/**
 * Such as "grew by 20.0%".
 * @param {Sides} sides
 * @param {number} i
 */
export function describeChange(sides, i) {
    const change = changeOf(sides, i);
    const [before, after] = [sides.before[i], sides.after[i]];
    if (change === 0) return "no change beyond noise";
    if (before === 0 || after === 0) return change > 0 ? "new" : "gone";
    return `${change > 0 ? "grew" : "shrank"} by ${share(Math.abs(after - before), before)}`;
}

export function changeLegend() {
    return legend([["grew", "grew"], ["shrank", "shrank"], ["same", "alike, or within noise"]]);
}

/** Sets a slice against the rest of the run, scaled to the slice's length. */
export class SliceComparer {
    /**
     * @param {import("pavcore/recording.js").Recording} recording
     * @param {import("pavcore/scale.js").Range} whole
     */
    constructor(recording, whole) {
        this.recording = recording;
        this.whole = whole;
        /** @type {{key: string, running: Float64Array, waits: Float64Array,
         *     variances: Float64Array} | undefined} */
        this.run = undefined;
    }

    /**
     * The sides of each node's own running and waiting; null if the slice leaves no rest.
     * @param {import("pavcore/recording.js").Query} query
     * @param {{running: Float64Array, waits: Float64Array}} slice what the query selects
     * @returns {{running: Sides, waits: Sides} | null}
     */
    compare(query, slice) {
        const { recording, whole } = this;
        const length = Math.min(query.range[1], whole[1]) - Math.max(query.range[0], whole[0]);
        const rest = whole[1] - whole[0] - length;
        if (length <= 0 || rest < length / 1000) return null;
        const key = `${query.threads} ${query.measures}`;
        if (this.run?.key !== key) {
            const run = { ...query, range: whole };
            this.run = { key, ...recording.byNode(run), variances: recording.variances(run) };
        }
        const scale = length / rest;
        /** @type {(all: Float64Array, after: Float64Array, variance: Float64Array) => Sides} */
        const sides = (all, after, variance) =>
            ({ before: all.map((sum, i) => scale * Math.max(sum - after[i], 0)), after, variance });
        // With few samples, each of the two usual estimates can be too low: that which pools both
        // sides for what is new, and that which keeps them apart for what is gone.
        const inside = recording.variances(query);
        const variance = this.run.variances.map((all, i) =>
            Math.max(scale * all, inside[i] + scale ** 2 * (all - inside[i])));
        return {
            running: sides(this.run.running, slice.running, variance),
            waits: sides(this.run.waits, slice.waits, new Float64Array(variance.length)),
        };
    }
}
