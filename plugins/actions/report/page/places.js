// The lines of source that stacks pass through. places.h describes them.

export class Places {
    /** @param {number} count */
    constructor(count) {
        this.callers = new Uint32Array(count);
        this.nodes = new Uint32Array(count);
        this.lines = new Uint32Array(count);
    }

    /**
     * For each line of a function, the weight of the stacks that end there, and that pass there.
     * @param {import("pavcore/call-tree.js").CallTree} tree
     * @param {number} code
     * @param {Float64Array} weights of the stacks that end in each place
     */
    byLine(tree, code, weights) {
        const { callers, nodes, lines } = this;
        /** @type {Map<number, {own: number, total: number, lastStack: number}>} */
        const sums = new Map();
        const innermost = new Uint32Array(lines.length); // In the function, on each stack.
        for (let place = 1; place < lines.length; place++) {
            const isInside = lines[place] > 0 && tree.codes[nodes[place]] === code;
            innermost[place] = isInside ? place : innermost[callers[place]];
            if (weights[place] === 0) continue;
            for (let at = innermost[place]; at !== 0; at = innermost[callers[at]]) {
                const sum = sums.get(lines[at]) ?? { own: 0, total: 0, lastStack: 0 };
                sums.set(lines[at], sum);
                if (at === place) sum.own += weights[place];
                // A recursion passes a line many times, and counts once.
                if (sum.lastStack !== place) sum.total += weights[place];
                sum.lastStack = place;
            }
        }
        return sums;
    }
}
