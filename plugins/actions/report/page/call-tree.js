// All stacks as one tree. Node 0 is the root, and a node's number is above its parent's.

/**
 * @typedef {object} Code
 * @property {string} name
 * @property {string} module
 * @property {"kernel" | "label"} [kind]
 * @property {string} [file] where it is defined
 * @property {number} [line]
 * @property {string} [signature]
 * @property {string} [hint] tells it from others of its name
 */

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
        this.outer = this.#findRecursion();
    }

    /** For each node, the nearest of its callers that is the same function, or 0. */
    #findRecursion() {
        const { parents, codes, firstChild, nextSibling } = this;
        const outer = new Uint32Array(this.size);
        const active = new Uint32Array(this.functions.length);
        for (let node = firstChild[0]; node !== 0;) {
            outer[node] = active[codes[node]];
            active[codes[node]] = node;
            let next = firstChild[node];
            for (; next === 0 && node !== 0; node = parents[node]) {
                active[codes[node]] = outer[node];
                next = nextSibling[node];
            }
            node = next;
        }
        return outer;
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
     * For each node: the weight that ended in it while running, while waiting, and either way; the
     * weight that passed through it; and how much of that was waiting.
     * @param {Float64Array} running
     * @param {Float64Array} waits
     */
    sums(running, waits) {
        const own = running.slice();
        for (let node = 0; node < this.size; node++) own[node] += waits[node];
        const [total, waiting] = [own, waits].map(weights => this.accumulate(weights.slice()));
        return { running, waits, own, total, waiting };
    }

    /**
     * The last function of the program that led to a wait, unless it was a wait for a CPU.
     * @param {number} wait
     * @param {number} root
     */
    #waiter(wait, root) {
        let node = wait;
        while (node !== root && this.code(node).kind && this.code(node).name !== "[preempted]")
            node = this.parents[node];
        return node || wait;
    }

    /**
     * Each function's own and total weight, from `root` down.
     * @param {Float64Array} own
     * @param {number} root
     * @param {boolean} areWaits
     */
    byFunction(own, root, areWaits) {
        const { parents, codes, outer } = this;
        const total = this.accumulate(own.slice());
        const [owns, totals] = [0, 1].map(() => new Float64Array(this.functions.length));
        const inside = new Uint8Array(this.size);
        inside[root] = 1;
        for (let node = root || 1; node < this.size; node++) {
            inside[node] ||= inside[parents[node]];
            if (!inside[node] || total[node] === 0) continue;
            if (outer[node] < (root || 1)) totals[codes[node]] += total[node];
            if (own[node] > 0) owns[codes[areWaits ? this.#waiter(node, root) : node]] += own[node];
        }
        return { owns, totals, whole: total[root] };
    }

    /**
     * For each node, the weight through it of the stacks that hold any of the functions from there
     * on.
     * @param {boolean[]} chosen
     * @param {Float64Array} total
     */
    weightsThrough(chosen, total) {
        const weights = new Float64Array(this.size);
        for (let node = this.size - 1; node > 0; node--) {
            if (chosen[this.codes[node]]) weights[node] = total[node];
            weights[this.parents[node]] += weights[node];
        }
        return weights;
    }

    /**
     * The weight that each function hands to this one, and that it hands to each. In a recursion,
     * the outermost call has the caller and the innermost the callee, so nothing counts twice.
     * @param {number} code
     * @param {Sums} sums
     */
    neighbours(code, { own, total }) {
        const { parents, codes, outer } = this;
        const [callers, callees] = [0, 1].map(() => new Float64Array(this.functions.length));
        const calleeOf = new Uint32Array(this.size);
        let [self, whole] = [0, 0];
        for (let node = 1; node < this.size; node++) {
            const parent = parents[node];
            if (codes[node] !== code) {
                calleeOf[node] = codes[parent] === code ? codes[node] : calleeOf[parent];
                callees[calleeOf[node]] += own[node];
                continue;
            }
            self += own[node];
            if (outer[node] !== 0) continue;
            callers[codes[parent]] += total[node];
            whole += total[node];
        }
        callers[0] = callees[0] = 0;
        return { callers, callees, self, whole };
    }

    /**
     * A tree in which all calls of a function are one, and a way to carry weights over to it.
     * @param {number} code
     * @returns {View}
     */
    mergedAt(code) {
        const [parents, codes] = [[0], [0]];
        const images = new Uint32Array(this.size);
        /** @type {Map<number, number>} */
        const known = new Map();
        for (let node = 1; node < this.size; node++) {
            const parent = images[this.parents[node]];
            if (parent === 0 && this.codes[node] !== code) continue;
            const key = parent * this.functions.length + this.codes[node];
            images[node] = known.get(key) ?? parents.length;
            if (images[node] < parents.length) continue;
            known.set(key, images[node]);
            parents.push(parent);
            codes.push(this.codes[node]);
        }
        /** @param {Float64Array} weights */
        const carry = weights => {
            const carried = new Float64Array(parents.length);
            for (let node = 1; node < this.size; node++) carried[images[node]] += weights[node];
            carried[0] = 0;
            return carried;
        };
        const tree = new CallTree(Uint32Array.from(parents), Uint32Array.from(codes),
            this.functions);
        return { tree, carry };
    }
}

/** @typedef {Record<"running" | "waits" | "own" | "total" | "waiting", Float64Array>} Sums */
/** @typedef {{tree: CallTree, carry: (own: Float64Array) => Float64Array}} View */
