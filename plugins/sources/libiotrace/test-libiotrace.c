#include "test-support.h"

static const struct outcome *merge(const char *path)
{
    const struct outcome *outcome = run_pavcore("-c", "small-io", "-i", path);
    assert_status(outcome, 0);
    return outcome;
}

/* Every call with all of its fields. */
static const char *calls_in(const char *path)
{
    const struct outcome *outcome = run_pavcore("-r", "io:* : json", "-i", path);
    assert_status(outcome, 0);
    g_assert_cmpint(source_counter(outcome, "bad-lines"), ==, 0);
    return outcome->out;
}

static void test_rule(void)
{
    const struct outcome *outcome =
        run_pavcore("-r", "io:write.bytes < 512", "-i", fixture("dd_iotrace.log"));
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 100);
    JsonObject *last = finding_at(outcome, 99);
    g_assert_cmpstr(text_at(last, "fields", "file"), ==, "out.txt");
    g_assert_cmpint(int_at(last, "fields", "offset"), ==, 1584);
    g_assert_cmpint(int_at(last, "value"), ==, 16);

    outcome = run_pavcore("-r", "io:wirte", "-i", fixture("dd_iotrace.log"));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "did you mean io:write?");
}

static void test_listing(void)
{
    const struct outcome *outcome = run_pavcore("--list-events", "-i", fixture("mpi.lp"));
    assert_contains(outcome->out, "io:MPI_File_write_at");
    assert_lacks(outcome->out, "io:fread");
}

static void test_selecting_a_process(void)
{
    const struct outcome *outcome =
        run_pavcore("-r", "io:write", "-p", "23368", "-i", fixture("procs_iotrace.log"));
    g_assert_cmpuint(count_findings(outcome), ==, 5);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "fields", "offset"), ==, 20);
}

static void test_spellings(void)
{
    const char *log = fixture("posix_iotrace.log"), *plain = calls_in(log);
    static const char *const rewritings[] = {
        "tr -d '\\r'",
        "shuf",
        "sed 's/\":/\" : /g'",
        "sed 's/[.]dat/\\\\u002edat/'",
        "sed '1s/^/\\xef\\xbb\\xbf/; G'",
        "sed 's/^{/{\"new\":[{\"pid\":1.5},null],/'",
        "sed p",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rewritings); i++) {
        assert_status(run_shell(format("%s < '%s' > rewritten", rewritings[i], log)), 0);
        g_assert_cmpstr(calls_in("rewritten"), ==, plain);
    }
    assert_contains(run_shell(format("cat '%s' | pavcore -c small-io -i -", log))->err,
                    "78 can be merged");
}

static void test_hosts(void)
{
    const char *log = fixture("posix_iotrace.log");
    assert_shell(format("sed 's/node1/node2/; s/[.]dat/.two/g' '%s' > other", log));
    const struct outcome *outcome = run_pavcore("-c", "small-io", "-i", log, "-i", "other");
    g_assert_cmpstr(categories_of(outcome), ==, "12 138 18 4");
    assert_contains(outcome->out, "node2:seq.two");
}

static void test_bad_lines(void)
{
    const char *log = read_file(fixture("dd_iotrace.log"));
    const char *third = strchr(strchr(log, '\n') + 1, '\n') + 1;
    const char *bad =
        "{\"hostname\":\"node1\",\"pid\":2\n[1]\n{\"function_name\":\"write\"}\n\x01\n";
    const struct outcome *outcome = merge(
        write_file("bad.log", format("%.*s%s%s{\"host", (int)(third - log), log, bad, third)));
    g_assert_cmpstr(categories_of(outcome), ==, "0 198 0 0");
    g_assert_cmpint(source_counter(outcome, "bad-lines"), ==, 5);
    assert_contains(outcome->err, "bad.log:3: skipped a bad line");
    assert_lacks(outcome->err, "bad.log:4");

    outcome = merge(
        write_file("bad.lp", format("libiotrace,a=b hostname=\"no\njunk\nlibiotrace,a=b pid=1i\n%s",
                                    read_file(fixture("dd.lp")))));
    g_assert_cmpstr(categories_of(outcome), ==, "0 198 0 0");
    g_assert_cmpint(source_counter(outcome, "bad-lines"), ==, 3);
    assert_contains(outcome->err, "bad.lp:1:");
}

/* Each line of the result is one of the file's, cut short at another byte. */
static void test_truncation(void)
{
    static const char *const names[] = {"odd_iotrace.log", "mpi.lp"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_auto(GStrv) lines = g_strsplit(read_file(fixture(names[i])), "\n", -1);
        GString *text = g_string_new(read_file(fixture(names[i])));
        for (char **line = lines; *line; line++)
            for (int length = 1; length < (int)strlen(*line); length++)
                g_string_append_printf(text, "%.*s\n", length, *line);
        const struct outcome *outcome = merge(write_file("cut", keep(g_string_free(text, FALSE))));
        g_assert_cmpint(source_counter(outcome, "bad-lines"), >, 1000);
    }
}

static void test_odd_names_in_line_protocol(void)
{
    assert_status(run_shell(format("sed -E 's/POST \\/api.*//; /^[A-Z][A-Za-z-]+: /d; /^\\r$/d' "
                                   "'%s' > odd.lp",
                                   fixture("odd.conn0.http"))),
                  0);
    const char *calls = calls_in("odd.lp");
    assert_contains(calls, "\"a b,c=\\\"d\\\\é.dat\"");
    assert_contains(calls, "\"two\\nlines.dat\"");
}

/* The form that influx_inspect and `influxd inspect export-lp` write: a line for each field. */
static void test_export(void)
{
    g_auto(GStrv) points = g_strsplit(read_file(fixture("stdio.lp")), "\n", -1);
    GString *lines = g_string_new(NULL);
    for (char **point = points; *point; point++) {
        g_auto(GStrv) parts = g_strsplit(*point, " ", -1);
        if (g_strv_length(parts) != 3)
            continue;
        g_auto(GStrv) fields = g_strsplit(parts[1], ",", -1);
        for (char **field = fields; *field && g_str_has_prefix(*point, "libiotrace,"); field++)
            g_string_append_printf(lines, "%s %s %s\n", parts[0], *field, parts[2]);
    }
    write_file("fields", keep(g_string_free(lines, FALSE)));
    run_shell("(printf '# DDL\\nCREATE DATABASE io WITH NAME autogen\\n# DML\\n"
              "cpu,host=a load=0.5 1700000000\\n'; sort fields) > export");
    const struct outcome *outcome =
        run_pavcore("-c", "small-io", "-i", "export", "--set", "libiotrace.buffer-size=32KiB");
    g_assert_cmpstr(categories_of(outcome), ==, "1 34 1 1");
    g_assert_cmpint(source_counter(outcome, "bad-lines"), ==, 0);
    assert_contains(outcome->err, "line protocol has no open flags");
}

static void test_larger_than_memory(void)
{
    assert_status(run_shell(format("%s log 8 4000 > big.log", workload("iotrace-maker"))), 0);
    const char *small = "libiotrace.buffer-size=32KiB";
    const struct outcome *outcome = run_pavcore("-c", "small-io", "-i", "big.log", "--set", small);
    g_assert_cmpstr(categories_of(outcome), ==, "0 0 31992 0");
    g_assert_cmpuint(count_findings(outcome), ==, 8);

    outcome = run_shell(format("TMPDIR=absent pavcore -c small-io -i big.log --set %s", small));
    assert_status(outcome, 1);
    assert_contains(outcome->err, "set TMPDIR");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/libiotrace/rule", test_rule);
    add_test("/libiotrace/listing", test_listing);
    add_test("/libiotrace/selecting-a-process", test_selecting_a_process);
    add_test("/libiotrace/spellings", test_spellings);
    add_test("/libiotrace/hosts", test_hosts);
    add_test("/libiotrace/bad-lines", test_bad_lines);
    add_test("/libiotrace/truncation", test_truncation);
    add_test("/libiotrace/odd-names-in-line-protocol", test_odd_names_in_line_protocol);
    add_test("/libiotrace/export", test_export);
    add_test("/libiotrace/larger-than-memory", test_larger_than_memory);
    return g_test_run();
}
