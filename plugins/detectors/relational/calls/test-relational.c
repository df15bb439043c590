/* The detector as users meet it: awkward programs, two builds, pairs of events, and refusals. */
#include "detectors/relational/test-places.h"

#define SAVE "-c", "relational", "--set", "relational.save=good.json"
#define COMPARE "-c", "relational", "--set", "relational.baseline=good.json"

static void assert_relation(const struct outcome *outcome, const char *relation, double good,
                            double bad)
{
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpstr(text_at(finding, "details", "relation"), ==, relation);
    g_assert_cmpfloat_with_epsilon(double_at(finding, "details", "good_mean"), good, 0.01);
    g_assert_cmpfloat_with_epsilon(double_at(finding, "details", "bad_mean"), bad, 0.01);
}

static void assert_only_says(const struct outcome *outcome, int status, const char *words)
{
    assert_status(outcome, status);
    assert_contains(outcome->err, words);
    assert_lacks(outcome->out, "verdict");
}

static bool save_store(void)
{
    if (!need_root())
        return false;
    assert_status(run_pavcore(SAVE, "--", workload("store"), "good"), 0);
    return true;
}

static void test_exceptions(void)
{
    if (!need_root())
        return;
    assert_status(run_pavcore(SAVE, "--", workload("retries"), "good"), 0);
    assert_relation(run_pavcore(COMPARE, "--", workload("retries"), "bad"),
                    "R(client::attempt | client::request)", 2, 6);
}

/* Without return probes, the result of gc_alloc's tail call to memset must still be seen. */
static void test_return_instructions(void)
{
    if (!need_root())
        return;
    const char *mode = "relational.returns=instructions";
    assert_status(run_pavcore(SAVE, "--set", mode, "--", workload("gc_false_roots"), "good"), 0);
    assert_relation(run_pavcore(COMPARE, "--set", mode, "--", workload("gc_false_roots"), "bad"),
                    "R(gc_alloc.ret | mark_object.arg0)", 0.99, 0.12);
}

static void test_two_builds(void)
{
    if (!save_store())
        return;
    const char *second = workload("store-second");
    g_assert_cmpuint(count_findings(run_pavcore(COMPARE, "--", second, "good")), ==, 0);
    assert_relation(run_pavcore(COMPARE, "--", second, "eager"), "R(flush | append)", 0.1, 0.5);
    assert_relation(
        run_pavcore(COMPARE, "--set", "relational.symptom=scramble", "--", second, "eager"),
        "R(flush | append)", 0.1, 0.5);

    const struct outcome *audited = run_pavcore(COMPARE, "--", second, "audited");
    assert_relation(audited, "R(audit | handle)", 0, 1);
    assert_contains(audited->out, "audit is new in this build");
}

static void test_slower_calls(void)
{
    if (!save_store())
        return;
    const struct outcome *outcome = run_pavcore(COMPARE, "--", workload("store"), "slow");
    g_assert_cmpstr(all_at(outcome, "details", "relation"), ==, "R(CPU time | flush)");
    g_assert_cmpstr(all_at(outcome, "details", "rank"), ==, "1");
    g_assert_cmpstr(all_at(outcome, "details", "function"), ==, "work");
    g_assert_cmpstr(all_at(outcome, "details", "inlined_in"), ==, "flush");
    int line = line_of("store.c", "WORK");
    g_assert_true(g_strv_contains(ARGS(format("store.c:%d", line - 1), format("store.c:%d", line)),
                                  all_at(outcome, "details", "location")));
    assert_contains(outcome->out, "repeat both runs with --set relational.zoom=flush");
    assert_lacks(outcome->err, "no relation rose");
}

static void test_slower_library(void)
{
    if (!need_root() || !need_program("cc"))
        return;
    const char *source = workload_source("ledger.c");
    assert_shell(format("cc -O2 -g -DLIBRARY -shared -fPIC %s -o libledger.so && "
                        "cc -O2 -g -DPROGRAM %s -L. -lledger -Wl,-rpath,$PWD -o ledger",
                        source, source));
    assert_status(run_pavcore(SAVE, "--", "./ledger", "good", "25000"), 0);
    const struct outcome *outcome = run_pavcore(COMPARE, "--", "./ledger", "collide", "25000");
    g_assert_cmpstr(all_at(outcome, "details", "function"), ==, "find");
    assert_contains(outcome->out, "--set relational.program=/");
}

static void test_zoom_on_a_loop(void)
{
    if (!need_root() || !need_program("cc"))
        return;
    assert_shell(format("cc -O2 -g %s -o ledger", workload_source("ledger.c")));
    const char *zoom = "relational.zoom=book";
    assert_status(run_pavcore(SAVE, "--set", zoom, "--", "./ledger", "good", "200"), 0);
    const struct outcome *outcome =
        run_pavcore(COMPARE, "--set", zoom, "--", "./ledger", "collide", "200");
    assert_contains(outcome->out, format("the loop at %s went from 0 rounds in each call to 49.5",
                                         place_of("ledger.c", "CHAIN")));
    assert_lacks(outcome->out, "relational.zoom");
}

static void test_lines_of_calls(void)
{
    if (!need_root())
        return;
    const char *router = workload("router");
    assert_status(run_pavcore(SAVE, "--", router, "good"), 0);
    const struct outcome *outcome =
        run_pavcore(COMPARE, "--set", "relational.symptom=deliver", "--", router, "retrying");
    assert_relation(outcome, "R(deliver | route)", 1.01, 1.75);
    g_assert_cmpstr(all_at(outcome, "details", "location"), ==, place_of("router.c", "RETRY"));

    outcome = run_pavcore(COMPARE, "--set", "relational.symptom=audit", "--", router, "hooked");
    assert_relation(outcome, "R(audit | route)", 0.01, 1);
    g_assert_cmpstr(all_at(outcome, "details", "location"), ==, place_of("router.c", "HOOK"));

    /* With the same arguments, it is not the input that has grown. */
    outcome = run_pavcore(COMPARE, "--set", "relational.symptom=deliver", "--",
                          workload("router-second"), "good");
    assert_relation(outcome, "R(route | main)", 1000, 10000);
    g_assert_cmpstr(all_at(outcome, "details", "verdict"), ==, "root_cause");
    g_assert_cmpstr(all_at(outcome, "details", "location"), ==, place_of("router.c", "ROUTE"));
}

static void test_waiting(void)
{
    if (!save_store())
        return;
    assert_shell("sed -i 's/\"duration\": [0-9]*/\"duration\": 1000000/' good.json");
    const struct outcome *outcome = run_pavcore(COMPARE, "--", workload("store"), "waiting");
    assert_only_says(outcome, 0, "but its calls do not show why");
    assert_lacks(outcome->err, "no relation rose");
}

static void test_runs_may_be_sampled_at_different_rates(void)
{
    if (!need_root())
        return;
    const char *store = workload("store");
    assert_status(run_pavcore(SAVE, "--set", "perf.frequency=997", "--", store, "slow"), 0);
    assert_contains(read_file("good.json"), "\"sample_period\": 1003009,");
    const struct outcome *outcome =
        run_pavcore(COMPARE, "--set", "perf.frequency=9970", "--", store, "slow");
    assert_status(outcome, 0);
    assert_lacks(outcome->out, "each call of");
}

static void test_less_input(void)
{
    if (!save_store())
        return;
    assert_relation(run_pavcore(COMPARE, "--", workload("store"), "eager", "100"),
                    "R(flush | append)", 0.1, 0.5);
    assert_only_says(run_pavcore(COMPARE, "--", workload("store"), "eager", "20"), 0,
                     "too few samples");
    assert_only_says(run_pavcore("-c", "relational", "--", workload("store"), "good", "20"), 0,
                     "still learning");
}

static void test_budget(void)
{
    if (!need_root())
        return;
    const char *store = workload("store");
    const struct outcome *good =
        run_pavcore(SAVE, "--set", "relational.budget=2", "--", store, "good");
    g_assert_cmpint(int_at(good->stats, "detectors", "relational", "counters", "functions"), ==, 2);
    assert_only_says(run_pavcore(COMPARE, "--", store, "eager"), 0,
                     "--set relational.symptom=flush");
    assert_only_says(
        run_pavcore(COMPARE, "--set", "relational.symptom=flush", "--", store, "eager"), 2,
        "rerun the good case");

    run_pavcore(SAVE, "--set", "relational.budget=2", "--set", "relational.symptom=flush", "--",
                store, "good");
    assert_relation(run_pavcore(COMPARE, "--", store, "eager"), "R(flush | append)", 0.1, 0.5);
}

static void test_refusals(void)
{
    const char *store = workload("store");
    if (!need_program("strip") || !save_store())
        return;
    assert_status(run_program("strip", "-o", "stripped", store), 0);
    assert_only_says(run_pavcore(SAVE, "--", "./stripped", "good"), 2, "is stripped");
    assert_only_says(run_pavcore(COMPARE, "--", workload("batch_lost"), "bad"), 2,
                     "another program");
    assert_only_says(run_pavcore(COMPARE, "--set", "relational.symptom=flsh", "--", store, "good"),
                     2, "did you mean flush?");
    assert_only_says(run_pavcore(COMPARE, "--set", "relational.zoom=append", "--", store, "good"),
                     2, "--set relational.zoom=append --set relational.save=good.json");

    write_file("good.json", "{\"format\": \"pavcore-relational-baseline\", \"version\": 2}");
    assert_only_says(run_pavcore(COMPARE, "--", store, "good"), 2, "format version 2");
}

static void test_live_pair(void)
{
    if (!need_root())
        return;
    write_file("pair.yaml", "detectors:\n"
                            "  - plugin: relational\n"
                            "    event: syscalls:sys_enter_getppid\n"
                            "    reference: latency(func:handle)\n");
    assert_status(run_pavcore(SAVE, "-c", "pair.yaml", "--", workload("store"), "good"), 0);
    const struct outcome *bad =
        run_pavcore(COMPARE, "-c", "pair.yaml", "--", workload("store"), "eager");
    assert_relation(bad, "R(syscalls:sys_enter_getppid | latency(func:handle))", 0.1, 0.5);
    g_assert_cmpstr(text_at(finding_at(bad, 0), "details", "kind"), ==, "nest");
}

/* An order a second, with one collection after each; from order `shift` on, four. */
static void write_orders(int count, int shift)
{
    GString *orders = g_string_new("timestamp,amount\n");
    GString *collections = g_string_new("timestamp,generation\n");
    for (int i = 0; i < count; i++) {
        g_string_append_printf(orders, "%d.0,5\n", 1700000000 + i);
        for (int j = 1; j <= (i < shift ? 1 : 4); j++)
            g_string_append_printf(collections, "%d.%d,0\n", 1700000000 + i, j);
    }
    write_file("orders.csv", keep(g_string_free(orders, FALSE)));
    write_file("gc.csv", keep(g_string_free(collections, FALSE)));
    write_file("pair.yaml", "sources:\n"
                            "  - {plugin: table, name: order, path: orders.csv}\n"
                            "  - {plugin: table, name: gc, path: gc.csv}\n"
                            "detectors:\n"
                            "  - {plugin: relational, event: gc, reference: order}\n");
}

static void test_recorded_pair(void)
{
    write_orders(200, 200);
    assert_status(run_pavcore(SAVE, "-c", "pair.yaml"), 0);
    g_assert_cmpuint(count_findings(run_pavcore(COMPARE, "-c", "pair.yaml")), ==, 0);

    write_orders(600, 600);
    JsonObject *more = finding_at(run_pavcore(COMPARE, "-c", "pair.yaml"), 0);
    g_assert_cmpstr(text_at(more, "details", "verdict"), ==, "more_input");

    write_orders(200, 0);
    assert_relation(run_pavcore(COMPARE, "-c", "pair.yaml"), "R(gc | order)", 1, 4);

    write_orders(1000, 500);
    assert_relation(run_pavcore("-c", "pair.yaml"), "R(gc | order)", 1, 4);
    assert_relation(run_pavcore("-c", "pair.yaml", "--set", "relational.window=60s"),
                    "R(gc | order)", 1, 4);
}

/* A request every ten seconds, and a query every second: only some fall within a request. */
static void write_requests(const char *duration)
{
    GString *requests = g_string_new("timestamp,msg,duration\n");
    GString *queries = g_string_new("timestamp,rows\n");
    for (int i = 0; i < 1000; i++) {
        if (i % 10 == 0)
            g_string_append_printf(requests, "%d,request,%s\n%d,other,1\n", 1700000000 + i,
                                   duration, 1700000009 + i);
        g_string_append_printf(queries, "%d.5,1\n", 1700000000 + i);
    }
    write_file("requests.csv", keep(g_string_free(requests, FALSE)));
    write_file("queries.csv", keep(g_string_free(queries, FALSE)));
}

static void test_recorded_intervals(void)
{
    write_file("pair.yaml", "sources:\n"
                            "  - {plugin: table, name: request, path: requests.csv}\n"
                            "  - {plugin: table, name: query, path: queries.csv}\n"
                            "detectors:\n"
                            "  - plugin: relational\n"
                            "    event: query\n"
                            "    reference: request\n"
                            "    reference-stamp: start\n"
                            "    reference-where: msg ~ \"req*\" and duration > 0\n");
    write_requests("2000000000");
    assert_status(run_pavcore(SAVE, "-c", "pair.yaml"), 0);
    write_requests("7000000000");
    assert_relation(run_pavcore(COMPARE, "-c", "pair.yaml"), "R(query | request)", 2, 7);
}

/* Each request holds its queries, and none comes in as long a time before it. */
static const char *write_trace(int n_queries)
{
    const char *span = "{\"ph\": \"X\", \"pid\": 7, \"tid\": 7, \"name\": ";
    GString *trace = g_string_new("[");
    for (int start = 0; start < 10000; start += 100) {
        g_string_append_printf(trace, "%s\"request\", \"ts\": %d, \"dur\": 20},\n", span, start);
        for (int i = 1; i <= n_queries; i++)
            g_string_append_printf(trace, "%s\"query\", \"ts\": %d, \"dur\": 1},\n", span,
                                   start + 2 * i);
    }
    return write_file("trace.json", keep(g_string_free(trace, FALSE)));
}

static void test_recorded_spans(void)
{
    write_file("pair.yaml", "detectors:\n"
                            "  - plugin: relational\n"
                            "    event: span.self\n"
                            "    where: msg == query\n"
                            "    reference: span\n"
                            "    reference-where: msg == request\n");
    assert_status(run_pavcore(SAVE, "-c", "pair.yaml", "-i", write_trace(2)), 0);
    assert_relation(run_pavcore(COMPARE, "-c", "pair.yaml", "-i", write_trace(7)),
                    "R(span.self | span)", 2, 7);
}

static void test_pair_baseline_of_the_first_release(void)
{
    write_orders(200, 0);
    const char *baseline =
        format("relational.baseline=%s", source_path("tests/sdk/v1/baseline-pair.json"));
    assert_relation(run_pavcore("-c", "pair.yaml", "--set", baseline), "R(gc | order)", 1, 4);
}

static void test_baseline_of_the_first_release(void)
{
    if (!need_root())
        return;
    const char *baseline =
        format("relational.baseline=%s", source_path("tests/sdk/v1/baseline.json"));
    const struct outcome *outcome =
        run_pavcore("-c", "relational", "--set", baseline, "--set", "relational.symptom=flush",
                    "--", workload("store"), "bare", "3000");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "handle went from 1000 to 3000 calls");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/relational/recorded-pair", test_recorded_pair);
    add_test("/relational/recorded-intervals", test_recorded_intervals);
    add_test("/relational/recorded-spans", test_recorded_spans);
    add_test("/relational/live-pair", test_live_pair);
    add_test("/relational/exceptions", test_exceptions);
    add_test("/relational/return-instructions", test_return_instructions);
    add_test("/relational/two-builds", test_two_builds);
    add_test("/relational/slower-calls", test_slower_calls);
    add_test("/relational/slower-library", test_slower_library);
    add_test("/relational/zoom-on-a-loop", test_zoom_on_a_loop);
    add_test("/relational/lines-of-calls", test_lines_of_calls);
    add_test("/relational/waiting", test_waiting);
    add_test("/relational/runs-may-be-sampled-at-different-rates",
             test_runs_may_be_sampled_at_different_rates);
    add_test("/relational/less-input", test_less_input);
    add_test("/relational/budget", test_budget);
    add_test("/relational/refusals", test_refusals);
    add_test("/relational/baseline-of-the-first-release", test_baseline_of_the_first_release);
    add_test("/relational/pair-baseline-of-the-first-release",
             test_pair_baseline_of_the_first_release);
    return g_test_run();
}
