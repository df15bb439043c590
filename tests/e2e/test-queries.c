/* Conditions, arithmetic, units, constants, keys and `show`. */
#include "core.h"

static void check_counts(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_test_message("%s", cases[i][0]);
        const struct outcome *outcome = run_core("-r", cases[i][0]);
        assert_status(outcome, 0);
        g_assert_cmpstr(format("%u", count_findings(outcome)), ==, cases[i][1]);
    }
}

static void test_conditions(void)
{
    static const char *const cases[][2] = {
        {"numbers where n = 1 or n = 2 and parity == even", "2"},
        {"numbers where (n = 1 or n = 2) and parity == even", "1"},
        {"numbers where n < 3 OR NOT (parity ~ \"odd*\")", "51"},
        {"numbers where not(n > 4) and not not n > 1", "3"},
        {"numbers where not n / 0 > 1", "100"},
        {"numbers where (n + 1) * 2 < 9", "4"},
        {"numbers where noise < $n * 9 / 2", "19"},
        {"numbers.n > $noise", "4"},
        {"numbers where n & 0x60", "4"},
        {"numbers where event == numbers", "100"},
    };
    check_counts(cases, G_N_ELEMENTS(cases));
}

static void test_arithmetic_and_units(void)
{
    static const char *const cases[][2] = {
        {"numbers.n / 2 == 1.5", "1"},
        {"numbers.huge - 1 == 18446744073709551613", "1"},
        {"numbers.huge + numbers.n == 0xffffffffffffffff", "100"},
        {"numbers.size / n == 1KiB", "99"},
        {"numbers.size + 1 KiB > 2 * 49KiB", "2"},
        {"numbers.wait + 1s > 1049ms", "1"},
        {"numbers.size / wait == 2048000B/s", "99"},
        {"numbers.size / wait > 2MB/s", "99"},
        {"numbers.size / 100KiB < 5%", "5"},
        {"numbers.n * 50% == 2", "1"},
        {"numbers.wait / 1us == 500", "1"},
        {"numbers where wait > $n * 499us", "99"},
    };
    check_counts(cases, G_N_ELEMENTS(cases));
}

static void test_constants(void)
{
    static const char *const cases[][2] = {
        {"numbers where ret == -ENOENT", "25"},
        {"numbers.ret != -EPERM", "75"},
        {"numbers where ret ~ \"-E*\"", "50"},
        {"numbers where ret == -2", "25"},
        {"numbers where flags & O_CREAT", "48"},
        {"numbers where flags ~ O_RDONLY", "25"},
        {"numbers where flags & O_CREAT|O_EXCL", "24"},
        {"numbers where flags == O_WRONLY|O_CREAT", "6"},
        {"numbers where peer == 10.0.0.7", "1"},
        {"numbers where peer == 10.0.0.64/27", "32"},
        {"numbers where peer != 10.0.0.0/8", "0"},
        {"numbers where peer == ::ffff:10.0.0.0/126 : alert", "4"},
        {"numbers where peer == ::1", "0"},
        {"numbers where peer ~ \"*.9?\"", "10"},
    };
    check_counts(cases, G_N_ELEMENTS(cases));
    assert_contains(run_core("-r", "numbers where flags == O_CREAT")->err, "use & to ask");
    const struct outcome *outcome = run_core("-r", "numbers == 3 show ret, peer");
    assert_contains(outcome->out, "-ENOENT");
    assert_contains(outcome->out, "10.0.0.3");
    g_assert_cmpstr(all_at(outcome, "fields", "ret"), ==, "-2");
}

static void test_keys_and_shown_values(void)
{
    const struct outcome *outcome =
        run_core("-r", "numbers.size * 2 == 6KiB by parity, n + 1 show size / 1KiB, data, event");
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpstr(text_at(finding, "field"), ==, "numbers.size * 2");
    g_assert_cmpint(int_at(finding, "value"), ==, 6144);
    g_assert_cmpint(int_at(finding, "fields", "n + 1"), ==, 4);
    g_assert_cmpint(int_at(finding, "fields", "size / 1KiB"), ==, 3);
    g_assert_cmpstr(text_at(finding, "fields", "data"), ==, "confidential");
    g_assert_cmpstr(text_at(finding, "fields", "event"), ==, "numbers");

    outcome = run_core("-r", "numbers isAnomaly threshold(cooldown=1h) by parity, ret");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "0 1 2 3");
    outcome = run_pipeline("detectors: [{plugin: threshold, event: numbers, by: [parity, flags], "
                           "cooldown: 1h, where: n > 3 or n = 0}]");
    g_assert_cmpuint(count_findings(outcome), ==, 16);
}

static void test_options_of_an_action(void)
{
    const struct outcome *outcome = run_core(
        "-r", "numbers < 2 : json(path=low.json)", "-r", "numbers > 96 : json(path=high.json)",
        "-r", "numbers == 50 : json(path=low.json)", "-r", "numbers == 60 : json");
    assert_status(outcome, 0);
    g_assert_cmpstr(run_shell("wc -l <low.json; wc -l <high.json")->out, ==, "3\n3\n");
    assert_contains(outcome->out, "\"value\": 60");
    assert_lacks(outcome->out, "\"value\": 50");

    outcome = run_core("-r", "numbers == 1 : alert, observer(token=hunter2)");
    assert_contains(outcome->out, "observer(token=(secret))");
    assert_lacks(format("%s%s", outcome->out, outcome->err), "hunter2");
}

static void test_errors_point_at_their_column(void)
{
    static const char *const cases[][3] = {
        {"numbers where n > 1 or sise < 2", "no field \"sise\"", "^^^^ column 24"},
        {"numbers.size + wait > 1", "size is a size, and wait [ms] is a duration",
         "^^^^ column 16"},
        {"numbers where size > $wait", "the units clash", "^^^^^ column 22"},
        {"numbers where parity == $n", "parity is text, and n is a number", "column 15"},
        {"numbers.parity * 2 > 1", "is text, and arithmetic needs a number", "column 1"},
        {"numbers.size / size > 1ms", "not a duration, but a ratio", "^^^ column 23"},
        {"numbers where n < noise", "write $noise", "column 19"},
        {"numbers where n < noise/2", "as in $count / 2", "column 19"},
        {"numbers by ustack", "did you mean \"stack\"?", "column 12"},
        {"numbers where ret == ENOENT", "did you mean -ENOENT?", "column 22"},
        {"numbers where peer == localhost", "is no address", "column 23"},
        {"numbers where parity == a|b", "put text in quotes", "column 25"},
        {"numbers where n > 1 +", "a field or a number has to come here", "^ column 22"},
        {"numbers where n +1 > 2", "a test is FIELD OP VALUE", "column 17"},
        {"numbers.n +1 > 2", "a space on each side", "column 11"},
        {"numbers where (n > 1", "is not closed", "^ column 15"},
        {"numbers by n, size, huge, noise, ret", "up to 4 keys", "column 34"},
        {"numbers > 1 show nn", "did you mean \"n\"?", "column 18"},
        {"sum(numbrs.n, 1s) > 1", "unknown event", "column 5"},
        {"sum(numbers.n where n >) > 1", "a value has to follow >", "column 24"},
        {"numbers : alert(rowz=1)", "rowz", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pipeline("sources: [numbers]", "-r", cases[i][0]);
        assert_contains(outcome->err, cases[i][1]);
        assert_contains(outcome->err, cases[i][2]);
        assert_status(outcome, 2);
    }
}

static void test_likely_mistakes_get_a_warning(void)
{
    static const char *const cases[][2] = {
        {"numbers where parity ~ \"^odd\"", "not a regular expression"},
        {"numbers where parity == data", "put $ before it"},
        {"numbers where 5 > 7", "the field goes on the left"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(run_core("-r", cases[i][0])->err, cases[i][1]);
}

static void test_long_lists(void)
{
    g_autoptr(GString) rule = g_string_new("numbers where n == 1");
    for (int i = 0; i < 4000; i++)
        g_string_append_printf(rule, " or n == %d", 97 + i);
    g_assert_cmpuint(count_findings(run_core("-r", rule->str)), ==, 4);
    g_string_assign(rule, "numbers.n");
    for (int i = 0; i < 4000; i++)
        g_string_append(rule, " + 1");
    assert_contains(run_core("-r", rule->str)->err, "more than 256 operations");
}

static void test_sources_get_filters(void)
{
    assert_contains(run_core("--check", "-r", "numbers > 5 where size < 9 or noise = 1")->out,
                    "filter of 2 clauses");
    assert_contains(run_core("--check", "-r", "numbers where n = 1 or n + 1 > 5")->out,
                    "no filter");
}

static void test_sources_get_queries(void)
{
    const char *plan =
        run_core("--check", "-r",
                 "max(latency(numbers, numbers, noise)) > 5ms where n > 1 by parity, n : stack")
            ->out;
    assert_contains(plan, "offer: latency of n from here, 0 keys, stacks, paired\n");
    assert_contains(plan, "offer: window of duration from latency, 2 keys, condition, stacks\n");
    assert_contains(plan, "offer: threshold of value from window, 2 keys, limit, stacks\n");
}

static void test_a_glob_may_lack_fields(void)
{
    const char *two =
        "sources: [numbers, {plugin: numbers, name: numbers-2}]\n"
        "detectors: [{plugin: window, name: numbers-sum, event: numbers, whole-run: true}]";
    g_assert_cmpuint(count_findings(run_pipeline(two, "-r", "numbers-* where n > 98")), ==, 1);
    g_assert_cmpuint(
        count_findings(run_pipeline(two, "-r", "numbers-* where n > 98 or events > 0")), ==, 2);
    g_assert_cmpuint(count_findings(run_pipeline(two, "-r", "numbers-* show size")), ==, 101);
    assert_status(run_pipeline(two, "-r", "numbers-* show sise"), 2);
    assert_status(run_pipeline(two, "-r", "numbers-* where not sise > 1"), 2);
}

static void test_history_forgets_no_state(void)
{
    /* Between the first row and the last, more keys than a detector can hold fail the test. */
    const char *many = "sources: [{plugin: numbers, count: 40001}]";
    const char *rule = "numbers.n * (40000 - n) < 1 by n * (40000 - n)";
    const struct outcome *outcome =
        run_pipeline(many, "--set", "threshold.cooldown=1h", "-r", format("%s : chart", rule));
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_lacks(outcome->err, "forgotten");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/queries/conditions", test_conditions);
    add_test("/queries/arithmetic-and-units", test_arithmetic_and_units);
    add_test("/queries/constants", test_constants);
    add_test("/queries/keys-and-shown-values", test_keys_and_shown_values);
    add_test("/queries/options-of-an-action", test_options_of_an_action);
    add_test("/queries/errors-point-at-their-column", test_errors_point_at_their_column);
    add_test("/queries/likely-mistakes-get-a-warning", test_likely_mistakes_get_a_warning);
    add_test("/queries/long-lists", test_long_lists);
    add_test("/queries/sources-get-filters", test_sources_get_filters);
    add_test("/queries/sources-get-queries", test_sources_get_queries);
    add_test("/queries/a-glob-may-lack-fields", test_a_glob_may_lack_fields);
    add_test("/queries/history-forgets-no-state", test_history_forgets_no_state);
    return g_test_run();
}
