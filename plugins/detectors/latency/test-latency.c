/* Pairing, on tables with known times and on the real kernel. */
#include <sched.h>

#include "harness.h"

#define SLOW_READ "latency(syscalls:read) > 1ms"
/* More than these tests fill, however long the reader is kept waiting. */
#define ROOMY "--set", "perf.buffer-size=32MiB", "--set", "perf.stack-size=4KiB"

/* Each row may open one request and close another. */
static const char requests[] = "time,opens,closes,shard,note\n"
                               "1,a,,1,first\n"
                               "2,b,,1,second\n"
                               "4,a,,2,third\n"
                               "7,,b,1,\n"
                               "11,c,a,1,fourth\n"
                               "16,c,c,1,fifth\n"
                               "22,,a,2,\n"
                               "29,,c,1,\n";

/* The findings, as "note=seconds ...". */
static const char *pairs_of(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        g_string_append_printf(text, "%s%s=%g", i ? " " : "", text_at(finding, "fields", "note"),
                               double_at(finding, "value") / 1e9);
    }
    return keep(g_string_free(text, FALSE));
}

static const char *pairs_for(const char *rule)
{
    return pairs_of(run_pavcore("-i", write_file("requests.csv", requests), "-r", rule));
}

static void test_any_two_events(void)
{
    const char *latest_wins = "second=5 third=7 fourth=5 fifth=13";
    g_assert_cmpstr(pairs_for("latency(row.opens, row.closes)"), ==, latest_wins);
    g_assert_cmpstr(pairs_for("latency(row, row, key=opens:closes)"), ==, latest_wins);
    g_assert_cmpstr(pairs_for("latency(row, row, opens:closes, shard)"), ==,
                    "second=5 first=10 fourth=5 third=18 fifth=13");
    g_assert_cmpstr(pairs_for("latency(row.opens, row.closes, nested=true)"), ==,
                    "second=5 third=7 fourth=5 first=21 fifth=13");
    g_assert_cmpstr(pairs_for("latency(row.opens, row.closes) > 5s where shard == 1"), ==,
                    "fifth=13");
}

static void test_pending(void)
{
    const char *rule = "pending(row.opens, row.closes, nested=true)";
    g_assert_cmpstr(pairs_for(format("%s > 6s", rule)), ==, "first=6 third=6 fifth=6");
    g_assert_cmpstr(pairs_for(format("%s >= 5s where shard == 1", rule)), ==,
                    "first=5 second=5 fourth=5 fifth=5");
    const struct outcome *outcome =
        run_pavcore("-i", "requests.csv", "-r", format("%s > 2 * 5s", rule));
    g_assert_cmpstr(all_at(outcome, "time"), ==, "10.000000001 25.000000001");

    write_file("leaks.csv", "time,got,freed,note\n0,1,,a\n1,2,,b\n2,3,,b\n3,,1,\n4,1,,c\n9,,7,\n");
    g_assert_cmpstr(pairs_of(run_pavcore("-i", "leaks.csv", "-r", "pending(row.got, row.freed)")),
                    ==, "b=8 b=7 c=5");
    outcome =
        run_pavcore("-i", "leaks.csv", "-r", "count(pending(row.got, row.freed), all) by note",
                    "-r", "latency(row.got, row.freed) > 1min");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "2 1");
    assert_contains(outcome->err, "3 still open at the end, the oldest for 8 s");
}

static void test_ends_in_rows_of_their_own(void)
{
    GString *rows = g_string_new("time,id,k\n0,0,other\n");
    for (int i = 0; i < 3000; i++)
        g_string_append_printf(rows, "%d,%d,start\n%d.5,%d,end\n", i, i % 3, i, i % 3);
    write_file("in.csv", keep(g_string_free(rows, FALSE)));
    const char *ends = "row.id where k == start, row.id where k == end";
    const struct outcome *outcome = run_pavcore(
        "-i", "in.csv", "-r", format("count(latency(%s), all) where duration == 0.5s", ends), "-r",
        format("pending(%s).duration > 1s", ends), "-r",
        "count(latency(row.id where time > 0, row.id), all)");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "3000 5996");
}

static void test_pending_fires_while_open(void)
{
    if (!need_root())
        return;
    /* `cat` reads until the test closes its input. */
    struct process *process = start_pavcore(
        "-r", "pending(syscalls:*) > 300ms where syscall == read : stack", "--", "cat");
    wait_for_text(process->audit_path, "pending(syscalls:read)");
    const struct outcome *outcome = wait_for_exit(process);
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "value"), ==, 300000001);
    assert_contains(stack_of(finding_at(outcome, 0)), "read");
}

static void test_declared(void)
{
    const char *keys = "plugin: latency, name: request, begin: row, end: row, key: 'opens:closes'";
    write_file("requests.csv", requests);
    write_file("event.yaml", format("detectors: [{%s}]", keys));
    write_file("findings.yaml", format("detectors: [{%s, above: 6s, actions: [alert]}]", keys));
    g_assert_cmpstr(
        pairs_of(run_pavcore("-i", "requests.csv", "-c", "event.yaml", "-r", "request > 6s")), ==,
        "third=7 fifth=13");
    g_assert_cmpstr(pairs_of(run_pavcore("-i", "requests.csv", "-c", "findings.yaml")), ==,
                    "third=7 fifth=13");
}

static void test_state_is_bounded(void)
{
    enum { N = 5000 };
    GString *table = g_string_new("time,opens,closes\n");
    for (int i = 0; i < N; i++)
        g_string_append_printf(table, "%d,%d,-1\n", i, i);
    for (int i = 0; i < N; i++)
        g_string_append_printf(table, "%d,,%d\n", N + i, i);
    write_file("many.csv", keep(g_string_free(table, FALSE)));

    const char *rule = "latency(row.opens, row.closes) == 5000s";
    g_assert_cmpuint(count_findings(run_pavcore("-i", "many.csv", "-r", rule)), ==, N);
    const struct outcome *outcome =
        run_pavcore("-i", "many.csv", "-r", rule, "--set", "latency.max-open=100");
    g_assert_cmpuint(count_findings(outcome), ==, 100);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "fields", "opens"), ==, N - 100);
    assert_contains(outcome->err, "latency.max-open");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"latency(row)", "nothing says where row ends"},
        {"latency(row, row)", "add key=FIELD"},
        {"latency(row, row, key=shrad)", "\"shard\""},
        {"latency(row, row, kee=shard)", "did you mean \"key\"?"},
        {"latency(begin=row, end=row)", "without begin="},
        {"latency(row.opens, row.closes, above=5s)", "latency(...) > LIMIT"},
        {"latency(row, rwo, shard)", "\"rwo\""},
        {"latency(row.opens, row.closes) > 1KiB", "1KiB"},
    };
    write_file("requests.csv", requests);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pavcore("-i", "requests.csv", "-r", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

static void assert_stacks(const struct outcome *outcome, guint count, const char *part)
{
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, count);
    for (guint i = 0; i < count; i++)
        assert_contains(stack_of(finding_at(outcome, i)), part);
}

/* So many calls that their entries are not all given a stack. On a busy machine, a fast read can be
 * slow too: the tests tell them apart by size. */
static void test_slow_among_many(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore("-r", SLOW_READ " where count == 8 : stack", ROOMY,
                                                "--", workload("writer"), "reads", "150000", "30");
    assert_stacks(outcome, 30, "read < read_slowly");
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpstr(text_at(finding, "field"), ==, "duration");
    g_assert_cmpint(int_at(finding, "fields", "duration"), ==, int_at(finding, "value"));
    g_assert_cmpint(int_at(finding, "fields", "ret"), ==, -EAGAIN);

    assert_stacks(run_pavcore("-r", SLOW_READ " where count > 1MiB : stack", ROOMY, "--",
                              workload("writer"), "busy", "100000", "4"),
                  4, "read < read_much");
}

static void test_fast_calls_have_stacks(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore("-r", "latency(syscalls:writ?) > 0ns : stack",
                                                ROOMY, "--", workload("writer"), "writes", "200");
    assert_stacks(outcome, 200, "write < write_many");
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "event"), ==, "latency(syscalls:write)");
}

/* Each write has a size of its own, and returns it. */
static void assert_true_pairs(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), >, 0);
    for (guint i = 0; i < count_findings(outcome); i++)
        g_assert_cmpint(int_at(finding_at(outcome, i), "fields", "count"), ==,
                        int_at(finding_at(outcome, i), "fields", "ret"));
}

static void test_loss_makes_no_false_pair(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const char *rule = "latency(syscalls:write)";
    assert_true_pairs(run_pavcore("-r", rule, "--set", "perf.buffer-size=4KiB", "--",
                                  workload("writer"), "writes", "30000"));
    /* A recording tells of a CPU's loss only with that CPU's next event. */
    assert_status(run_shell(format("taskset -c %d perf record -q -N -m 1 -e 'syscalls:sys_*_write' "
                                   "-- '%s' writes 30000",
                                   sched_getcpu(), workload("writer"))),
                  0);
    assert_true_pairs(run_pavcore("-r", rule, "-i", "perf.data"));
}

static void test_same_live_and_recorded(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const char *rule = SLOW_READ " where count == 8 and comm == writer : stack";
    assert_stacks(run_pavcore("-r", rule, ROOMY, "--", "perf", "record", "-q", "-N", "-m", "16M",
                              "--call-graph", "dwarf,4096", "-e", "syscalls:sys_*_read", "--",
                              workload("writer"), "reads", "100", "5"),
                  5, "read < read_slowly");
    assert_stacks(run_pavcore("-r", rule, "-i", "perf.data"), 5, "read < read_slowly");
}

static void test_recursion(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore("-r", "latency(func:descend) : stack", "--",
                                                workload("writer"), "recurse", "9");
    assert_stacks(outcome, 10, "descend < main");
    for (int depth = 0; depth < 10; depth++) {
        JsonObject *finding = finding_at(outcome, depth);
        g_assert_cmpint(int_at(finding, "fields", "arg0"), ==, depth);
        g_assert_cmpint(int_at(finding, "fields", "ret"), ==, depth * (depth + 1) / 2);
        /* Each level sleeps for a millisecond. */
        g_assert_cmpint(int_at(finding, "value"), >=, (depth + 1) * 1000000);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/latency/any-two-events", test_any_two_events);
    add_test("/latency/pending", test_pending);
    add_test("/latency/ends-in-rows-of-their-own", test_ends_in_rows_of_their_own);
    add_test("/latency/pending-fires-while-open", test_pending_fires_while_open);
    add_test("/latency/declared", test_declared);
    add_test("/latency/state-is-bounded", test_state_is_bounded);
    add_test("/latency/mistakes", test_mistakes);
    add_test("/latency/slow-among-many", test_slow_among_many);
    add_test("/latency/fast-calls-have-stacks", test_fast_calls_have_stacks);
    add_test("/latency/loss-makes-no-false-pair", test_loss_makes_no_false_pair);
    add_test("/latency/same-live-and-recorded", test_same_live_and_recorded);
    add_test("/latency/recursion", test_recursion);
    return g_test_run();
}
