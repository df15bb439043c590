/* The text that is redrawn in place on standard output, which is a terminal. All instances of top
 * share it, each from its own thread.
 *
 * The cursor stays above that text. So a redraw never erases what anybody else has written, and
 * the terminal is left in no special mode if pavcore is stopped or killed. */
#pragma once

#include "common/output/file.h"

struct screen_room {
    size_t width;
    size_t height; /* Of one panel. */
};

/* Whether standard output is a terminal on which this process can redraw. */
bool screen_is_usable(void);

/* A rule's part of the screen. Panels are in the order of their names. */
struct panel *panel_new(const char *name);
/* Takes NULL. */
void panel_free(struct panel *panel);
/* Takes over `text`, whose lines each end with a line feed. */
void panel_set(struct panel *panel, GString *text);

struct screen_room screen_room(void);
/* Writes `lasting` for good, and the panels below it. Lines are cut to fit. `lasting` is NULL, or
 * ends with an empty line, on which the cursor comes to rest. */
int32_t screen_draw(struct output_file *file, const char *lasting);
