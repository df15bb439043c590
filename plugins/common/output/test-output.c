/* What holds for every action that writes a file. */
#include "harness.h"

#include <unistd.h>

static const char *const outputs[] = {"chart", "folded", "influx", "json", "perfetto", "report"};

/* The last action starts after all the others, and fails to if `last` cannot be opened. */
static const struct outcome *run_over_earlier_files(const char *last)
{
    GString *pipeline = g_string_new("rules: ['row > 1 : json, chart, influx']\nactions:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        g_string_append_printf(pipeline, "- {plugin: %s, path: %s}\n", outputs[i],
                               write_file(outputs[i], "earlier\n"));
    g_string_append_printf(pipeline, "- {plugin: json, name: last, path: %s}\n", last);
    return run_pavcore("-c", write_file("p.yaml", keep(g_string_free(pipeline, FALSE))), "-i",
                       write_file("in.csv", "v\n1\n"), "--set", "folded.weight=row");
}

static void test_failed_start_spares_files(void)
{
    g_assert_no_errno(symlink("missing/file", "dangling"));
    const struct outcome *outcome = run_over_earlier_files("dangling");
    assert_status(outcome, 1);
    assert_lacks(outcome->err, "wrote");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        g_assert_cmpstr(read_file(outputs[i]), ==, "earlier\n");
}

static void test_run_without_findings_replaces_files(void)
{
    assert_status(run_over_earlier_files("/dev/null"), 0);
    g_assert_cmpstr(read_file("json"), ==, "");
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        if (strcmp(outputs[i], "chart") != 0)
            assert_lacks(read_file(outputs[i]), "earlier\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/output/failed-start-spares-files", test_failed_start_spares_files);
    add_test("/output/run-without-findings-replaces-files",
             test_run_without_findings_replaces_files);
    return g_test_run();
}
