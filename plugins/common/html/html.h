/* Self-contained pages: scripts, styles and data in one file that needs no server and no network.
 *
 * A page is a set of JavaScript modules, which import each other as "pavcore/NAME.js", and one
 * JSON object, which they get from pageData(). Build it with common/output/json.h. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

/* A module or a style sheet. The script `embed` makes arrays of these that end with a zeroed one.
 */
struct html_asset {
    const char *name;
    const char *text;
};

/* Opens a page's JSON object, with its `title`, the console's `messages` and, if that is known,
 * when the run `started` and its `clock`. A NULL title is what was watched. */
GString *html_data_new(struct pav_instance *self, const char *title);
/* How many events the run's sources have lost so far, as the console's summary counts them. */
uint64_t html_count_lost(struct pav_instance *self);
/* Appends a finding's members, as finding.js describes them, to an open object. */
void html_put_finding(GString *data, struct pav_instance *self, const struct pav_finding *finding);
/* Appends its `buckets`, as histogram.js describes them; there may be none. */
void html_put_buckets(GString *data, const struct pav_finding *finding);
/* Appends the `title` and `description` of the detector that made a finding. */
void html_put_detector(GString *data, const struct pav_finding *finding);
/* Closes `data` and appends a page that runs the module `main`, one of `assets`. */
void html_render(GString *page, const struct html_asset *assets, const char *main, GString *data);
/* Likewise to a file. Blocks. On failure it gives the core the reason and returns PAV_ERROR. */
int32_t html_write(struct pav_instance *self, const char *path, const struct html_asset *assets,
                   const char *main, GString *data);
