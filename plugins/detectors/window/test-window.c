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
    const struct outcome *outcome = run_rule("rate(row, 1s)", steady);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "2 2");
    assert_contains(outcome->err, "left out 1 result of windows that were cut short");
}

static void test_silence_is_bounded(void)
{
    const char *gap = "time,k\n0,a\n1000000000,b\n1000000001,b\n";
    const struct outcome *outcome = run_rule("count(row, 1ms) > 0 by k", gap);
    g_assert_cmpstr(all_at(outcome, "time"), ==, "0.001 1000000000.001 1000000001");
    assert_lacks(outcome->err, "passed over");
    assert_contains(run_rule("count(row, 1ms) == 7 by k", gap)->err, "passed over");

    GString *hourly = g_string_new("time\n");
    for (int hour = 0; hour < 2000; hour++)
        g_string_append_printf(hourly, "%d\n", hour * 3600);
    const char *rows = keep(g_string_free(hourly, FALSE));
    assert_lacks(run_rule("rate(row, 10ms) > 1000", rows)->err, "passed over");
    const int64_t n_windows = INT64_C(1999) * 360000;
    g_assert_cmpint(int_at(run_rule("rate(row, 10ms) == 7", rows)->stats, "detectors",
                           "rate(row, 10ms)", "counters", "omitted-windows"),
                    >, n_windows - 3000000);

    outcome = run_pavcore("-i", write_file("in.csv", table), "-r", "count(row) < 1 by k", "--set",
                          "window.linger=1");
    g_assert_cmpstr(all_at(outcome, "fields", "k"), ==, "b a");
}

static void test_last_window_depends_on_no_other_rule(void)
{
    const char *rows = "time\n0\n0.1\n0.2\n0.3\n1\n1.1\n";
    const char *path = write_file("in.csv", rows), *rule = "count(row, 1s) > 1";
    g_assert_cmpstr(all_at(run_rule(rule, rows), "value"), ==, "4 2");
    g_assert_cmpstr(all_at(run_rule(format("%s : chart", rule), rows), "value"), ==, "4 2");
    g_assert_cmpstr(
        all_at(run_pavcore("-i", path, "-r", rule, "-r", "count(row, 1s) < 3"), "value"), ==,
        "4 2");
}

static void test_whole_run(void)
{
    static const char *const cases[][2] = {
        {"count(row, all)", "6"},
        {"count(row, ALL) < 7", "6"},
        {"sum(row.v, all) by k", "24 2"},
        {"count(row, all) where v > 99", "0"},
        {"rate(row, all) > 1.6", "1.66666666666667"},
        {"count(row, all) where v > 99 by k", ""},
        {"sum(count(row, 2s), all)", "6"},
        {"sum(row.v * 2 + 1, all) by k, v / 5 * 0", "53 5"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(all_at(run_rule(cases[i][0], table), "value"), ==, cases[i][1]);
}

static void test_several_keys(void)
{
    const char *rows = "time,a,b,\"a,b\"\n0,\"x, y\",z,1\n0,x,\"y, z\",1\n0,x,\"y, z\",2\n";
    const struct outcome *outcome = run_rule("count(row, all) by a, b", rows);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 2");
    g_assert_cmpstr(all_at(outcome, "fields", "b"), ==, "z y, z");
    g_assert_cmpstr(all_at(run_rule("count(row, all) by a,b", rows), "fields", "a,b"), ==, "1 2");
    g_assert_cmpstr(all_at(run_rule("count(row, all) by b,event", rows), "fields", "event"), ==,
                    "row row");
}

static void test_histogram(void)
{
    const struct outcome *outcome =
        run_rule("hist(row.v)", "time,v\n0,-4\n1,-3\n2,0\n3,1\n4,4\n5,7\n6,7.5\n7,8\n");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    JsonObject *finding = finding_at(outcome, 0);
    g_autofree char *buckets = json_to_string(member_at(finding, ARGS("buckets")), FALSE);
    assert_contains(buckets, "{\"from\":-4,\"to\":-2,\"count\":2}");
    assert_contains(buckets, "{\"from\":0,\"to\":1,\"count\":1},{\"from\":1,\"to\":2,\"count\":1}");
    assert_contains(buckets,
                    "{\"from\":4,\"to\":8,\"count\":3},{\"from\":8,\"to\":16,\"count\":1}");
    g_assert_cmpint(int_at(finding, "value"), ==, 8);
    g_assert_cmpfloat(double_at(finding, "fields", "mean"), ==, 20.5 / 8);
    g_assert_cmpfloat(double_at(finding, "fields", "p50"), ==, 1);
    g_assert_cmpstr(all_at(run_rule("hist(row.v, 1s)", table), "value"), ==, "3 1 2");
    g_assert_cmpstr(all_at(run_rule("hist(row.v).max > 5 by k", table), "value"), ==, "10");
}

static void test_histogram_of_many(void)
{
    GString *rows = g_string_new("v\n");
    for (int value = -1024; value < 1024; value++)
        g_string_append_printf(rows, "%d\n", value);
    const struct outcome *outcome = run_rule("hist(row.v)", keep(g_string_free(rows, FALSE)));
    JsonArray *buckets = json_node_get_array(member_at(finding_at(outcome, 0), ARGS("buckets")));
    g_assert_cmpuint(json_array_get_length(buckets), ==, 22);
    for (guint i = 0; i < json_array_get_length(buckets); i++) {
        JsonObject *bucket = json_array_get_object_element(buckets, i);
        g_assert_cmpint(int_at(bucket, "count"), ==,
                        ceil(double_at(bucket, "to")) - double_at(bucket, "from"));
    }
}

/* Every key comes twice, and each thousandth a hundred times more, at the very end. */
static const char *many_keys(int count)
{
    GString *rows = g_string_new("time,k\n");
    for (int i = 0; i < 2 * count; i++)
        g_string_append_printf(rows, "0,%d\n", i % count);
    for (int i = 0; i < count / 10; i++)
        g_string_append_printf(rows, "0,%d\n", i / 100 * 1000);
    return keep(g_string_free(rows, FALSE));
}

static void test_many_keys(void)
{
    const struct outcome *outcome = run_rule("count(row, all) > 2 by k", many_keys(40000));
    g_assert_cmpuint(count_findings(outcome), ==, 40);
    g_assert_cmpint(int_at(finding_at(outcome, 39), "value"), ==, 102);
    assert_lacks(outcome->err, "warning");
}

static void test_heavy_keys_stay(void)
{
    static const char *const limits[] = {"max-keys=500", "max-memory=100KiB"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const struct outcome *outcome =
            run_rule(format("count(row, all, %s) by k", limits[i]), many_keys(10000));
        int64_t total = 0, heavy = 0;
        for (guint j = 0; j < count_findings(outcome); j++) {
            int64_t count = int_at(finding_at(outcome, j), "value");
            total += count;
            heavy += count >= 100 && count <= 102;
        }
        g_assert_cmpint(total, ==, 21000);
        g_assert_cmpint(heavy, ==, 10);
        g_assert_cmpuint(count_findings(outcome), <, 600);
        g_assert_cmpstr(text_at(finding_at(outcome, count_findings(outcome) - 1), "fields", "k"),
                        ==, "(other)");
        assert_contains(outcome->err, "those that matter least");
    }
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
        {"hist(row.v by k)", "belongs after the function's"},
        {"max(row.v) > mean(row.v)", "write A - B > 0"},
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

static void test_warnings(void)
{
    static const char *const cases[][2] = {
        {"hist(row.v) > 5ms", "is compared with a count"},
        {"hist(row.v) where k == c", "row.v was text in every event"},
        {"max(row.v) == min(row.v)", "is compared as text"},
        {"count(row) by stack", "has no stacks"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(run_rule(cases[i][0], format("%s4,c,many\n", table))->err, cases[i][1]);
}

static void test_loss_is_no_stall(void)
{
    if (!need_root())
        return;
    /* The writer never pauses, and fills this buffer long before it is read. */
    const struct outcome *outcome = run_pavcore(
        "--set", "perf.buffer-size=4KiB", "--set", "perf.bpf=off", "-r",
        "count(syscalls:sys_enter_write, all) < 200000", "-r",
        "count(syscalls:sys_enter_write, all) > 0", "--", workload("writer"), "writes", "200000");
    g_assert_cmpint(int_at(outcome->stats, "lost"), >, 0);
    g_assert_cmpstr(all_at(outcome, "detector"), ==, "rule-2");
    assert_contains(outcome->err, "rule-1: left out 1 result");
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
    add_test("/window/last-window-depends-on-no-other-rule",
             test_last_window_depends_on_no_other_rule);
    add_test("/window/whole-run", test_whole_run);
    add_test("/window/several-keys", test_several_keys);
    add_test("/window/histogram", test_histogram);
    add_test("/window/histogram-of-many", test_histogram_of_many);
    add_test("/window/many-keys", test_many_keys);
    add_test("/window/heavy-keys-stay", test_heavy_keys_stay);
    add_test("/window/declared", test_declared);
    add_test("/window/key-with-a-taken-name", test_key_with_a_taken_name);
    add_test("/window/no-stack-is-not-a-lost-one", test_no_stack_is_not_a_lost_one);
    add_test("/window/mistakes", test_mistakes);
    add_test("/window/warnings", test_warnings);
    add_test("/window/loss-is-no-stall", test_loss_is_no_stall);
    add_test("/window/percentiles-are-close", test_percentiles_are_close);
    return g_test_run();
}
