#include "harness.h"
#include "quantiles.h"

#include <math.h>

static const char table[] = "time,k,v\n"
                            "0,a,1\n0.2,b,2\n0.9,a,6\n"
                            "1,a,10\n"
                            "3.5,a,4\n3.6,a,3\n";

static const struct outcome *run_rule(const char *rule, const char *text)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", text), "-r", rule);
    assert_status(outcome, 0);
    return outcome;
}

static void test_functions(void)
{
    static const char *const cases[][2] = {
        {"count(row, 1s)", "3 1 0 2"},      {"rate(row, 2s)", "2 1"},
        {"sum(row.v)", "9 10 0 7"},         {"mean(row.v, 1s)", "3 10 3.5"},
        {"min(row.v, 1s)", "1 10 3"},       {"max(row.v, 1s)", "6 10 4"},
        {"p50(row.v, 1s)", "2 10 3"},       {"P99.9(row.v, 1s)", "6 10 4"},
        {"max(count(row, 1s), 1min)", "3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(all_at(run_rule(format("%s >= 0", cases[i][0]), table), "value"), ==,
                        cases[i][1]);
    g_assert_cmpstr(all_at(run_rule("count(row, 1s) >= 0", table), "time"), ==, "1 2 3 3.6");
}

static void test_stalls(void)
{
    g_assert_cmpstr(all_at(run_rule("rate(row, 1s) < 1", table), "time"), ==, "3");
    g_assert_cmpstr(all_at(run_rule("rate(row, 1s) < 1 where v == 4", table), "time"), ==, "1 2 3");
    g_assert_cmpstr(all_at(run_rule("rate(row, 1s) < 1 by k", table), "fields", "k"), ==, "b a b");
    g_assert_cmpstr(all_at(run_rule("rate(row, 1s) < 1 where v == 4 by k", table), "time"), ==,
                    "1 2 3");
}

static void test_last_window_is_no_slump(void)
{
    const char *steady = "time\n0\n0.5\n1\n1.5\n2\n";
    g_assert_cmpuint(count_findings(run_rule("rate(row, 1s) < 2", steady)), ==, 0);
    g_assert_cmpstr(all_at(run_rule("rate(row, 1s)", steady), "value"), ==, "2 2");
}

static void test_silence_is_bounded(void)
{
    const char *gap = "time,k\n0,a\n1000000000,b\n1000000001,b\n";
    const struct outcome *outcome = run_rule("count(row, 1ms) > 0 by k", gap);
    g_assert_cmpstr(all_at(outcome, "time"), ==, "0.001 1000000000.001 1000000001");
    assert_contains(outcome->err, "passed over");

    outcome = run_pavcore("-i", write_file("in.csv", table), "-r", "count(row) < 1 by k", "--set",
                          "window.linger=1");
    g_assert_cmpstr(all_at(outcome, "fields", "k"), ==, "b a");
}

static void test_declared(void)
{
    const char *pipeline = "detectors:\n"
                           "  - {plugin: window, name: peak, event: row, field: v, by: k,\n"
                           "     function: max, length: 2s}\n"
                           "rules: ['peak > 3 where k == a']\n";
    const struct outcome *outcome =
        run_pavcore("-c", write_file("p.yaml", pipeline), "-i", write_file("in.csv", table));
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "10 4");
}

static void test_key_with_a_taken_name(void)
{
    const struct outcome *outcome = run_rule("sum(row.v) > 0 by events", "time,events,v\n0,a,5\n");
    g_assert_cmpstr(all_at(outcome, "fields", "events"), ==, "a");
    g_assert_cmpstr(all_at(outcome, "fields", "window_events"), ==, "1");
}

static void test_no_stack_is_not_a_lost_one(void)
{
    const struct outcome *outcome = run_rule("count(row, 10s) > 0 : stack", table);
    assert_contains(outcome->out, "no stack was recorded");
    assert_lacks(outcome->out, "lost");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"p999(row.v, 1s) > 1", "p99.9"},
        {"rate(row, 5) > 1", "with its unit"},
        {"rate(row, 1s, 2s) > 1", "write rate(EVENT, LENGTH)"},
        {"rate(row.v, function=sum) > 1", "write sum(...)"},
        {"mean(row, 1s) > 1", "name a field"},
        {"rate(row, 1s) > 5ms", "not a duration"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome =
            run_pavcore("-i", write_file("in.csv", table), "-r", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void test_percentiles_are_close(void)
{
    enum { COUNT = 100000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autofree double *values = g_new(double, COUNT);
    struct quantiles quantiles = {0};
    for (int i = 0; i < COUNT; i++) {
        values[i] = g_rand_int_range(random, -1, 4) * exp(g_rand_double_range(random, -20, 40));
        quantiles_add(&quantiles, values[i]);
    }
    qsort(values, COUNT, sizeof *values, compare_doubles);
    for (int tenths = 1; tenths <= 1000; tenths++) {
        double exact = values[COUNT / 1000 * tenths - 1];
        g_assert_cmpfloat(fabs(quantiles_get(&quantiles, tenths / 10.0) - exact), <=,
                          0.004 * fabs(exact));
    }
    quantiles_clear(&quantiles);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/window/functions", test_functions);
    add_test("/window/stalls", test_stalls);
    add_test("/window/last-window-is-no-slump", test_last_window_is_no_slump);
    add_test("/window/silence-is-bounded", test_silence_is_bounded);
    add_test("/window/declared", test_declared);
    add_test("/window/key-with-a-taken-name", test_key_with_a_taken_name);
    add_test("/window/no-stack-is-not-a-lost-one", test_no_stack_is_not_a_lost_one);
    add_test("/window/mistakes", test_mistakes);
    add_test("/window/percentiles-are-close", test_percentiles_are_close);
    return g_test_run();
}
