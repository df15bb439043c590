/* Holds the detector to the known answers of the programs in samples/. */
#include "harness.h"

static JsonObject *expected;

static const char *sample(void)
{
    const char *file = text_at(expected, "program");
    return workload(keep(g_strndup(file, strcspn(file, "."))));
}

/* With a seed that the answers were not made with. */
static const struct outcome *run_sample(const char *option, const char *mode, const char *seed)
{
    const char *zoom = json_object_has_member(expected, "zoom")
                           ? text_at(expected, "zoom", "function")
                           : "render_page";
    const struct outcome *outcome =
        run_pavcore("-c", "relational", "--set", option, "--set",
                    format("relational.zoom=%s", zoom), "--", sample(), mode, seed);
    assert_status(outcome, 0);
    return outcome;
}

static void assert_near(JsonObject *finding, const char *key, double wanted)
{
    g_assert_cmpfloat_with_epsilon(double_at(finding, "details", key), wanted, 0.15 * wanted);
}

static void assert_top_relation(JsonObject *finding)
{
    for (const char *const *key = ARGS("kind", "event", "reference", "relation"); *key; key++)
        g_assert_cmpstr(text_at(finding, "details", *key), ==, text_at(expected, "top", *key));
    g_assert_cmpint(int_at(finding, "details", "rank"), ==, 1);
    assert_near(finding, "good_mean", double_at(expected, "top", "good_mean"));
    assert_near(finding, "bad_mean", double_at(expected, "top", "bad_mean"));
    g_assert_cmpfloat(double_at(finding, "details", "share"), >, 0.3);
}

static void check_root_cause(const struct outcome *bad)
{
    g_assert_cmpuint(count_findings(bad), ==, 2);
    assert_top_relation(finding_at(bad, 0));
    for (const char *const *key = ARGS("guard", "via_key"); *key; key++) {
        if (json_object_has_member(expected, *key))
            g_assert_cmpstr(text_at(finding_at(bad, 0), "details", *key), ==,
                            text_at(expected, *key));
    }
    const char *branch =
        format("%s:%d", text_at(expected, "program"), (int)int_at(expected, "zoom", "line"));
    g_assert_cmpstr(text_at(finding_at(bad, 1), "details", "location"), ==, branch);
    assert_contains(bad->out, "From cause to symptom");
    assert_contains(read_file("pavcore-report.html"), "Cause 1: ");
}

static void check_flip(void)
{
    const struct outcome *flip = run_pavcore("-c", "relational", "--", sample(), "flip");
    assert_status(flip, 0);
    g_assert_cmpuint(count_findings(flip), ==, 1);
    assert_top_relation(finding_at(flip, 0));
}

static void check_sample(const char *program)
{
    if (!need_root())
        return;
    JsonNode *answers =
        parse_json(read_file(source_path("plugins/detectors/relational/samples/expected.json")));
    JsonArray *cases = json_object_get_array_member(json_node_get_object(answers), "cases");
    guint index = 0;
    do
        expected = json_array_get_object_element(cases, index++);
    while (!g_str_equal(text_at(expected, "program"), program));

    run_sample("relational.save=good.json", "good", "3");
    g_assert_cmpuint(count_findings(run_sample("relational.baseline=good.json", "good", "4")), ==,
                     0);

    const struct outcome *bad = run_sample("relational.baseline=good.json", "bad", "5");
    JsonObject *first = finding_at(bad, 0);
    g_assert_cmpstr(text_at(first, "details", "verdict"), ==, text_at(expected, "verdict"));
    g_assert_cmpstr(text_at(first, "details", "symptom"), ==, text_at(expected, "symptom"));
    assert_near(first, "input_growth", double_at(expected, "input_growth"));
    assert_lacks(bad->out, "debug_note");
    if (g_str_equal(text_at(expected, "verdict"), "root_cause"))
        check_root_cause(bad);
    if (json_object_has_member(expected, "flip_args"))
        check_flip();
}

static void test_false_roots(void)
{
    check_sample("gc_false_roots.c");
}

static void test_invalidation(void)
{
    check_sample("cache_invalidation.c");
}

static void test_batch_lost(void)
{
    check_sample("batch_lost.c");
}

static void test_fanout(void)
{
    check_sample("queue_fanout.c");
}

static void test_more_input(void)
{
    check_sample("null_more_input.c");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/relational/samples/false-roots", test_false_roots);
    add_test("/relational/samples/invalidation", test_invalidation);
    add_test("/relational/samples/batch-lost", test_batch_lost);
    add_test("/relational/samples/fanout", test_fanout);
    add_test("/relational/samples/more-input", test_more_input);
    return g_test_run();
}
