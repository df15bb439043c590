// Collects as often as each line says, and prints the pauses that Node itself has counted.
import { readSync } from "node:fs";
import { GCProfiler } from "node:v8";

const buffer = new Uint8Array(64);
console.log("ready");
for (let size; (size = readSync(0, buffer)) > 0;) {
    const line = String.fromCharCode(...buffer.subarray(0, size));
    const profiler = new GCProfiler();
    profiler.start();
    for (let left = Number(line.split(" ")[1]); left > 0; left--)
        globalThis.gc();
    console.log(`pauses ${profiler.stop().statistics.length} done ${line}`);
}
