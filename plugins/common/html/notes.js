// What the console said about the run, and what the page itself lacks.
import { html, pageData } from "pavcore/dom.js";

/** @type {{text: string, warns: boolean}[]} */
const messages = pageData().messages;

/**
 * For the top of a page; false if there is nothing to warn of.
 * @param {string[]} own
 */
export function warnings(own) {
    const texts = [...messages.filter(({ warns }) => warns).map(({ text }) => text), ...own];
    return texts.length > 0 && html("ul", { class: "notes", "aria-label": "Notes" },
        texts.map(text => html("li", {}, text)));
}

/** For its end. */
export function summary() {
    return html("footer", { class: "muted message" },
        messages.filter(({ warns }) => !warns).map(({ text }) => html("p", {}, text)));
}
