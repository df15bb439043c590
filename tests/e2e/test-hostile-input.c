/* Input that is far too large, lies about its size, or tries to reach the terminal. */
#include "harness.h"

#include <stdint.h>

#define GIGABYTE "head -c 1G /dev/zero"
#define ESCAPE "\033]0;x\a"

static const char *sample(const char *name)
{
    return source_path(format("tests/fuzz/corpus/%s", name));
}

static void test_long_row(void)
{
    const struct outcome *outcome = run_capped("{ echo value; seq 40000; " GIGABYTE
                                               "; echo; echo -1; } | pavcore -i - -r 'row < 0'");
    assert_contains(outcome->err, "16 MiB");
    assert_contains(outcome->err, " 1 found");
}

static void test_long_record(void)
{
    const struct outcome *outcome = run_capped(format("{ head -n 5 '%1$s'; " GIGABYTE
                                                      "; echo; tail -n +6 '%1$s'; } | pavcore -i -",
                                                      sample("libiotrace/odd.log")));
    assert_contains(outcome->err, "standard input:6: skipped a bad line");
    assert_contains(outcome->err, " 9 events seen");
}

static void test_long_metric(void)
{
    write_file("p.yaml", "sources: [{plugin: exec, stream: true, command: [sh, -c, '" GIGABYTE
                         "; echo; echo 7']}]");
    const struct outcome *outcome = run_capped("pavcore -c p.yaml -r 'exec == 7'");
    assert_contains(outcome->err, "longer than `max-output`");
    assert_contains(outcome->err, " 1 found");
}

static void test_long_dump(void)
{
    const struct outcome *outcome = run_capped(format(
        "cp '%s' a.json; truncate -s 1G a.json; pavcore -i a.json", sample("spans/dump.json")));
    assert_status(outcome, 1);
    assert_contains(outcome->err, "it is over 512 MiB");
}

/* The words between two offsets are where a format keeps its first sizes and counts. */
static void check_huge_lengths(const char *name, size_t from, size_t to, size_t width)
{
    uint64_t huge = GUINT64_TO_LE(width == sizeof huge ? UINT64_C(1) << 60 : INT32_MAX);
    guint refusals = 0;
    for (size_t at = from; at < to; at += width) {
        g_autofree char *bytes = NULL;
        size_t size;
        g_assert_true(g_file_get_contents(sample(name), &bytes, &size, NULL));
        memcpy(bytes + at, &huge, width);
        g_assert_true(g_file_set_contents_full("lie", bytes, (gssize)size, 0, 0644, NULL));
        const struct outcome *outcome = run_capped("pavcore -i lie");
        g_assert_cmpint(outcome->status, <=, 2);
        refusals += outcome->status != 0;
    }
    g_assert_cmpuint(refusals, >, 0);
}

static void test_huge_lengths(void)
{
    check_huge_lengths("perf-data/dwarf.data", 8, 72, sizeof(uint64_t));
    check_huge_lengths("etl/small.etl", 0, 52, sizeof(uint32_t));
    check_huge_lengths("nettrace/counters.nettrace", 103, 139, sizeof(uint32_t));
}

static void assert_harmless(const struct outcome *outcome)
{
    const char *terminal = format("%s%s", outcome->out, outcome->err);
    assert_contains(terminal, "\\x1b]0;x\\x07");
    g_assert_null(strpbrk(terminal, "\033\a"));
}

static void test_escapes_in_files(void)
{
    assert_harmless(run_pavcore("-i", "absent" ESCAPE));
    run_shell(format("sed 's/Pack/\\\\u001b]0;x\\\\u0007/' '%s' >'dump" ESCAPE "'",
                     sample("spans/dump.json")));
    assert_harmless(run_pavcore("-i", "dump" ESCAPE, "-r", "span"));
    assert_harmless(run_pavcore("-i", "dump" ESCAPE, "-c", "steps"));
    run_shell(format("sed 's/\"file_name\":\"/&\\\\u001b]0;x\\\\u0007/' '%s' >io.log",
                     source_path("plugins/sources/libiotrace/fixtures/dd_iotrace.log")));
    assert_harmless(run_pavcore("-i", "io.log", "-c", "small-io"));
    write_file("metric.csv", "name" ESCAPE ",power [" ESCAPE "]\n" ESCAPE ",5\n");
    write_file("p.yaml", "sources: [{plugin: exec, path: metric.csv, format: csv, count: 1}]");
    assert_harmless(run_pavcore("-c", "p.yaml", "-r", "exec.power"));
}

static void test_escapes_in_a_program(void)
{
    if (!need_root())
        return;
    /* Its name becomes that of its thread and of a module in its stacks. */
    assert_status(run_program("cp", workload("writer"), "w" ESCAPE), 0);
    assert_harmless(run_pavcore("-r", "syscalls:sys_enter_write.count > 64KiB by comm : stack",
                                "--", "./w" ESCAPE, "large"));
}

/* Newer kernels copy the start of what is written into the event, as __buf_val. */
static void test_program_data_is_never_saved(void)
{
    write_file(
        "p.yaml",
        "actions:\n"
        "- {plugin: json, path: out.jsonl, events: 'syscalls:sys_enter_write'}\n"
        "- {plugin: influx, path: out.lp, events: 'syscalls:sys_enter_write'}\n"
        "- {plugin: perfetto, path: out.json, events: 'syscalls:sys_enter_write'}\n"
        "- {plugin: chart, path: out-chart.html}\n"
        "- {plugin: report, path: out-report.html, profile: false}\n"
        "rules: ['syscalls:sys_enter_write.count > 9 : stack, json, influx, chart, report']");
    for (const char *const *source = ARGS("perf", "tracefs"); *source && need_root(); source++) {
        write_file("source.yaml", format("sources: [%s]", *source));
        const struct outcome *outcome = run_pavcore("-c", "source.yaml", "-c", "p.yaml", "--",
                                                    workload("writer"), "writes", "10");
        g_assert_cmpuint(count_findings(outcome), ==, 1);
        const struct outcome *saved =
            run_shell("cat out.jsonl out.lp out.json out-chart.html out-report.html && rm out*");
        assert_status(saved, 0);
        const char *everything = format("%s%s", outcome->out, saved->out);
        assert_lacks(everything, "__buf_val");
        assert_lacks(everything, "a secret");
        assert_lacks(everything, "6120736563726574");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/hostile-input/long-row", test_long_row);
    add_test("/hostile-input/long-record", test_long_record);
    add_test("/hostile-input/long-metric", test_long_metric);
    add_test("/hostile-input/long-dump", test_long_dump);
    add_test("/hostile-input/huge-lengths", test_huge_lengths);
    add_test("/hostile-input/escapes-in-files", test_escapes_in_files);
    add_test("/hostile-input/escapes-in-a-program", test_escapes_in_a_program);
    add_test("/hostile-input/program-data-is-never-saved", test_program_data_is_never_saved);
    return g_test_run();
}
