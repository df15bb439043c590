// Makes large writes from many kinds of frame, and prints the size of each with the frames of this
// file that V8 itself sees. It obeys the lines of its input: each names a scene.
const fs = require("fs");
const { Worker, isMainThread, parentPort } = require("worker_threads");

const sink = fs.openSync("/dev/null", "w");
let size = isMainThread ? 100000 : 200000;
Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) => sites;

function announced() {
    const holder = {};
    Error.captureStackTrace(holder, announced);
    const frames = holder.stack
        .filter(site => site.getFileName() === __filename && !site.isAsync())
        .map(site => `${site.getFunctionName() ?? "(anonymous)"} ${__filename}:${site.getEnclosingLineNumber()}`);
    fs.writeSync(1, `${++size} ${frames.join(" < ")}\n`);
    return Buffer.alloc(size);
}

function flush() {
    fs.writeSync(sink, announced());
}

class Journal {
    constructor() {
        flush();
    }
    größe() {
        this.写入();
    }
    写入() {
        flush();
    }
}

const shelves = { archive: {} };
shelves.archive.store = function () {
    flush();
};

function* numbers() {
    yield flush();
}

function descend(depth) {
    return depth ? descend(depth - 1) + 1 : flush();
}

// The optimiser inlines the first two into the third.
function inner(n) {
    if (n % 50000 === 7)
        flush();
    return n + 1;
}
function middle(n) {
    return inner(n) * 2;
}
function outer(n) {
    return middle(n) - 1;
}

function hot() {
    let sum = 0;
    for (let n = 0; n < 400000; n++)
        sum ^= outer(n);
    return sum;
}

// Closures die young, and others take their places.
function closures() {
    for (let i = 0; i < 20; i++) {
        const captured = new Array(20000).fill(i);
        const left = () => flush(captured), right = () => flush(captured);
        (i % 2 ? left : right)();
    }
}

async function everything() {
    flush();
    new Journal().größe();
    shelves.archive.store();
    Array.from(numbers());
    [1].forEach(() => flush());
    descend(300);
    for (let i = 0; i < 4; i++)
        hot();
    closures();
    await new Promise(resolve => setTimeout(resolve));
    flush();
    const worker = new Worker(__filename);
    await new Promise(resolve => worker.on("message", resolve));
    worker.unref();
}

function hang() {
    announced() && fs.readSync(fs.openSync("pipe", "r+"), Buffer.alloc(4242));
}

function odd() {
    return JSON.stringify(new Array(200).fill(1));
}
function even() {
    return JSON.parse(`[${"2,".repeat(200)}2]`);
}
function call_odd() {
    return odd().length;
}
function call_even() {
    return even().length;
}

// Each caller has a callee of its own, so a stack that mixes two moments shows.
function spin() {
    for (;;) {
        call_odd();
        call_even();
    }
}

async function obey() {
    const lines = require("readline").createInterface({ input: process.stdin });
    console.log("ready");
    for await (const scene of lines) {
        await null;
        await { everything, hang, spin }[scene]();
        console.log("done");
    }
}

function serve() {
    flush();
    parentPort.on("message", flush).postMessage("written");
}

if (isMainThread)
    obey();
else
    serve();
