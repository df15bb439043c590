#include "common/iid/history.h"
#include "harness.h"

#include <math.h>

/* Noise of several kinds, with what upsets running sums: outliers, flat stretches and offsets. */
static float next_value(GRand *random, int i)
{
    double noise = g_rand_double(random) + g_rand_double(random) + g_rand_double(random);
    bool rare = g_rand_int_range(random, 0, 60) == 0;
    switch (i / 500 % 7) {
    case 0:
        return (float)noise;
    case 1:
        return (float)(rare ? 1e20 * (noise - 1.5) : noise);
    case 2:
        return rare ? 0.1000001F : 0.1F;
    case 3:
        return (float)(1e7 + 3 * noise);
    case 4:
        return (float)(1e-6 * noise);
    case 5:
        return (float)(2e38 * (noise - 1.5));
    default:
        return (float)exp(8 * noise);
    }
}

static void check_screen(uint32_t capacity, double alpha, enum iid_side side)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(capacity);
    g_autofree struct iid_history *history = iid_history_new(capacity);
    struct iid_screen screen = iid_screen_for(alpha, side);
    int doubted_in_vain = 0;
    for (int i = 0; i < 7000; i++) {
        float value = next_value(random, i);
        double p = iid_p_value(history, value, side);
        if (iid_screen_clears(&screen, history, value))
            g_assert_cmpfloat(p, >, alpha);
        else
            doubted_in_vain += p > alpha + 0.001;
        iid_history_add(history, value);
    }
    g_assert_cmpint(doubted_in_vain, <, 2000);
}

static void test_screen_hides_no_alert(void)
{
    static const uint32_t capacities[] = {2, 3, 29, 30, 100};
    static const double alphas[] = {1e-7, 0.001, 0.05, 0.14, 0.4};
    for (size_t i = 0; i < G_N_ELEMENTS(capacities); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(alphas); j++)
            for (enum iid_side side = IID_POSITIVE; side <= IID_TWO_SIDED; side++)
                check_screen(capacities[i], alphas[j], side);
}

static const struct outcome *run_series(const char *detector, const char *values)
{
    const char *table = format("value\n%s\n", keep(g_strdelimit(g_strdup(values), " ", '\n')));
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", table), "-r",
                                                format("row.value isAnomaly %s", detector));
    assert_status(outcome, 0);
    return outcome;
}

static const char *numbers_of(JsonObject *vector, const char *key)
{
    JsonArray *array = json_object_get_array_member(vector, key);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < json_array_get_length(array); i++)
        g_string_append_printf(text, "%s%.17g", i ? " " : "",
                               json_array_get_double_element(array, i));
    return keep(g_string_free(text, FALSE));
}

static void check_published(JsonObject *vector, const char *key, const char *prefix, guint index,
                            double got)
{
    double want = json_array_get_double_element(json_object_get_array_member(vector, key), index);
    g_assert_cmpfloat(fabs(got - want), <=,
                      double_at(vector, format("%s_abs_tol", prefix)) +
                          double_at(vector, format("%s_rel_tol", prefix)) * want);
}

/* Findings show only some of the p-values. */
static void check_all_p_values(JsonObject *vector, uint32_t capacity)
{
    JsonArray *input = json_object_get_array_member(vector, "input");
    bool positive = strcmp(text_at(vector, "side"), "positive") == 0;
    g_autofree struct iid_history *history = iid_history_new(capacity);
    for (guint i = 0; i < json_array_get_length(input); i++) {
        float value = (float)json_array_get_double_element(input, i);
        check_published(vector, "p_value", "p", i,
                        iid_p_value(history, value, positive ? IID_POSITIVE : IID_TWO_SIDED));
        iid_history_add(history, value);
    }
}

static void check_vector(JsonArray *vectors, guint index, JsonNode *node, void *unused)
{
    JsonObject *vector = json_node_get_object(node);
    bool perf_avore = json_object_has_member(vector, "mode");
    bool change = json_object_has_member(vector, "martingale");
    int history = (int)int_at(vector, "history");
    const char *options =
        format("history=%d, confidence=%g", history, double_at(vector, "confidence"));
    const char *side = keep(g_strdelimit(g_strdup(text_at(vector, "side")), "_", '-'));
    const char *detector = change ? format("iid-change(%s)", options)
                                  : format("iid-spike(%s, side=%s)", options, side);

    const struct outcome *outcome =
        run_series(perf_avore ? "DetectIIDSpike" : detector, numbers_of(vector, "input"));
    g_assert_cmpstr(all_at(outcome, "time"), ==, numbers_of(vector, "alert_indices"));
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        guint row = (guint)double_at(finding, "time");
        check_published(vector, "p_value", "p", row, double_at(finding, "details", "p_value"));
        if (change)
            check_published(vector, "martingale_value", "martingale", row,
                            double_at(finding, "details", "martingale"));
    }
    check_all_p_values(vector, history - perf_avore);
}

static void test_vectors(void)
{
    const char *path = need_shared("data/public/iid-spike-vectors.json");
    if (!path)
        return;
    JsonObject *file = json_node_get_object(parse_json(read_file(path)));
    json_array_foreach_element(json_object_get_array_member(file, "published"), check_vector, NULL);
    json_array_foreach_element(json_object_get_array_member(file, "derived"), check_vector, NULL);
}

static void test_outlier_leaves_no_trace(void)
{
    const struct outcome *outcome =
        run_series("iid-spike(history=3, confidence=99.5, side=positive)",
                   "0.1 1000.3 0.1 0.1 inf nan 0.1 0.1 0.1 50");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "50");
    g_assert_cmpfloat(double_at(finding_at(outcome, 0), "details", "p_value"), ==, 1e-8);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "counters", "omitted-values"), ==,
                    2);
}

static void test_sides_and_min_deviation(void)
{
    static const char *const cases[][2] = {
        {"side=two-sided", "11 30 2"}, {"side=positive", "11 30"},   {"side=negative", "2"},
        {"min-deviation=5", "30 2"},   {"min-deviation=100%", "30"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_series(format("iid-spike(history=2, %s)", cases[i][0]),
                                                   "10 10 11 10 10 30 10 10 2");
        g_assert_cmpstr(all_at(outcome, "value"), ==, cases[i][1]);
    }
}

static void test_change_fires_once(void)
{
    const char *step = "5 5 5 5 5 5 5 5 9 9 9 9 9 9 9 9";
    g_assert_cmpstr(all_at(run_series("iid-change(history=4)", step), "time"), ==, "8");
    g_assert_cmpstr(all_at(run_series("iid-change(history=4, martingale=mixture)", step), "time"),
                    ==, "8");
    g_assert_cmpuint(count_findings(run_series("iid-change(history=4, min-deviation=5)", step)), ==,
                     0);
}

static void test_series_by_key(void)
{
    const struct outcome *outcome =
        run_pavcore("-i", write_file("in.csv", "k,v\na,1\nb,90\na,1\nb,90\nc,7\na,90\nb,90\n"),
                    "-r", "row.v isAnomaly iid-spike(history=3) by k");
    g_assert_cmpstr(all_at(outcome, "time"), ==, "5");
    assert_contains(outcome->err, "1 of 3 series ended while still warming up");
    assert_contains(run_series("DetectIIDSpike", "1 2 3")->err, "warming up, after 3 of 30");
}

static void test_many_keys_with_a_long_history(void)
{
    assert_status(run_shell("(echo k,v; seq -f %g,1 16000) >in.csv"), 0);
    static const char *const detectors[] = {"iid-spike", "iid-change"};
    for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++) {
        const char *command =
            format("pavcore -i in.csv -r 'row.v isAnomaly %s(history=100000) by k'", detectors[i]);
        const struct outcome *outcome = run_capped(command);
        assert_status(outcome, 0);
        assert_contains(outcome->err, "16000 of 16000 series ended while still warming up");

        outcome = run_shell(format("%s --set rule-1.max-memory=1MiB", command));
        assert_status(outcome, 1);
        assert_contains(outcome->err, "need more than the 1 MiB of `max-memory`");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/iid/screen-hides-no-alert", test_screen_hides_no_alert);
    add_test("/iid/vectors", test_vectors);
    add_test("/iid/outlier-leaves-no-trace", test_outlier_leaves_no_trace);
    add_test("/iid/sides-and-min-deviation", test_sides_and_min_deviation);
    add_test("/iid/change-fires-once", test_change_fires_once);
    add_test("/iid/series-by-key", test_series_by_key);
    add_test("/iid/many-keys-with-a-long-history", test_many_keys_with_a_long_history);
    return g_test_run();
}
