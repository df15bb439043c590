#include <pavcore/helpers.h>

#include "baseline.h"
#include "common/output/json.h"
#include "detectors/relational/containers.h"

const char *const baseline_link_kinds[N_LINK_KINDS] = {
    [LINK_AFTER] = "after",
    [LINK_USED_BY] = "used-by",
    [LINK_MADE_BY] = "made-by",
    [LINK_GUARD] = "guard",
};

/* Fills in each routine's number in the file. */
static void put_functions(GString *out, const struct census *census,
                          const struct routines *routines, uint32_t *numbers)
{
    uint32_t written = 0;
    baseline_file_start_array(out, "functions");
    for (uint32_t i = 1; i < routines_count(routines); i++) {
        const struct routine *routine = routines_at(routines, i);
        if (!routine->built[BAD])
            continue;
        numbers[i] = ++written;
        baseline_file_start_line(out);
        json_put_member(out, "name", pav_text(routine->name));
        json_put_member(out, "probed", pav_bool(routine->probed[BAD]));
        if (census_read_unprobed(census, i) > 0)
            json_put_member(out, "samples", pav_uint(census_read_unprobed(census, i)));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void put_links(GString *out, const struct context *context, const uint32_t *numbers)
{
    baseline_file_start_array(out, "links");
    for (uint32_t i = 0; i < context->n_links; i++) {
        const struct link *link = &context->links[i];
        json_put_next(out);
        g_string_append_c(out, '{');
        json_put_member(out, "kind", pav_text(baseline_link_kinds[link->kind]));
        json_put_member(out, "slot", pav_uint(link->slot));
        json_put_member(out, "other",
                        pav_uint(link_names_context(link) ? link->other : numbers[link->other]));
        json_put_member(out, "count", pav_uint(link->count));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void put_context(GString *out, const struct context *context, const uint32_t *numbers)
{
    baseline_file_start_line(out);
    json_put_member(out, "parent", pav_uint(context->parent));
    json_put_member(out, "function", pav_uint(numbers[context->routine]));
    json_put_member(out, "calls", pav_uint(context->calls));
    json_put_member(out, "samples", pav_uint(context->samples));
    json_put_member(out, "squares", pav_float(context->squares));

    unsigned used = SPREAD_BUCKETS;
    while (used > 0 && context->spread[used - 1] == 0)
        used--;
    baseline_file_start_array(out, "spread");
    for (unsigned i = 0; i < used; i++) {
        json_put_next(out);
        json_put_uint(out, context->spread[i]);
    }
    g_string_append_c(out, ']');
    put_links(out, context, numbers);
    g_string_append_c(out, '}');
}

static void put_branches(GString *out, const struct census *census, const struct zoom *zoom)
{
    baseline_file_start_array(out, "branches");
    for (guint i = 0; i < zoom->branches->len; i++) {
        struct branch_mark mark = zoom_branch(zoom, i)->mark;
        baseline_file_start_line(out);
        json_put_member(out, "line", pav_int(mark.line));
        json_put_member(out, "ordinal", pav_uint(mark.ordinal));
        json_put_member(out, "condition", pav_uint(mark.condition));
        json_put_member(out, "taken", pav_uint(census_read_branch(census, i).taken));
        json_put_member(out, "passed", pav_uint(census_read_branch(census, i).passed));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static int compare_sites(const void *a, const void *b)
{
    const struct return_site *left = *(const struct return_site *const *)a;
    const struct return_site *right = *(const struct return_site *const *)b;
    if (left->caller != right->caller)
        return COMPARE(left->caller, right->caller);
    return left->offset != right->offset ? COMPARE(left->offset, right->offset)
                                         : COMPARE(left->callee, right->callee);
}

static void put_sites(GString *out, const struct census *census, const uint32_t *numbers)
{
    g_autoptr(GPtrArray) sites = table_values(census->sites);
    if (sites->len == 0)
        return;
    g_ptr_array_sort(sites, compare_sites);
    baseline_file_start_array(out, "sites");
    FOR_POINTERS (const struct return_site, site, sites) {
        baseline_file_start_line(out);
        json_put_member(out, "caller", pav_uint(numbers[site->caller]));
        json_put_member(out, "callee", pav_uint(numbers[site->callee]));
        json_put_member(out, "offset", pav_uint(site->offset));
        json_put_member(out, "calls", pav_uint(site->calls));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

void baseline_write(GString *out, const struct census *census, const struct routines *routines,
                    const char *program, const struct zoom *zoom)
{
    g_autofree uint32_t *numbers = g_new0(uint32_t, routines_count(routines));
    baseline_file_start(out, BASELINE_OF_CALLS);
    json_put_member(out, "program", pav_text(program));
    json_put_member(out, "events", pav_uint(census->events));
    json_put_member(out, "lost", pav_uint(census->lost));
    if (census->sample_period > 0)
        json_put_member(out, "sample_period", pav_uint(census->sample_period));
    json_put_member(out, "arguments", pav_text(census->arguments));
    json_put_member(out, "build_id", pav_text(census->build_id));
    if (census->duration > 0)
        json_put_member(out, "duration", pav_uint(census->duration));
    put_functions(out, census, routines, numbers);

    baseline_file_start_array(out, "contexts");
    for (uint32_t i = 1; i < tree_size(&census->tree); i++)
        put_context(out, tree_at(&census->tree, i), numbers);
    g_string_append_c(out, ']');
    put_sites(out, census, numbers);

    if (zoom) {
        json_put_member(out, "zoom", pav_text(routines_at(routines, zoom->routine)->name));
        put_branches(out, census, zoom);
    }
    g_string_append(out, "}\n");
}
