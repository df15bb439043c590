#include "harness.h"

static const char table[] = "time,k,status,size [B]\n"
                            "0,a,200,100\n0.2,b,500,300\n0.4,a,200,200\n0.9,a,500,600\n"
                            "1,b,200,50\n"
                            "3.5,a,500,10\n3.6,a,200,30\n";

static const struct outcome *run_rule(const char *rule)
{
    return run_pavcore("-i", write_file("in.csv", table), "-r", rule);
}

static void test_arithmetic(void)
{
    static const char *const cases[][2] = {
        {"count(row where status == 500) / count(row) >= 0", "0.5 0 0.5"},
        {"count(row where status == 500, all) / count(row, all) > 40%", "0.428571428571429"},
        {"100 * count(row where status == 500) / count(row) > 0 by k", "33.3333333333333 100 50"},
        {"sum(row.size) / count(row) > 20B where k == a", "300"},
        {"max(row.size) - min(row.size) > 0", "500 20"},
        {"sum(row.size, 2s) / max(row.size, 2s).events", "250"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i][0]);
        const struct outcome *outcome = run_rule(cases[i][0]);
        assert_status(outcome, 0);
        g_assert_cmpstr(all_at(outcome, "value"), ==, cases[i][1]);
    }
}

static void test_last_window(void)
{
    /* A part of a window says as much about a ratio as the whole, but not about a sum. */
    g_assert_cmpstr(
        all_at(run_rule("count(row where k == a, 1min) / count(row, 1min) < 1"), "time"), ==,
        "3.6");
    g_assert_cmpstr(all_at(run_rule("count(row where k == a) + count(row) < 5"), "time"), ==,
                    "2 3");
}

static void test_two_recordings(void)
{
    write_file("spans.json", "[{\"name\": \"a\", \"ph\": \"X\", \"ts\": 0, \"dur\": 1, "
                             "\"pid\": 1, \"tid\": 1}]");
    const struct outcome *outcome =
        run_pavcore("-i", write_file("in.csv", table), "-i", "spans.json", "-r",
                    "rate(span, 1s) / rate(row, 1s) > 0.01");
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "0.25");
    assert_lacks(outcome->err, "warning");
    outcome = run_pavcore("-i", write_file("in.csv", "time\n500\n501\n"), "-i", "spans.json", "-r",
                          "rate(span, 1s) / rate(row, 1s) > 0.01");
    assert_contains(outcome->err, "different clocks");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"count(row, 1s) / count(row, 2s) > 1", "windows of another length"},
        {"sum(row.size) + rate(row) > 1", "sum(row.size) is a size, and rate(row) is a rate"},
        {"sum(row.size) / max(row.size) > 1ms", "not a duration, but a ratio"},
        {"count(row) / latency(row, row, k) > 1", "is no aggregate"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_rule(cases[i][0]);
        assert_contains(outcome->err, cases[i][1]);
        assert_status(outcome, 2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/window-join/arithmetic", test_arithmetic);
    add_test("/window-join/last-window", test_last_window);
    add_test("/window-join/two-recordings", test_two_recordings);
    add_test("/window-join/mistakes", test_mistakes);
    return g_test_run();
}
