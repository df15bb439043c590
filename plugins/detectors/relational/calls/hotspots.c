#include "hotspots.h"

#include <stdlib.h>

#include "detectors/relational/containers.h"

#define MAX_ROWS 128

/* Every `stride`th sample of a routine. When there are too many, the stride doubles. */
struct kept {
    const struct pav_row *rows[MAX_ROWS];
    unsigned n_rows;
    unsigned stride_bits;
    uint64_t n_seen;
};

struct hotspots {
    struct pav_instance *self;
    GHashTable *by_routine;
};

struct hotspots *hotspots_new(struct pav_instance *self)
{
    return g_memdup2(&(struct hotspots){self, pair_table_new(g_free)}, sizeof(struct hotspots));
}

void hotspots_free(struct hotspots *hotspots)
{
    if (!hotspots)
        return;
    g_autoptr(GPtrArray) all = table_values(hotspots->by_routine);
    FOR_POINTERS (const struct kept, kept, all) {
        for (unsigned i = 0; i < kept->n_rows; i++)
            hotspots->self->host->row_unref(kept->rows[i]);
    }
    g_hash_table_unref(hotspots->by_routine);
    g_free(hotspots);
}

void hotspots_take(struct hotspots *hotspots, uint32_t routine, const struct pav_batch *batch,
                   uint32_t row)
{
    const struct pav_host *host = hotspots->self->host;
    struct kept *kept = table_ensure(hotspots->by_routine, GUINT_TO_POINTER(routine), sizeof *kept);
    if (kept->n_seen++ % (UINT64_C(1) << kept->stride_bits) != 0)
        return;
    if (kept->n_rows == MAX_ROWS) {
        kept->n_rows /= 2;
        kept->stride_bits++;
        for (unsigned i = 0; i < kept->n_rows; i++) {
            host->row_unref(kept->rows[2 * i + 1]);
            kept->rows[i] = kept->rows[2 * i];
        }
    }
    kept->rows[kept->n_rows++] = host->retain(hotspots->self, batch, row);
}

static bool is_opaque(const struct pav_frame *frame)
{
    return (frame->flags & PAV_FRAME_KERNEL) || !frame->module || !frame->function ||
           object_is_runtime(frame->module) || source_is_foreign(frame->file);
}

/* The innermost frame that a user could change. */
static struct hotspot locate(const struct pav_frames *stack, const char *program)
{
    struct hotspot spot = {0};
    for (uint64_t i = 0; stack && i < stack->count; i++) {
        const struct pav_frame *frame = stack->frames[i];
        if (is_opaque(frame)) {
            spot.callee = frame->flags & PAV_FRAME_INLINED ? spot.callee : frame->function;
            continue;
        }
        spot.function = frame->function;
        spot.line = (struct source_line){frame->file, frame->line};
        if (PAV_HAS(frame, path) && g_strcmp0(frame->path, program) != 0)
            spot.library = frame->path;
        while (i + 1 < stack->count && (stack->frames[i]->flags & PAV_FRAME_INLINED))
            spot.host = stack->frames[++i]->function;
        break;
    }
    return spot;
}

struct hotspot hotspots_find(const struct hotspots *hotspots, uint32_t routine, const char *program)
{
    const struct kept *kept = g_hash_table_lookup(hotspots->by_routine, GUINT_TO_POINTER(routine));
    g_autofree char *real = realpath(program, NULL);
    struct hotspot spots[MAX_ROWS];
    unsigned count = kept ? kept->n_rows : 0;
    for (unsigned i = 0; i < count; i++)
        spots[i] = locate(hotspots->self->host->row_frames(kept->rows[i]), real);

    /* The commonest function, then its commonest line, and then the commonest callee there. */
    struct hotspot best = {0};
    uint64_t most = 0;
    for (unsigned i = 0; i < count; i++) {
        uint64_t functions = 0, lines = 0, callees = 0;
        for (unsigned j = 0; spots[i].function && j < count; j++) {
            bool same_function = g_strcmp0(spots[i].function, spots[j].function) == 0;
            bool same_line = same_function && spots[i].line.number == spots[j].line.number;
            functions += same_function;
            lines += same_line;
            callees += same_line && g_strcmp0(spots[i].callee, spots[j].callee) == 0;
        }
        uint64_t votes = (functions * MAX_ROWS + lines) * MAX_ROWS + callees;
        if (votes > most) {
            most = votes;
            best = spots[i];
        }
    }
    return best;
}
