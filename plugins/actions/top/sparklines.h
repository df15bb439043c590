/* Several histograms as one short line each, on one axis. */
#pragma once

#include <glib.h>

/* A text for each of `findings`, and the axis in words, to g_free; NULL if none has a histogram. */
GPtrArray *sparklines_draw(const GPtrArray *findings, char **range);
