// The names of functions, where there may be too little room for them.
import { html } from "pavcore/dom.js";

/** @typedef {import("pavcore/call-tree.js").Code} Code */

/**
 * Where the last part of a qualified name begins; 0 if it has only one.
 * @param {string} name
 */
function methodStart(name) {
    let [depth, start] = [0, 0];
    for (const { 0: token, index } of name.matchAll(/\boperator\b|->|::(?!<)|[<>(){}[\]]/g)) {
        if (depth === 0 && token === "operator") break;
        if (depth === 0 && token === "::") start = index + token.length;
        depth += Number("<({[".includes(token)) - Number(">)}]".includes(token));
    }
    return start;
}

/**
 * A name whose namespaces and class give way before its method does.
 * @param {string} name
 */
export function fitted(name) {
    const start = methodStart(name);
    return start === 0 ? name : html("span", { class: "qualified" },
        html("span", { class: "scope" }, name.slice(0, start - 2)),
        html("span", { class: "method" }, name.slice(start - 2)));
}

/**
 * Such as "/src/log.c:41"; empty if it is unknown.
 * @param {Code} code
 */
export function definitionOf({ file, line }) {
    return line ? `${file}:${line}` : file ?? "";
}

/**
 * Its full name, its module and its definition, as far as they are known.
 * @param {Code} code
 */
export function describeCode(code) {
    return [code.signature ?? code.name, code.module, definitionOf(code)].filter(Boolean);
}

/**
 * Gives each function that shares its name a `hint` that tells it from the others.
 * @param {Code[]} functions
 */
export function hintAtNamesakes(functions) {
    /** @type {Map<string, Code[]>} */
    const byName = new Map();
    for (const code of functions) {
        if (!byName.has(code.name)) byName.set(code.name, []);
        byName.get(code.name)?.push(code);
    }
    /** @type {((code: Code) => string)[]} */
    const hints = [
        ({ name, signature }) => signature?.slice(name.length) ?? "",
        ({ module }) => module,
        code => definitionOf(code).replace(/.*\//, ""),
        definitionOf,
    ];
    for (const namesakes of byName.values()) {
        if (namesakes.length === 1) continue;
        const hint = hints.find(one => new Set(namesakes.map(one)).size === namesakes.length);
        for (const code of namesakes) code.hint = hint?.(code) ?? describeCode(code).join(" ");
    }
}
