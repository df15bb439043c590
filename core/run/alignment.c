#include "run/alignment.h"

#include "base/message.h"

#define HARMLESS_GAP (60 * PAV_SECOND)

/* From its axis to nanoseconds since 1970. */
static int64_t offset_of(const struct source *source)
{
    return (int64_t)((uint64_t)source->origin_unix - (uint64_t)source->origin_time);
}

static bool all_have_begun(const struct graph *graph)
{
    FOR_EACH (const struct source, source, graph->sources)
        if (source->merged && !source->has_begun && !source->instance.ended)
            return false;
    return true;
}

/* A kernel's recording keeps its own axis, which others that have no time of day may share. */
static void align(struct graph *graph)
{
    int64_t reference = 0;
    FOR_EACH (const struct source, source, graph->sources)
        if (source->origin_unix && !reference)
            reference = offset_of(source);
    FOR_EACH (struct source, source, graph->sources) {
        if (source->origin_unix)
            source->shift = (int64_t)((uint64_t)offset_of(source) - (uint64_t)reference);
        source->origin_time = time_shifted(source->origin_time, source->shift);
    }
    graph->is_aligned = true;
    g_cond_broadcast(&graph->turn_changed);
}

int64_t alignment_shift(struct source *source)
{
    struct graph *graph = source->instance.graph;
    if (graph->sources->len == 1 || (graph->run.flags & PAV_RUN_LIVE) || !source->merged)
        return 0;
    source->has_begun = true;
    while (!graph->is_aligned && !all_have_begun(graph))
        g_cond_wait(&graph->turn_changed, &graph->lock);
    if (!graph->is_aligned)
        align(graph);
    return source->shift;
}

static bool has_span(const struct source *source)
{
    return source->has_origin && source->files->len > 0 && source->seen > 0;
}

/* How long after the end of one the other starts. */
static double gap_between(const struct source *one, const struct source *other)
{
    return (double)other->origin_time - (double)MAX(one->horizon, one->origin_time);
}

static const char *name_of(const struct source *source)
{
    return ((const struct pav_file *)source->files->pdata[0])->name;
}

static void warn_of_gap(const struct source *one, const struct source *other, double gap)
{
    const struct source *clockless = !one->origin_unix ? one : !other->origin_unix ? other : NULL;
    struct pav_value length = pav_float(gap);
    char text[PAV_NUMBER_TEXT];
    if (clockless)
        say(PAV_LOG_WARNING,
            "%s and %s cannot be aligned, as %s does not say at what time of day it was made; give "
            "a table "
            "dates and times, and record with `perf record -k monotonic`",
            name_of(one), name_of(other), name_of(clockless));
    else
        say(PAV_LOG_WARNING,
            "by their clocks, %s ends %s before %s starts; if they were made together, set TZ to "
            "the zone "
            "of the times that state none",
            name_of(one), pav_number_format(&length, "ns", text), name_of(other));
}

void alignment_check(const struct graph *graph)
{
    if (!graph->is_aligned)
        return;
    FOR_EACH (const struct source, one, graph->sources)
        FOR_EACH (const struct source, other, graph->sources)
            if (has_span(one) && has_span(other) && gap_between(one, other) > HARMLESS_GAP)
                warn_of_gap(one, other, gap_between(one, other));
}
