// Obeys lines of the form `work ROUNDS`. Each function path_X_Y is called only by path_X or itself.
let total = 0, kept;

function path_mix_loop(seed) {
    for (let i = 0; i < 4000; i++)
        seed = (Math.imul(seed, 48271) + (seed >>> 7)) | 0;
    return seed;
}
function path_mix() {
    return path_mix_loop(total) + 1;
}
function path_recurse(depth) {
    return depth < 2 ? depth : path_recurse(depth - 1) + path_recurse(depth - 2);
}
function path_sort_compare(a, b) {
    return a % 17 - b % 17;
}
function path_sort() {
    return Array.from({ length: 100 }, (_, i) => i).sort(path_sort_compare)[0];
}
function* path_stream_items() {
    for (let i = 0; i < 500; i++)
        yield i;
}
function path_stream() {
    let sum = 0;
    for (const item of path_stream_items())
        sum += item;
    return sum;
}
function path_text() {
    kept = JSON.stringify(new Array(40).fill({ id: total, tags: ["a", "b"] })).match(/\d+/g);
    return kept.length;
}
function path_fail_deep() {
    throw new RangeError();
}
function path_fail() {
    try {
        return path_fail_deep();
    } catch {
        return 1;
    }
}

function path(rounds) {
    for (let i = 0; i < rounds; i++)
        total = (path_mix() + path_recurse(15) + path_sort() + path_stream() + path_text() + path_fail()) | 0;
}

function main(line) {
    const start = process.hrtime.bigint();
    path(Number(line.split(" ")[1]));
    console.log(`done ${line} in ${process.hrtime.bigint() - start} ns`);
}

process.title = "paths"; // Tells the main thread from the others.
require("readline").createInterface({ input: process.stdin }).on("line", main);
console.log("ready");
