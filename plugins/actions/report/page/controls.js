// Controls that several views use.
import { html } from "pavcore/dom.js";
import * as state from "pavcore/state.js";

/** @typedef {{value: string, label: string}} Choice */

/**
 * Buttons that set a key of the state. The first is the default.
 * @param {string} key
 * @param {Choice[]} choices
 */
export function switcher(key, choices) {
    const buttons = choices.map(({ value, label }, i) =>
        html("button", { value, onclick: () => state.set({ [key]: i > 0 ? value : "" }) }, label));
    state.watch([key], () => {
        const chosen = Math.max(0, choices.findIndex(({ value }) => value === state.get(key)));
        buttons.forEach((button, i) => button.setAttribute("aria-pressed", String(i === chosen)));
    });
    return html("div", { id: key, class: "switcher", role: "group", "aria-label": key }, buttons);
}

/**
 * Replaces an element's children. If the focus was among them, it goes to the one with the same
 * `data-key`, or else to the element.
 * @param {HTMLElement} element
 * @param {...import("pavcore/dom.js").Child} children
 */
export function refill(element, ...children) {
    const hadFocus = element.contains(document.activeElement);
    const key = document.activeElement?.getAttribute("data-key");
    element.replaceChildren(...children.flatMap(child => child || []));
    if (!hadFocus) return;
    const heir = [...element.querySelectorAll("[data-key]")]
        .find(candidate => candidate.getAttribute("data-key") === key);
    element.tabIndex = -1;
    (heir instanceof HTMLElement ? heir : element).focus({ preventScroll: true });
}

/**
 * Unlike `disabled`, this lets the button keep the focus.
 * @param {HTMLButtonElement} button
 * @param {boolean} disabled
 */
export function disable(button, disabled) {
    button.setAttribute("aria-disabled", String(disabled));
}

/**
 * @param {string[][]} entries for each, the name of a CSS variable and what that colour means
 */
export function legend(entries) {
    return html("div", { class: "legend" }, entries.map(([name, label]) =>
        html("span", { style: `--colour:var(--${name})` }, label)));
}
