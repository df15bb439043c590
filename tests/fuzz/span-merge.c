#include "targets.h"

#include "../../sdk/span/internal.h"

#include <glib.h>
#include <unistd.h>

/* What a child left must never spoil its parent's dump. */
void fuzz_span_merge(const char *path)
{
    struct pav_span_import *child = pav_span_import_read(path);
    if (!child)
        return;
    unlink("merged.json");
    g_assert_no_errno(
        pav_span_write("merged.json", &(struct pav_span_clock){.baseline = 1.7e9}, NULL, child));
    struct pav_span_import *merged = pav_span_import_read("merged.json");
    g_assert(merged && merged->n_spans == child->n_spans);
    pav_span_import_free(merged);
    pav_span_import_free(child);
}
