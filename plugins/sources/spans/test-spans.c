#include "harness.h"

#include <pavcore/helpers.h>

#define SPAN(id, parent, message, start, end)                                                      \
    "\"" id "\": {\"parent\": " parent ", \"msg\": \"" message                                     \
    "\", \"extra\": {}, \"tstart\": " start ", \"tend\": " end "}, "
#define DUMP(spans, baseline) "{" spans "\"__meta__\": {\"baseline\": " baseline "}}"

static const char PACK[] =
    DUMP("\"c\": {\"parent\": \"b\", \"msg\": \"Compile\", \"extra\": {\"jobs\": \"4\", "
         "\"version\": \"1.10\", \"path\": \"/src\"}, "
         "\"tstart\": 2.75, \"tend\": 7.5}, " SPAN("a", "null", "Pack", "-0.5", "6.5")
             SPAN("b", "\"a\"", "Build", "2", "6") SPAN("d", "\"a\"", "Fetch", "1", "3"),
         "1700000000.25");

static void test_dump(void)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("run.json", PACK), "-r", "span");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 4);
    JsonObject *pack = finding_at(outcome, 0), *build = finding_at(outcome, 2),
               *compile = finding_at(outcome, 3);
    g_assert_cmpfloat(double_at(pack, "time"), ==, -0.5);
    g_assert_cmpint(int_at(pack, "value"), ==, 7 * PAV_SECOND);
    g_assert_cmpint(int_at(pack, "fields", "self"), ==, 2 * PAV_SECOND);
    g_assert_cmpint(int_at(build, "fields", "self"), ==, 750 * PAV_MILLISECOND);
    g_assert_cmpstr(text_at(compile, "fields", "path"), ==, "Pack/Build/Compile");
    g_assert_cmpstr(text_at(compile, "fields", "extra_path"), ==, "/src");
    g_assert_cmpstr(text_at(compile, "fields", "version"), ==, "1.10");

    outcome = run_pavcore("-i", "run.json", "-r",
                          "span.duration > 2s where msg = \"Compile\" and jobs > 2");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_contains(run_pavcore("-i", "run.json", "-r", "span where jbos > 2")->err,
                    "did you mean \"jobs\"?");
    assert_contains(run_shell("cat run.json | pavcore -i - -r span")->err, "4 events seen");
}

static void test_runs_come_in_the_order_of_their_baselines(void)
{
    assert_status(run_shell("mkdir runs"), 0);
    write_file("runs/a.json", DUMP(SPAN("a", "null", "late", "0", "1"), "1700000100"));
    write_file("runs/b.json",
               "\xef\xbb\xbf" DUMP(SPAN("a", "null", "early", "0", "1"), "1700000000") "\r\n");
    const struct outcome *outcome = run_pavcore("-i", "runs", "-r", "span");
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "fields", "run"), ==, "runs/b.json");
    g_assert_cmpfloat(double_at(finding_at(outcome, 1), "time"), ==, 100);
    g_assert_cmpstr(text_at(finding_at(outcome, 1), "fields", "run_date"), ==,
                    "2023-11-14T22:15:00Z");
}

static void test_a_bad_run_spoils_only_itself(void)
{
    const char *const cases[][2] = {
        {DUMP(SPAN("a", "\"gone\"", "Orphan", "0", "1"), "1"),
         "\"Orphan\" (a) has the parent gone, which is missing"},
        {DUMP(SPAN("a", "\"b\"", "Loop", "0", "1") SPAN("b", "\"a\"", "Loop", "0", "1"), "1"),
         "\"Loop\" (a) is its own ancestor"},
        {DUMP(SPAN("a", "null", "Open", "0", "null"), "1"), "\"Open\" (a) never ended"},
        {DUMP(SPAN("a", "null", "Odd", "0", "NaN"), "1"), "has no number of seconds in \"tend\""},
        {"```json\n" DUMP(SPAN("0a000000000040008000000000000001", "null", "Pasted", "0", "1"),
                          "1"),
         "damaged at byte 0"},
        {"{" SPAN("a", "null", "Last", "0", "1"), "its last span is \"Last\""},
        {"{\n    \"0a00", "truncated"},
    };
    write_file("good.json", PACK);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome =
            run_pavcore("-i", write_file("bad.json", cases[i][0]), "-i", "good.json", "-r", "span");
        assert_contains(outcome->err, "bad.json: ");
        assert_contains(outcome->err, cases[i][1]);
        assert_status(outcome, 1);
        g_assert_cmpuint(count_findings(outcome), ==, 4);
    }
}

static void test_huge_input_is_refused_in_little_memory(void)
{
    const struct outcome *outcome =
        run_capped("{ echo '{\"__meta__\": {}'; yes '        '; } | pavcore -i - -r span");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "standard input: it is over 512 MiB");

    outcome = run_capped(
        "{ echo '{\"traceEvents\": ['; yes 0,0,0,0,0, | head -n 8000001; } | pavcore -i - -r span");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "it has over 40 million values");
}

static void test_a_pipe_in_a_folder_is_not_waited_for(void)
{
    assert_status(run_shell("mkdir runs && mkfifo runs/a.json"), 0);
    write_file("runs/b.json", PACK);
    const struct outcome *outcome = run_pavcore("-i", "runs", "-r", "span");
    assert_contains(outcome->err, "runs/a.json: it is not a regular file");
    g_assert_cmpuint(count_findings(outcome), ==, 4);
}

static void test_chrome_trace(void)
{
    write_file(
        "trace.json",
        "[{\"ph\": \"M\", \"name\": \"thread_name\", \"pid\": 7, \"tid\": 8},\n"
        "{\"ph\": \"X\", \"name\": \"read\", \"pid\": 7, \"tid\": 8, \"ts\": 1000.25, \"dur\": "
        "1.5},\n"
        "{\"ph\": \"E\", \"pid\": 7, \"tid\": 8, \"ts\": 1010, \"args\": {\"status\": 200}},\n"
        "{\"ph\": \"B\", \"name\": \"request\", \"pid\": 7, \"tid\": 8, \"ts\": 1000},\n"
        "{\"ph\": \"b\", \"name\": \"fetch\", \"cat\": \"net\", \"id\": \"0x1\", \"pid\": 7, "
        "\"tid\": 8, \"ts\": 1005},\n"
        "{\"ph\": \"e\", \"name\": \"fetch\", \"cat\": \"net\", \"id\": \"0x1\", \"pid\": 7, "
        "\"tid\": 9, \"ts\": 1020},\n"
        "{\"ph\": \"B\", \"name\": \"open\", \"pid\": 7, \"tid\": 9, \"ts\": 1001},\n");
    const struct outcome *outcome = run_pavcore("-i", "trace.json", "-r", "span");
    g_assert_cmpuint(count_findings(outcome), ==, 3);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "fields", "self"), ==, 8500);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "fields", "status"), ==, 200);
    g_assert_cmpstr(text_at(finding_at(outcome, 1), "fields", "path"), ==, "request/read");
    g_assert_cmpint(int_at(finding_at(outcome, 1), "tid"), ==, 8);
    g_assert_cmpstr(text_at(finding_at(outcome, 2), "fields", "path"), ==, "fetch");
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 1);
}

static void test_command(void)
{
    const char *step = build_path("pavcore-span");
    const struct outcome *outcome = run_pavcore(
        "-r", "span where target = app", "-r", "span where depth = 0", "--set",
        "spans.save=kept.json", "--", "sh", "-c",
        format("%s Fetch -- true; %s Build -- %s Link target=app -- true", step, step, step));
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 3);
    g_assert_cmpstr(text_at(finding_at(outcome, 2), "fields", "path"), ==, "Build/Link");
    g_assert_cmpfloat(double_at(finding_at(outcome, 0), "time"), >, 0);
    assert_contains(read_file("kept.json"), "\"Link\"");
    assert_contains(run_pavcore("-r", "span", "--set", "spans.save=kept.json", "--", "true")->err,
                    "left no spans");

    outcome = run_pavcore("-r", "span", "--set", "spans.save=absent/kept.json", "--", "true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "absent/kept.json");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/spans/dump", test_dump);
    add_test("/spans/runs-come-in-the-order-of-their-baselines",
             test_runs_come_in_the_order_of_their_baselines);
    add_test("/spans/a-bad-run-spoils-only-itself", test_a_bad_run_spoils_only_itself);
    add_test("/spans/huge-input-is-refused-in-little-memory",
             test_huge_input_is_refused_in_little_memory);
    add_test("/spans/a-pipe-in-a-folder-is-not-waited-for",
             test_a_pipe_in_a_folder_is_not_waited_for);
    add_test("/spans/chrome-trace", test_chrome_trace);
    add_test("/spans/command", test_command);
    return g_test_run();
}
