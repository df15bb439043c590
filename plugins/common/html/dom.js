// Building a page. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {(event: any) => void} Listener */
/** @typedef {Record<string, string | number | boolean | undefined | Listener>} Attributes */

/**
 * @param {Element} node
 * @param {Attributes} attributes
 */
function assign(node, attributes) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
        else if (value !== undefined) node.setAttribute(name, String(value));
    }
}

/**
 * An element. A function among the attributes, such as `onclick`, becomes a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);
    assign(node, attributes);
    for (const child of children.flat()) if (child) node.append(child);
    return node;
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 */
export function svg(tag, attributes) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    assign(node, attributes);
    return node;
}

/**
 * A share from 0 to 1 as a CSS length.
 * @param {number} share
 */
export function percent(share) {
    return `${(share * 100).toFixed(3)}%`;
}

/** @type {any} */
let data;

/**
 * What the plugin put into the page.
 * @returns {any}
 */
export function pageData() {
    data ??= JSON.parse(document.getElementById("data")?.textContent ?? "");
    return data;
}

/**
 * Turns a button off or on. Unlike `disabled`, this leaves it the keyboard's focus.
 * @param {HTMLElement} button
 * @param {boolean} off
 */
export function disable(button, off) {
    button.setAttribute("aria-disabled", String(off));
    return button;
}

addEventListener("click", event => {
    if (event.target instanceof Element && event.target.closest("[aria-disabled=true]"))
        event.stopPropagation();
}, { capture: true });

/**
 * Replaces an element's children. If one had the focus, that goes to its successor with the same
 * id, or else to the element.
 * @param {HTMLElement} element
 * @param {...(Node | string)} children
 */
export function refill(element, ...children) {
    const focused = element.contains(document.activeElement) ? document.activeElement : null;
    element.replaceChildren(...children);
    if (!focused) return;
    element.tabIndex = -1;
    (document.getElementById(focused.id) ?? element).focus({ preventScroll: true });
}

/**
 * A titled box.
 * @param {string} title
 * @param {Child[]} tools shown beside the title
 * @param {...(Child | Child[])} children
 */
export function card(title, tools, ...children) {
    const heading = html("div", { class: "toolbar" }, html("h2", {}, title), tools);
    return html("section", { class: "card" }, heading, ...children);
}

/**
 * Makes a heading sort the rows: the largest first, and on a second click the smallest.
 * @param {HTMLElement} heading
 * @param {HTMLElement[]} rows
 * @param {unknown[]} keys one for each row; a row that has none comes last
 */
function sortOnClick(heading, rows, keys) {
    /** @type {(a: unknown, b: unknown) => number} */
    const compare = (a, b) => (typeof a === "number" && typeof b === "number"
        ? a - b : String(a).localeCompare(String(b), undefined, { numeric: true }));
    const absent = keys.map(key => Number(key === undefined || key === null));
    const onclick = () => {
        const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
        for (const other of heading.parentElement?.children ?? [])
            other.removeAttribute("aria-sort");
        heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
        const order = [...rows.keys()]
            .sort((a, b) => absent[a] - absent[b] || sign * compare(keys[a], keys[b]));
        rows[0]?.parentElement?.append(...order.map(i => rows[i]));
    };
    heading.replaceChildren(html("button", { class: "sort", onclick }, heading.textContent));
}

/**
 * A table that scrolls if it is long. It can be sorted by each column that has `keys`.
 * @param {{name: string, numeric?: boolean, keys?: unknown[]}[]} columns
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
    const align = columns.map(column => ({ class: column.numeric ? "number" : undefined }));
    const headings = columns.map((column, i) => html("th", align[i], column.name));
    const body = rows.map(row => html("tr", {}, row.map((cell, i) => html("td", align[i], cell))));
    for (const [i, { keys }] of columns.entries())
        if (keys && body.length > 1) sortOnClick(headings[i], body, keys);
    return html("div", { class: "scroll" },
        html("table", {}, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, body)));
}

/**
 * The bar at the top of a page, with a switch between light and dark.
 * @param {string} title
 * @param {string} subtitle
 * @param {Child[]} tools
 */
export function banner(title, subtitle, tools = []) {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const follow = () => root.classList.toggle("dark", system.matches);
    system.addEventListener("change", follow);
    follow();

    const label = "Switch between light and dark";
    const onclick = () => root.classList.toggle("dark");
    return html("header", {},
        html("div", { class: "title" }, html("h1", { title }, title), html("p", {}, subtitle)),
        tools,
        html("button", { id: "theme", title: label, "aria-label": label, onclick }, "◐"));
}

const tip = html("div", { class: "tip", role: "tooltip", hidden: true });

/**
 * Shows lines of text beside the pointer; with no lines, hides them.
 * @param {{clientX: number, clientY: number}} pointer
 * @param {string[]} lines
 */
export function showTip({ clientX, clientY }, lines) {
    const gap = 14;
    tip.hidden = lines.length === 0;
    tip.replaceChildren(...lines.map(line => html("div", {}, line)));
    document.body.append(tip);
    const fitsBelow = clientY + gap + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(0, Math.min(clientX + gap, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${fitsBelow ? clientY + gap : clientY - gap - tip.offsetHeight}px`;
}

export function hideTip() {
    tip.hidden = true;
}
