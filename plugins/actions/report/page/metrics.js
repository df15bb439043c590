// A lane for each metric, with its peaks marked.
import { html } from "pavcore/dom.js";
import { digitsFor, moment, quantity } from "pavcore/format.js";
import { Plot, stepStart } from "pavcore/plot.js";
import { extent } from "pavcore/scale.js";
import * as state from "pavcore/state.js";
import { SHOWN } from "pavcore/timeline.js";

/**
 * @typedef {{name: string, x: number[], y: (number | null)[]}} Line
 * @typedef {{event: string, field: string, unit?: string, continuous: boolean,
 *     trailing: boolean, series: Line[]}} Metric if trailing, a reading covers the time since the
 *     one before
 * @typedef {{x: number, y: number, range: import("pavcore/scale.js").Range}} Peak
 */

const MARKED_PEAKS = 3;

/**
 * Each stretch in which a line stays in the upper half of its range.
 * @param {Line} line
 * @param {boolean} trailing
 */
function peaksOf({ x, y }, trailing) {
    const points = y.flatMap((value, i) => (value === null ? [] :
        [{ x: x[i], y: value, since: stepStart(x, i) }]));
    if (points.every(point => point.y === points[0].y)) return [];
    const [low, high] = extent([y]);
    const half = (low + high) / 2;
    /** @type {Peak[]} */
    const peaks = [];
    for (let first = 0; first < points.length; first++) {
        if (points[first].y <= half) continue;
        let [last, top] = [first, points[first]];
        while (points[last + 1]?.y > half) if (points[++last].y > top.y) top = points[last];
        // A lone point has no width, so it gets half of the way to each neighbour.
        /** @type {(i: number) => number} */
        const halfway = i => (top.x + (points[i] ?? top).x) / 2;
        const [from, to] = first < last ?
            [points[first].x, points[last].x] : [halfway(first - 1), halfway(last + 1)];
        peaks.push(trailing
            ? { x: (top.since + top.x) / 2, y: top.y, range: [points[first].since, points[last].x] }
            : { x: top.x, y: top.y, range: [from, to] });
        first = last;
    }
    return peaks;
}

/**
 * @param {import("pavcore/timeline.js").Timeline} timeline
 * @param {Metric} metric
 * @param {number} index
 */
function addMetric(timeline, { event, field, unit, continuous, trailing, series }, index) {
    const name = field === "value" ? event : `${event}.${field}`;
    const peaks = series.flatMap(line => peaksOf(line, trailing)).sort((a, b) => b.y - a.y);
    const digits = digitsFor(series.flatMap(({ y }) => y));
    const style = trailing ? "steps" : continuous ? "line" : "dots";
    const plot = new Plot({
        height: 72,
        x: { unit: "s", timed: true, range: timeline.shown() },
        y: { unit },
        series: series.map((line, i) => ({
            ...line,
            name: line.name || name,
            style,
            colour: series.length > 1 ? i : index + 2,
        })),
        marks: peaks.slice(0, MARKED_PEAKS).map(({ x, y, range }, rank) => ({
            x,
            y,
            kind: "peak",
            label: `Select the peak of ${name}: ${quantity(y, unit, digits)} at ${moment(x)}`,
            caption: rank === 0 ? quantity(y, unit, digits) : undefined,
            onclick: () => timeline.select(range),
        })),
    });
    /** @param {number} time */
    const selectPeakAt = time => {
        const peak = peaks.find(({ range }) => range[0] <= time && time <= range[1]);
        if (peak) timeline.select(peak.range);
    };
    const lane = timeline.lane([html("b", {}, name), plot.legend()], plot.area, selectPeakAt);
    lane.classList.add("metric");
    timeline.add(lane);
    state.watch(SHOWN, () => plot.draw(timeline.shown()));
}

/**
 * @param {import("pavcore/report.js").Page} page
 * @param {Metric[]} metrics
 */
export function showMetrics({ timeline }, metrics) {
    metrics.forEach((metric, index) => addMetric(timeline, metric, index));
}
