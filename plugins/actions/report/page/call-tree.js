// All stacks as one tree. Node 0 is the root, and a node's number is above its parent's.

/** @typedef {{name: string, module: string, kind?: "kernel" | "label"}} Code */

export class CallTree {
    /**
     * @param {Uint32Array} parents
     * @param {Uint32Array} codes for each node, an index into `functions`
     * @param {Code[]} functions
     */
    constructor(parents, codes, functions) {
        this.parents = parents;
        this.codes = codes;
        this.functions = functions;
        this.size = parents.length;
        // Linked lists, which 0 ends.
        this.firstChild = new Uint32Array(this.size);
        this.nextSibling = new Uint32Array(this.size);
        for (let node = this.size - 1; node > 0; node--) {
            this.nextSibling[node] = this.firstChild[parents[node]];
            this.firstChild[parents[node]] = node;
        }
        this.recursive = this.#findRecursion();
    }

    /** Marks each node whose function is also one of its callers. */
    #findRecursion() {
        const { parents, codes, firstChild, nextSibling } = this;
        const recursive = new Uint8Array(this.size);
        const active = new Uint32Array(this.functions.length);
        for (let node = firstChild[0]; node !== 0;) {
            recursive[node] = Number(active[codes[node]]++ > 0);
            let next = firstChild[node];
            for (; next === 0 && node !== 0; node = parents[node]) {
                active[codes[node]]--;
                next = nextSibling[node];
            }
            node = next;
        }
        return recursive;
    }

    /** @param {number} node */
    code(node) {
        return this.functions[this.codes[node]];
    }

    /** @param {number} node */
    children(node) {
        const children = [];
        for (let child = this.firstChild[node]; child !== 0; child = this.nextSibling[child])
            children.push(child);
        return children;
    }

    /**
     * The nodes from the root down to this one.
     * @param {number} node
     */
    path(node) {
        const path = [node];
        while (node !== 0) path.push(node = this.parents[node]);
        return path.reverse();
    }

    /**
     * Adds each node's weight to those of all its callers, in place.
     * @param {Float64Array} weights
     */
    accumulate(weights) {
        const { parents } = this;
        for (let node = this.size - 1; node > 0; node--) weights[parents[node]] += weights[node];
        return weights;
    }

    /**
     * Each function's own and total weight. A wait counts as the own time of the last function of
     * the program that led to it.
     * @param {import("pavcore/recording.js").Sums} sums
     */
    byFunction({ own, total, waiting }) {
        const { parents, codes, functions, recursive } = this;
        const [owns, totals] = [0, 1].map(() => new Float64Array(functions.length));
        for (let node = 1; node < this.size; node++) {
            if (!recursive[node]) totals[codes[node]] += total[node];
            if (own[node] === 0) continue;
            let owner = node;
            if (waiting[node] === total[node])
                while (owner !== 0 && functions[codes[owner]].kind) owner = parents[owner];
            owns[codes[owner || node]] += own[node];
        }
        return { owns, totals };
    }

    /**
     * The weight of the stacks that hold any of the functions.
     * @param {boolean[]} chosen
     * @param {Float64Array} own
     */
    weightThrough(chosen, own) {
        const through = new Uint8Array(this.size);
        let weight = 0;
        for (let node = 1; node < this.size; node++) {
            through[node] = through[this.parents[node]] || Number(chosen[this.codes[node]]);
            weight += through[node] * own[node];
        }
        return weight;
    }
}
