// Selecting a range by dragging across an element.

const LEAST_DRAG = 4; // Pixels. Anything shorter is a click.

/**
 * How far across an element the pointer is, from 0 to 1.
 * @param {Element} element
 * @param {{clientX: number}} pointer
 */
export function placeOf(element, { clientX }) {
    const box = element.getBoundingClientRect();
    return Math.min(1, Math.max(0, (clientX - box.left) / box.width));
}

/**
 * All places run from 0 to 1.
 * @param {HTMLElement} element
 * @param {object} listeners
 * @param {(from: number, to: number) => void} listeners.drag as the pointer moves
 * @param {(from: number, to: number) => void} listeners.drop when it is released
 * @param {(place: number) => void} [listeners.click] if it was released without moving
 */
export function brush(element, { drag, drop, click }) {
    element.classList.add("brush");
    element.addEventListener("pointerdown", down => {
        if (down.button !== 0) return;
        const onButton = down.target instanceof Element && down.target.closest("button");
        const start = placeOf(element, down);
        const listening = new AbortController();
        const { signal } = listening;
        let dragging = false;
        /** @type {(event: PointerEvent) => [number, number]} */
        const span = event => {
            const end = placeOf(element, event);
            return [Math.min(start, end), Math.max(start, end)];
        };

        addEventListener("pointermove", move => {
            dragging ||= Math.abs(move.clientX - down.clientX) >= LEAST_DRAG;
            if (dragging) drag(...span(move));
        }, { signal });
        addEventListener("pointerup", up => {
            listening.abort();
            if (dragging) drop(...span(up));
            else if (!onButton) click?.(start);
        }, { signal });
        addEventListener("pointercancel", () => listening.abort(), { signal });
    });
}
