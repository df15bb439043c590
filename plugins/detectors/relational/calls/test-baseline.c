/* What the first release saved must always mean the same. Never change the stored files. */
#include "baseline.h"
#include "harness.h"

#define STORED "tests/sdk/v1/baseline-links.json"

static struct routines routines;
static GError *error;

/* Reads the stored baseline after a jq filter, or as it is. */
static struct baseline *load(const char *filter)
{
    const char *path = source_path(STORED);
    if (filter)
        path = write_file("edited.json", run_program("jq", filter, path)->out);
    routines_clear(&routines);
    routines_init(&routines);
    g_clear_error(&error);
    return baseline_load(path, &routines, &error);
}

static uint32_t routine(const char *name)
{
    return routines_find(&routines, name);
}

/* The context at the end of a path of calls from handle_request. */
static uint32_t context_at(const struct tree *tree, const char *const *path)
{
    uint32_t context = tree_find(tree, CONTEXT_ROOT, routine("main"));
    context = tree_find(tree, context, routine("handle_request"));
    for (; *path; path++)
        context = tree_find(tree, context, routine(*path));
    g_assert_cmpuint(context, !=, CONTEXT_NONE);
    return context;
}

static uint64_t links(const struct tree *tree, uint32_t context, struct link link)
{
    return context_count_link(tree_at(tree, context), link);
}

static void check_contexts(const struct tree *tree)
{
    uint32_t alloc = context_at(tree, ARGS("gc_alloc"));
    uint32_t note = context_at(tree, ARGS("debug_note"));
    uint32_t mark = context_at(tree, ARGS("gc_alloc", "collect", "scan_range", "mark_object"));
    g_assert_cmpuint(tree_size(tree), ==, 10);
    g_assert_cmpuint(tree_total_calls(tree), ==, 17148);

    const struct context *marks = tree_at(tree, mark);
    const uint64_t spread[SPREAD_BUCKETS] = {[0] = 30, [6] = 60};
    g_assert_cmpuint(marks->calls, ==, 2424);
    g_assert_cmpuint(marks->samples, ==, 1);
    g_assert_cmpfloat(marks->squares, ==, 95586);
    g_assert_cmpmem(marks->spread, sizeof marks->spread, spread, sizeof spread);

    uint32_t gc_alloc = routine("gc_alloc");
    g_assert_cmpuint(links(tree, note, (struct link){LINK_AFTER, 0, alloc}), ==, 59);
    g_assert_cmpuint(links(tree, note, (struct link){LINK_GUARD, SIGN_POSITIVE, gc_alloc}), ==, 59);
    g_assert_cmpuint(links(tree, mark, (struct link){LINK_MADE_BY, 0, gc_alloc}), ==, 2394);
    g_assert_cmpuint(links(tree, alloc, (struct link){LINK_USED_BY, SLOT_RESULT, mark}), ==, 697);
}

static void check_contents(struct baseline *baseline)
{
    g_assert_no_error(error);
    g_assert_cmpstr(baseline->program, ==, "/opt/gc_false_roots");
    g_assert_cmpuint(baseline->census.events, ==, 34296);
    g_assert_cmpuint(baseline->census.lost, ==, 0);
    g_assert_cmpuint(baseline->census.sample_period, ==, 1003009);

    g_assert_cmpuint(routines_count(&routines), ==, 11);
    g_assert_true(routines_at(&routines, routine("sweep"))->probed[GOOD]);
    g_assert_false(routines_at(&routines, routine("visit_payload"))->probed[GOOD]);
    g_assert_cmpuint(census_read_unprobed(&baseline->census, routine("visit_payload")), ==, 22);
    check_contexts(&baseline->census.tree);

    g_assert_cmpstr(baseline->zoomed, ==, "mark_object");
    g_assert_cmpuint(baseline->branches->len, ==, 1);
    const struct saved_branch *branch = &g_array_index(baseline->branches, struct saved_branch, 0);
    g_assert_cmpint(branch->mark.line, ==, 1);
    g_assert_cmpuint(branch->mark.ordinal, ==, 0);
    g_assert_cmpuint(branch->mark.condition, ==, 4);
    g_assert_cmpuint(branch->count.taken, ==, 2424);
    g_assert_cmpuint(branch->count.passed, ==, 0);
    baseline_free(baseline);
}

static void test_first_release(void)
{
    check_contents(load(NULL));
}

static void test_additions_are_ignored(void)
{
    check_contents(load("walk(if type == \"object\" then {later: {a: [1]}} + . else . end)"));
    check_contents(load(".contexts[].links |= [range(100) | {kind: \"later\"}] + ."));
}

static void assert_refused(const char *filter, const char *words)
{
    g_assert_null(load(filter));
    assert_contains(error->message, words);
}

static void test_refusals(void)
{
    assert_refused(".version = 2", "version 2, which needs a later pavcore");
    assert_refused("del(.version)", "no format version");
    assert_refused("del(.format)", "not a baseline");
    assert_refused(".contexts[2].calls = -1",
                   "\"calls\" is missing or out of range in number 3 of its contexts");
}

static void test_thinning_samples(void)
{
    struct baseline *baseline = load(NULL);
    struct census *census = &baseline->census;
    const uint64_t period = census->sample_period;
    census_thin_samples(census, period / 2);
    g_assert_cmpuint(census_read_unprobed(census, routine("visit_payload")), ==, 22);
    census_thin_samples(census, period * 2);
    g_assert_cmpuint(census_read_unprobed(census, routine("visit_payload")), ==, 11);
    g_assert_cmpuint(census->sample_period, ==, period * 2);
    baseline_free(baseline);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/relational/baseline/first-release", test_first_release);
    add_test("/relational/baseline/additions-are-ignored", test_additions_are_ignored);
    add_test("/relational/baseline/refusals", test_refusals);
    add_test("/relational/baseline/thinning-samples", test_thinning_samples);
    return g_test_run();
}
