// Clock times, for a recording that has dates and for any long run.
import { pageData } from "pavcore/dom.js";

const LONG_RUN = 600; // Seconds. In a shorter one, the time since the start says more.
const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const STEPS = [1, 2, 5, 10, 15, 30].flatMap(times => [times, times * MINUTE])
    .concat([1, 2, 3, 6, 12].map(times => times * HOUR)).sort((a, b) => a - b);

/**
 * `origin` is what the clock read at the start, as seconds since 1970 in UTC would.
 * @type {{clock?: {origin: number, zone: string, dated: boolean}, duration: number}}
 */
const page = pageData();

/** Undefined if times are to be shown as seconds since the start. */
export const clock = page.clock?.dated || page.duration >= LONG_RUN ? page.clock : undefined;

/** @param {number} seconds since the start */
function partsOf(seconds) {
    const microseconds = Math.round(((clock?.origin ?? 0) + seconds) * 1e6);
    const whole = Math.floor(microseconds / 1e6);
    const [date, time] = new Date(whole * 1000).toISOString().split(/[T.]/);
    return { date, time, fraction: String(microseconds - whole * 1e6).padStart(6, "0") };
}

/**
 * Such as "07:17:00", with the date if the run has several and the fraction if there is one.
 * @param {number} seconds since the start
 */
export function clockTime(seconds) {
    const { date, time, fraction } = partsOf(seconds);
    const text = `${time}.${fraction}`.replace(/\.0{6}$|000$/, "");
    return partsOf(0).date === partsOf(page.duration).date ? text : `${date} ${text}`;
}

/**
 * The round clock times between two moments, each as seconds since the start.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 * @param {(least: number) => number} roundUp to a round decimal number
 */
export function clockTicks(from, to, most, roundUp) {
    const least = (to - from) / most;
    const step = least < 1 ? roundUp(least)
        : STEPS.find(one => one >= least) ?? DAY * Math.max(1, roundUp(least / DAY));
    const phase = (clock?.origin ?? 0) % Math.max(step, 1);
    const first = Math.ceil((from + phase) / step);
    const decimals = Math.ceil(-Math.log10(step));
    return Array.from({ length: most + 1 }, (_, i) => (first + i) * step - phase)
        .filter(value => value <= to)
        .map(value => {
            const { date, time, fraction } = partsOf(value);
            if (step < 1) return { value, label: `${time}.${fraction.slice(0, decimals)}` };
            if (time === "00:00:00") return { value, label: date };
            const label = step < MINUTE ? time : time.slice(0, 5);
            return { value, label: to - from > DAY ? `${date.slice(5)} ${label}` : label };
        });
}
