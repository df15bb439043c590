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

static void test_inputs_are_never_overwritten(void)
{
    static const char *const outputs_given[][2] = {
        {"--audit", "link"}, {"--stats", "p.yaml"}, {"--set", "chart.path=./in.csv"}};
    const char *pipeline = "rules: ['row > 1 : chart']", *table = "v\n2\n";
    g_assert_no_errno(symlink(write_file("in.csv", table), "link"));
    for (size_t i = 0; i < G_N_ELEMENTS(outputs_given); i++) {
        const struct outcome *outcome =
            run_pavcore("-c", write_file("p.yaml", pipeline), "-i", "in.csv", outputs_given[i][0],
                        outputs_given[i][1]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, "write to another file");
        g_assert_cmpstr(read_file("in.csv"), ==, table);
        g_assert_cmpstr(read_file("p.yaml"), ==, pipeline);
    }
}

static void test_dev_stdout_keeps_a_log(void)
{
    write_file("in.csv", "v\n2\n");
    write_file("log", "earlier\n");
    assert_status(
        run_shell("pavcore -i in.csv -r row --audit /dev/stdout --stats /dev/stdout >>log"), 0);
    g_assert_true(g_str_has_prefix(read_file("log"), "earlier\n"));
    assert_contains(read_file("log"), "\"detector\"");
}

static void test_full_disk_spares_a_page(void)
{
    if (!need_root())
        return;
    write_file("in.csv", "v\n2\n");
    const struct outcome *outcome = run_shell(
        "mkdir tiny; unshare --mount sh -c 'mount -t tmpfs -o size=16k none tiny; echo earlier "
        ">tiny/page;"
        "pavcore -i in.csv -r \"row : chart\" --set chart.path=tiny/page; cat tiny/page'");
    assert_contains(outcome->err, "free some space");
    g_assert_cmpstr(outcome->out, ==, "earlier\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/output/failed-start-spares-files", test_failed_start_spares_files);
    add_test("/output/run-without-findings-replaces-files",
             test_run_without_findings_replaces_files);
    add_test("/output/inputs-are-never-overwritten", test_inputs_are_never_overwritten);
    add_test("/output/dev-stdout-keeps-a-log", test_dev_stdout_keeps_a_log);
    add_test("/output/full-disk-spares-a-page", test_full_disk_spares_a_page);
    return g_test_run();
}
