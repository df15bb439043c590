/* Series with known incidents, and series with none. */
#include <math.h>

#include "harness.h"

#define START 1700000000
#define MINUTE 60
#define DAY (24 * 60) /* In values. */

static GRand *dice;

static double uniform(void)
{
    return g_rand_double_range(dice, 1e-12, 1);
}

static double gaussian(void)
{
    return sqrt(-2 * log(uniform())) * cos(2 * G_PI * uniform());
}

/* One value a minute, numbered `n`. NaN leaves the row out. */
static const char *write_series(int length, double (*value_at)(int))
{
    dice = g_rand_new_with_seed(1);
    g_autoptr(GString) csv = g_string_new("time,n,value\n");
    for (int n = 0; n < length; n++) {
        double value = value_at(n);
        if (!isnan(value))
            g_string_append_printf(csv, "%d,%d,%.15g\n", START + MINUTE * n, n, value);
    }
    g_rand_free(dice);
    return write_file("series.csv", csv->str);
}

static const struct outcome *judge(int length, double (*value_at)(int))
{
    const struct outcome *outcome =
        run_pavcore("-i", write_series(length, value_at), "-r", "row.value isAnomaly unusual");
    assert_status(outcome, 0);
    return outcome;
}

static guint count_between(const struct outcome *outcome, int first, int last)
{
    guint count = 0;
    for (guint i = 0; i < count_findings(outcome); i++) {
        gint64 n = int_at(finding_at(outcome, i), "fields", "n");
        count += n >= first && n <= last;
    }
    return count;
}

static JsonObject *first_from(const struct outcome *outcome, int first)
{
    guint index = count_between(outcome, 0, first - 1);
    g_assert_cmpuint(index, <, count_findings(outcome));
    return finding_at(outcome, index);
}

static double spike(int n)
{
    return n == 400 ? 130 : 100 + gaussian();
}

static void test_spike(void)
{
    const struct outcome *outcome = judge(600, spike);
    g_assert_cmpstr(all_at(outcome, "fields", "n"), ==, "400");
    g_assert_true(g_regex_match_simple("expected [89][0-9.]+ to 1[01][0-9.]+, but got 130",
                                       outcome->out, 0, 0));
    g_assert_cmpfloat(double_at(finding_at(outcome, 0), "details", "expected_high"), >, 103);
}

static double spike_on_a_large_number(int n)
{
    return 1e12 + spike(n);
}

static double tiny_spike(int n)
{
    return -1e-9 * spike(n);
}

static void test_any_scale(void)
{
    g_assert_cmpstr(all_at(judge(600, spike_on_a_large_number), "fields", "n"), ==, "400");
    g_assert_cmpstr(all_at(judge(600, tiny_spike), "fields", "n"), ==, "400");
}

static void test_sensitivity(void)
{
    const char *path = write_series(600, spike);
    g_assert_cmpuint(count_findings(run_pavcore("-i", path, "-r",
                                                "row.value isAnomaly unusual(sensitivity=0.05)")),
                     ==, 0);
    g_assert_cmpuint(count_findings(run_pavcore("-i", path, "-r",
                                                "row.value isAnomaly unusual(sensitivity=50)")),
                     >, 1);
}

static double lognormal(int n)
{
    return exp(gaussian());
}

static double pareto(int n)
{
    return pow(uniform(), -1 / 1.5);
}

static double plain(int n)
{
    return gaussian();
}

static double mostly_zero(int n)
{
    return (uniform() < 0.02) + (uniform() < 0.01);
}

static void test_noise(void)
{
    double (*const kinds[])(int) = {plain, lognormal, pareto, mostly_zero};
    guint total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        total += count_findings(judge(100000, kinds[i]));
    g_assert_cmpuint(total, <, G_N_ELEMENTS(kinds));
}

static double errors(int n)
{
    return n >= 3000 && n < 3010 ? 12 : mostly_zero(n);
}

static void test_counts(void)
{
    g_assert_cmpstr(all_at(judge(4000, errors), "fields", "n"), ==, "3000");
}

static double new_level(int n)
{
    return (n == 4000 ? 35 : n < 2000 ? 50 : 20) + gaussian();
}

static void test_new_level(void)
{
    const struct outcome *outcome = judge(6000, new_level);
    g_assert_cmpstr(all_at(outcome, "fields", "n"), ==, "2000 4000");
    assert_contains(outcome->out, "since the level changed");
}

static double small_step(int n)
{
    return (n < 3000 ? 0 : 3) + gaussian();
}

static void test_step_within_the_noise(void)
{
    const struct outcome *outcome = judge(5000, small_step);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    g_assert_cmpuint(count_between(outcome, 3000, 3050), ==, 1);
    assert_contains(outcome->out, "expected an average of");
}

static double recurring_bursts(int n)
{
    return (n % 700 > 680 ? 80 : 10) + gaussian();
}

static void test_recurring_bursts(void)
{
    const struct outcome *outcome = judge(20 * 700, recurring_bursts);
    g_assert_cmpuint(count_between(outcome, 0, 700), ==, 1);
    g_assert_cmpuint(count_between(outcome, 3 * 700, G_MAXINT), ==, 0);
}

static bool is_daytime(int n)
{
    return n % DAY >= DAY / 3 && n % DAY < 2 * DAY / 3;
}

static double idle_day_after_a_gap(int n)
{
    if (n > 4 * DAY + 100 && n < 6 * DAY + 700)
        return NAN;
    return (is_daytime(n) && n / DAY != 9 ? 80 : 20) + gaussian();
}

static void test_daily_cycle(void)
{
    const struct outcome *outcome = judge(12 * DAY, idle_day_after_a_gap);
    g_assert_cmpuint(count_between(outcome, 3 * DAY, G_MAXINT), ==, 1);
    g_assert_cmpuint(count_between(outcome, 9 * DAY + DAY / 3, 9 * DAY + DAY / 3 + 60), ==, 1);
    assert_contains(text_at(first_from(outcome, 3 * DAY), "message"), "at this time of day");
}

static double busy_weekend(int n)
{
    int day = n / DAY;
    return (is_daytime(n) && (day % 7 < 5 || day == 26) ? 80 : 20) + gaussian();
}

static void test_weekly_cycle(void)
{
    const struct outcome *outcome = judge(30 * DAY, busy_weekend);
    g_assert_cmpuint(count_between(outcome, 14 * DAY, G_MAXINT), ==, 1);
    JsonObject *finding = first_from(outcome, 14 * DAY);
    g_assert_cmpint(int_at(finding, "fields", "n") / DAY, ==, 26);
    g_assert_cmpstr(text_at(finding, "details", "baseline"), ==, "week");
}

static double ramp(int n)
{
    return n + gaussian();
}

static double constant_until_it_is_not(int n)
{
    return n == 500 ? 8 : 7;
}

static void test_plain_shapes(void)
{
    g_assert_cmpuint(count_findings(judge(20000, ramp)), <=, 1);
    const struct outcome *outcome = judge(1000, constant_until_it_is_not);
    g_assert_cmpstr(all_at(outcome, "fields", "n"), ==, "500");
    assert_contains(outcome->out, "expected 7, but got 8");
}

static void test_keys(void)
{
    assert_shell("awk 'BEGIN { print \"time,host,value\"; for (i = 0; i < 900; i++) "
                 "print i \",\" i % 3 \",\" (i == 601 ? 2001 : 1000 * (i % 3) + i % 5); "
                 "print \"900,new,1e300\"; print \"901,new,1\" }' > hosts.csv");
    const struct outcome *outcome =
        run_pavcore("-i", "hosts.csv", "-r", "row.value isAnomaly unusual by host");
    g_assert_cmpstr(all_at(outcome, "fields", "host"), ==, "1");
    assert_contains(outcome->err, "1 of 4 series ended while still warming up");
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "counters", "omitted-values"), ==,
                    1);
}

static void test_benchmark(void)
{
    const char *score = need_shared("data/public/nab/score");
    if (!score || !need_program("python3"))
        return;
    const struct outcome *outcome = run_program("python3", score, build_path("pavcore"), "unusual");
    assert_status(outcome, 0);
    g_assert_cmpfloat(g_ascii_strtod(outcome->out, NULL), >=, 70);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/unusual/spike", test_spike);
    add_test("/unusual/any-scale", test_any_scale);
    add_test("/unusual/sensitivity", test_sensitivity);
    add_test("/unusual/noise", test_noise);
    add_test("/unusual/counts", test_counts);
    add_test("/unusual/new-level", test_new_level);
    add_test("/unusual/step-within-the-noise", test_step_within_the_noise);
    add_test("/unusual/recurring-bursts", test_recurring_bursts);
    add_test("/unusual/daily-cycle", test_daily_cycle);
    add_test("/unusual/weekly-cycle", test_weekly_cycle);
    add_test("/unusual/plain-shapes", test_plain_shapes);
    add_test("/unusual/keys", test_keys);
    add_test("/unusual/benchmark", test_benchmark);
    return g_test_run();
}
