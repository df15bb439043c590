/* The source's events, from files and from commands that live and end in various ways. */
#include "harness.h"

#include <signal.h>

#define STEPS "-r", "sum(callgrind:call, all) where callee == step"

static const char *sample(void)
{
    return source_path("tests/fuzz/corpus/callgrind/small.out");
}

static void test_file(void)
{
    const struct outcome *outcome = run_pavcore("-i", sample(), "-r", "callgrind:instruction");
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 10 10 1 30 6");
    g_assert_cmpstr(all_at(outcome, "fields", "address"), ==, "4096 4100 4104 4112 8192 8192");
    g_assert_cmpstr(all_at(outcome, "fields", "line"), ==, "3 4 20 5 9 9");
    g_assert_cmpstr(all_at(outcome, "fields", "file"), ==, "a.c a.c a.h a.c b.c b.c");
    g_assert_cmpstr(all_at(outcome, "fields", "function"), ==, "main main main main walk walk");

    outcome = run_pavcore("-i", sample(), "-r", "callgrind:jump");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "9");
    g_assert_cmpstr(all_at(outcome, "fields", "target"), ==, "4100");

    outcome = run_pavcore("-i", sample(), "-r", "callgrind:call.instructions");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "36 6");
    g_assert_cmpstr(all_at(outcome, "fields", "callee_object"), ==, "/none/libb.so /none/libb.so");
}

static void test_other_line_ends(void)
{
    assert_shell(format("{ printf '\\357\\273\\277'; sed 's/$/\\r/' %s; } >saved", sample()));
    const struct outcome *outcome = run_pavcore("-i", "saved", "-r", "callgrind:dump");
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "58");
}

static void test_damage(void)
{
    static const char *const cases[][2] = {
        {"$d", "the file ends before its totals"},
        {"s/^totals: 58/totals: 59/", "this total is not the sum"},
        {"s/^fn=(1) main/fn=(1)/", "damaged:11: no earlier line gives this number a name"},
        {"s/^events: Ir/events: Dr/", "the events do not include Ir"},
        {"s/^version: 1/version: 2/", "only version 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_shell(format("sed '%s' %s >damaged", cases[i][0], sample()));
        const struct outcome *outcome = run_pavcore("-i", "damaged", "-r", "callgrind:dump");
        assert_status(outcome, 1);
        assert_contains(outcome->err, cases[i][1]);
    }
}

/* With valgrind's defaults, there are lines but no addresses. */
static void test_file_of_valgrind(void)
{
    if (!need_program("valgrind"))
        return;
    assert_shell(
        format("valgrind -q --tool=callgrind --callgrind-out-file=out %s", workload("lives")));
    g_assert_cmpstr(all_at(run_pavcore("-i", "out", STEPS), "value"), ==, "1000");
    const struct outcome *sum = run_pavcore("-i", "out", "-r", "sum(callgrind:instruction, all)");
    assert_contains(read_file("out"), format("\ntotals: %s\n", all_at(sum, "value")));
}

static void test_each_call_is_counted_once(void)
{
    if (!need_program("valgrind"))
        return;
    for (const char *const *way = ARGS("thread", "fork", "spawn", "exec"); *way; way++) {
        const struct outcome *outcome = run_pavcore(STEPS, "--", workload("lives"), *way);
        assert_status(outcome, 0);
        g_assert_cmpstr(format("%s %s", *way, all_at(outcome, "value")), ==,
                        format("%s 2000", *way));
        assert_lacks(outcome->err, "warning");
    }
}

static void test_server(void)
{
    if (!need_program("valgrind"))
        return;
    struct process *pavcore = start_pavcore(STEPS, "--", workload("lives"), "serve");
    wait_for_text(pavcore->out_path, "ready");
    kill(pavcore->pid, SIGTERM);
    g_assert_cmpstr(all_at(wait_for_exit(pavcore), "value"), ==, "1000");
}

static void test_killed(void)
{
    if (need_program("valgrind"))
        assert_contains(run_pavcore(STEPS, "--", workload("lives"), "kill")->err,
                        "left no counts, as happens after SIGKILL");
}

static void test_refusals(void)
{
    const struct outcome *outcome =
        run_pavcore(STEPS, "--set", "callgrind.valgrind=./none", "--", workload("lives"));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "install the package valgrind. -c relational");

    outcome = run_pavcore(STEPS, "-p", format("%d", getpid()));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "cannot attach");

    outcome = run_pavcore(STEPS, "--set", "callgrind.valgrind=false", "--", workload("lives"));
    assert_status(outcome, 1);
    assert_contains(outcome->err, "valgrind could not run the command");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/callgrind/file", test_file);
    add_test("/callgrind/other-line-ends", test_other_line_ends);
    add_test("/callgrind/damage", test_damage);
    add_test("/callgrind/file-of-valgrind", test_file_of_valgrind);
    add_test("/callgrind/each-call-is-counted-once", test_each_call_is_counted_once);
    add_test("/callgrind/server", test_server);
    add_test("/callgrind/killed", test_killed);
    add_test("/callgrind/refusals", test_refusals);
    return g_test_run();
}
