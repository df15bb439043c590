/* A page in headless Chromium. The test fails if a script of the page throws, or if a selector
 * matches nothing. Whatever these functions return lives until the test ends. */
#pragma once

#include "harness.h"

struct browser;

/* `path` may end in a #fragment. Skips the test, and returns NULL, if there is no Chromium. */
struct browser *browser_open(const char *path);
/* Likewise in Firefox, where a script that throws shows only by what the page lacks. The only key
 * with a name is "Enter", and there is no browser_resize. */
struct browser *browser_open_in_firefox(const char *path);
/* Sets the width of the page in pixels, and waits until it has been drawn. */
void browser_resize(struct browser *browser, int width);
/* Loads a page afresh. */
void browser_load(struct browser *browser, const char *path);

/* The value of a JavaScript expression, as text. */
const char *browser_eval(struct browser *browser, const char *expression);
/* The text of all elements that a CSS selector matches, a line for each; empty if there are none.
 */
const char *browser_text(struct browser *browser, const char *selector);

/* Each uses the mouse on the first element that matches. */
void browser_click(struct browser *browser, const char *selector);
/* `from` and `to` run from 0 at its left edge to 1 at its right. */
void browser_drag(struct browser *browser, const char *selector, double from, double to);
/* Presses a key, such as "a", "Enter" or "ArrowDown", on the element that has the focus. */
void browser_press(struct browser *browser, const char *key);
