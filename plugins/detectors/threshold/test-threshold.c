#include "harness.h"

static const struct outcome *run_threshold(const char *keys, const char *table)
{
    const char *pipeline =
        format("detectors: [{plugin: threshold, event: row, field: v, %s}]\n", keys);
    return run_pavcore("-c", write_file("p.yaml", pipeline), "-i", write_file("in.csv", table));
}

static const char *rows_found(const char *keys, const char *table)
{
    const struct outcome *outcome = run_threshold(keys, table);
    assert_status(outcome, 0);
    return all_at(outcome, "time");
}

static void test_operators(void)
{
    static const char *const cases[][2] = {{">", "2"},        {">=", "1 2"}, {"<", "0"},
                                           {"lessthan", "0"}, {"<=", "0 1"}, {"==", "1"},
                                           {"!=", "0 2"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(rows_found(format("op: '%s', value: 2", cases[i][0]), "v\n1\n2\n3\n"), ==,
                        cases[i][1]);
    g_assert_cmpstr(rows_found("op: '~', value: 'b*'", "v\nab\nba\n"), ==, "1");
    g_assert_cmpstr(rows_found("cooldown: 0s", "v\n1\n2\n"), ==, "0 1");
}

static void test_consecutive(void)
{
    g_assert_cmpstr(rows_found("value: 5, consecutive: 3", "v\n9\n9\n1\n9\n9\n9\n9\n1\n9\n"), ==,
                    "5 6");
    g_assert_cmpstr(rows_found("value: 5, consecutive: 2, by: k", "k,v\na,9\nb,9\nb,1\na,9\nb,9\n"),
                    ==, "3");
}

static void test_hysteresis(void)
{
    const char *table = "v\n11\n12\n9\n11\n8\n11\n";
    g_assert_cmpstr(rows_found("value: 10, hysteresis: 2", table), ==, "0 5");
    g_assert_cmpstr(rows_found("value: 10, hysteresis: 0", table), ==, "0 3 5");
    g_assert_cmpstr(
        rows_found("op: '<', value: 1ms, hysteresis: 1ms", "v\n1us\n1.5ms\n1us\n2ms\n1us\n"), ==,
        "0 4");
}

static void test_cooldown(void)
{
    const struct outcome *outcome = run_threshold("value: 0, cooldown: 2s, by: k",
                                                  "time,k,v\n0,a,1\n1,a,1\n1,b,1\n2,a,1\n2,b,1\n");
    g_assert_cmpstr(all_at(outcome, "fields", "k"), ==, "a b a");
    g_assert_cmpint(int_at(outcome->stats, "detectors", "threshold", "counters", "held-back"), ==,
                    2);
    assert_contains(outcome->out, "row.v = 1, limit 0");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"op: above, value: 1", "is no operator"},
        {"op: '>'", "set `value` too"},
        {"value: 1x, consecutive: 2", "cannot compare row.v with 1x"},
        {"value: 1, hysteresis: -1", "cannot be negative"},
        {"op: '==', value: 1, hysteresis: 1", "can only be 0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_threshold(cases[i][0], "v\n1\n");
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/threshold/operators", test_operators);
    add_test("/threshold/consecutive", test_consecutive);
    add_test("/threshold/hysteresis", test_hysteresis);
    add_test("/threshold/cooldown", test_cooldown);
    add_test("/threshold/mistakes", test_mistakes);
    return g_test_run();
}
