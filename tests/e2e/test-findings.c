/* `for`, the clock time, and annotations. */
#include "core.h"

static const struct outcome *run_on(const char *table, const char *rule)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", table), "-r", rule);
    assert_status(outcome, 0);
    return outcome;
}

static void assert_states(const struct outcome *outcome, const char *states, const char *times)
{
    g_assert_cmpstr(all_at(outcome, "state"), ==, states);
    g_assert_cmpstr(all_at(outcome, "time"), ==, times);
}

static void test_fires_once_and_resolves(void)
{
    const struct outcome *outcome =
        run_on("time,v\n0,1\n1,9\n2,9\n3,1\n4,9\n5,9\n6,\n7,8\n8,9\n9,2\n10,1\n11,9\n",
               "row.v > 5 for 3s");
    assert_states(outcome, "firing resolved", "7 9");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "8 2");
    g_assert_cmpstr(all_at(outcome, "since"), ==, "4 4");
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, 1);
    assert_contains(outcome->out, "[7.000000 s] rule-1 firing  row.v > 5 for 3s\n");
    assert_contains(outcome->out, "[9.000000 s] rule-1 resolved after 5 s  row.v > 5 for 3s\n");
}

static void test_each_key_has_its_own_state(void)
{
    const struct outcome *outcome =
        run_on("time,k,v\n0,a,9\n0,b,1\n1,a,9\n1,b,9\n2,a,9\n2,b,9\n3,a,1\n3,b,9\n",
               "row.v > 5 for 2 s by k");
    assert_states(outcome, "firing resolved firing", "2 3 3");
    g_assert_cmpstr(all_at(outcome, "fields", "k"), ==, "a a b");
}

static void test_a_window_without_a_value_resolves(void)
{
    const struct outcome *outcome = run_on("time,k,v\n0,a,9\n1.5,a,9\n2.5,a,9\n3.5,b,1\n6.5,a,9\n",
                                           "max(row.v, 1s) > 5 for 2s by k");
    assert_states(outcome, "firing resolved", "3 4");
    g_assert_cmpstr(all_at(outcome, "fields", "k"), ==, "a a");
    g_assert_false(json_object_has_member(finding_at(outcome, 1), "value"));
}

static void test_a_short_last_window_resolves_nothing(void)
{
    assert_states(run_on("time,v\n0,1\n0.5,1\n1,1\n1.5,1\n2,1\n", "count(row, 1s) > 1 for 1s"),
                  "firing", "2");
}

static void test_a_silent_key_resolves(void)
{
    assert_states(run_on("time,k,v\n0,a,9\n10,a,9\n100,b,1\n1000,b,1\n", "row.v > 5 for 10s by k"),
                  "firing resolved", "10 310");
    assert_states(run_on("time,v\n0,9\n3600,9\n7200,9\n10800,1\n", "row.v > 5 for 10min"),
                  "firing resolved", "3600 10800");
}

static void test_hysteresis_delays_the_resolution(void)
{
    write_file("in.csv", "time,v\n0,9\n1,9\n2,4\n3,9\n4,2\n");
    write_file("p.yaml", "detectors: [{plugin: threshold, event: row, field: v, value: 5, "
                         "hysteresis: 2, for: 1s}]\n");
    assert_states(run_pavcore("-i", "in.csv", "-c", "p.yaml"), "firing resolved", "1 4");
}

static void test_any_detector_takes_it(void)
{
    assert_states(run_on("time,v\n0,9\n1,9\n2,9\n3,9\n4,1\n",
                         "row.v isAnomaly threshold(value=5, consecutive=2) for 1s"),
                  "firing resolved", "2 4");
}

static void test_a_resolution_is_no_finding(void)
{
    write_file("in.csv", "time,v\n0,9\n1,1\n2,1\n3,9\n4,1\n");
    assert_states(run_pavcore("-i", "in.csv", "-r", "row.v > 5 for 0s : stop(after=2)"),
                  "firing resolved firing", "0 1 3");
}

static void test_for_is_not_reserved(void)
{
    assert_states(run_on("time,for\n0,for\n1,for\n", "row for 1s where for == for by for"),
                  "firing", "1");
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"row.v > 5 for", "a duration has to follow `for`"},
        {"row.v > 5 for 30", "column 15"},
        {"row.v > 5 for -1s", "a duration has to follow `for`"},
        {"row.v > 5 for 1s for 2s", "unexpected \"for\""},
        {"sum(row.v, all) > 5 for 1s", "give it a window's length"},
        {"row.v isAnomaly threshold(value=1, cooldown=1s) for 1s", "takes no cooldown"},
    };
    write_file("in.csv", "time,v\n0,9\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pavcore("-i", "in.csv", "-r", cases[i][0]);
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
}

static void test_clock_time(void)
{
    const struct outcome *dated = run_on("time,v\n2024-03-01T12:00:00.5Z,9\n", "row.v > 5");
    g_assert_cmpfloat(double_at(finding_at(dated, 0), "unix_time"), ==, 1709294400.5);
    assert_contains(dated->out, "[0.000000 s] rule-1");
    g_assert_false(json_object_has_member(finding_at(run_on("v\n9\n", "row.v"), 0), "unix_time"));

    write_file("value", "9\n");
    write_file("p.yaml", "sources: [{plugin: exec, name: m, path: value, count: 1}]\nrules: [m]\n");
    g_setenv("TZ", "UTC", TRUE);
    double before = (double)g_get_real_time() / G_USEC_PER_SEC;
    const struct outcome *live = run_pavcore("-c", "p.yaml");
    double time = double_at(finding_at(live, 0), "unix_time");
    g_assert_cmpfloat(time, >=, before);
    g_assert_cmpfloat(time, <=, (double)g_get_real_time() / G_USEC_PER_SEC);
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((gint64)time);
    assert_contains(live->out, keep(g_date_time_format(date, "[%F %T.")));
}

static const struct outcome *run_annotated(const char *rule, int n_rows)
{
    g_autoptr(GString) table = g_string_new("time,v\n");
    for (int i = 0; i < n_rows; i++)
        g_string_append_printf(table, "%d,%d\n", i, i);
    const struct outcome *outcome = run_core("-i", write_file("in.csv", table->str), "-r", rule);
    assert_status(outcome, 0);
    return outcome;
}

static void test_annotations_reach_the_other_actions(void)
{
    const struct outcome *outcome = run_annotated("row.v : alert, annotator", 3);
    g_assert_cmpstr(all_at(outcome, "note", "later"), ==, "0 0 0");
    assert_contains(outcome->out, "  note: 0 came later\n");
}

static void test_held_findings_keep_their_order(void)
{
    enum { MORE_THAN_A_SMALL_QUEUE = 20000 };
    const struct outcome *outcome = run_annotated("row.v : annotator(hold=2)", 4);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "0 1 2 3");
    g_assert_cmpstr(all_at(outcome, "note", "later"), ==, "2 2 1 0");

    outcome = run_annotated("row.v : annotator(hold=1000000)", MORE_THAN_A_SMALL_QUEUE);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "note", "later"), ==,
                    MORE_THAN_A_SMALL_QUEUE - 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/for/fires-once-and-resolves", test_fires_once_and_resolves);
    add_test("/for/each-key-has-its-own-state", test_each_key_has_its_own_state);
    add_test("/for/a-window-without-a-value-resolves", test_a_window_without_a_value_resolves);
    add_test("/for/a-short-last-window-resolves-nothing",
             test_a_short_last_window_resolves_nothing);
    add_test("/for/a-silent-key-resolves", test_a_silent_key_resolves);
    add_test("/for/hysteresis-delays-the-resolution", test_hysteresis_delays_the_resolution);
    add_test("/for/any-detector-takes-it", test_any_detector_takes_it);
    add_test("/for/a-resolution-is-no-finding", test_a_resolution_is_no_finding);
    add_test("/for/is-not-reserved", test_for_is_not_reserved);
    add_test("/for/mistakes", test_mistakes);
    add_test("/findings/clock-time", test_clock_time);
    add_test("/findings/annotations", test_annotations_reach_the_other_actions);
    add_test("/findings/held", test_held_findings_keep_their_order);
    return g_test_run();
}
