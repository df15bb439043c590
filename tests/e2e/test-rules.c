/* The rule language, from the command line to the findings. */
#include "core.h"

static void test_matches(void)
{
    static const struct {
        const char *rule;
        guint findings;
    } cases[] = {
        {"numbers", 100},
        {"numbers > 89", 10},
        {"numbers.n>=89", 11},
        {"numbers.n < 3: Print Alert", 3},
        {"numbers.n <= 3:Print alert", 4},
        {"numbers.n = 0x10 : alert, Print CallStack", 1},
        {"numbers.n != 1e1", 99},
        {"numbers.n > -1", 100},
        {"numbers.n > 98.5", 1},
        {"numbers.n GreaterThan 97", 2},
        {"numbers.n greaterthanequalto 97", 3},
        {"numbers.n LessThanOrEqualTo 1", 2},
        {"numbers.n equals 5", 1},
        {"numbers.n notequal 5", 99},
        {"numbers.size > 64KiB", 35},
        {"numbers.size >= 0.0625 MiB", 36},
        {"numbers.size > 100kB", 2},
        {"numbers.huge > 18446744073709551613", 2},
        {"numbers.huge == 0xfffffffffffffffe", 1},
        {"numbers.huge > -1", 100},
        {"numbers.\"wait [ms]\" > 48.5", 2},
        {"numbers.'wait [ms]' >= 0.049s", 2},
        {"numbers.parity == even", 50},
        {"numbers.parity ~ \"odd *\"", 50},
        {"numbers.parity == \"a : b\" : alert", 0},
        {"numbers > 9 WHERE parity = 'odd one' AND size < 20KiB", 5},
        {"numbers where n < 4 by parity", 4},
        {"num*.n > 97", 2},
        {"numbers.size isAnomaly iid-spike(confidence=99.9%) where n < 0", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].rule);
        const struct outcome *outcome = run_pipeline("sources: [numbers]", "-r", cases[i].rule);
        assert_status(outcome, 0);
        g_assert_cmpuint(count_findings(outcome), ==, cases[i].findings);
    }
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"numbrs > 1", "did you mean \"numbers\"?"},
        {"numbers.sise > 1", "no field \"sise\"; did you mean \"size\"?"},
        {"numbers where partiy = even", "did you mean \"parity\"?"},
        {"numbers where parity == even&&n>5", "join tests with `and`"},
        {"numbers isAnomaly threshold(value=1, value=2)", "expected a single value"},
        {"numbers by prity", "did you mean \"parity\"?"},
        {"numbers > 1 : Print CalStack", "did you mean \"CallStack\"?"},
        {"numbers isAnomaly treshold", "did you mean \"threshold\"?"},
        {"numbers isAnomaly threshold(cooldwn=1s)", "did you mean \"cooldown\"?"},
        {"numbers isAnomaly alert", "belongs with the actions"},
        {"numbers isAnomly threshold", "did you mean \"isAnomaly\"?"},
        {"numbers > 1 were n = 1", "did you mean \"where\"?"},
        {"numbers > 1 and n = 2", "further tests start with `where`"},
        {"numbers.size > 1:alert", "a space after the colon"},
        {"numbers.size > 1ms", "not a duration"},
        {"numbers.size > 64K", "KiB"},
        {"numbers > 1m", "the units are"},
        {"numbers : folded", "takes events, not findings"},
        {"numbers.size > 1,5", "decimal point"},
        {"numbers.size > big", "not a number"},
        {"numbers.size ~ \"1*\"", "matches text"},
        {"numbers.parity > 1", "is text"},
        {"numbers >", "a value has to follow >"},
        {"numbers => 1", "OP is"},
        {"numbers > 1 :", "an action has to follow"},
        {"numbers > 1 : alert stack", "comma"},
        {"numbers.parity = \"even", "not closed"},
        {"numbers.parity = \u201ceven\u201d", "curly quote"},
        {"nosuch(numbers, 1s) > 1", "unknown function \"nosuch\""},
        {"a(b(c(d(e(f(g(h(i(j(k(l(m(n(o(p(q(r))))))))))))))))) > 1", "nested more than"},
        {"", "start with an event"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome =
            run_pipeline("sources: [numbers]", "-r", cases[i][0], "--", "touch", "started");
        assert_contains(outcome->err, cases[i][1]);
        assert_status(outcome, 2);
        g_assert_false(g_file_test("started", G_FILE_TEST_EXISTS));
    }
}

static void test_audit_line(void)
{
    const struct outcome *outcome = run_core("-r", "numbers.size == 7KiB : Print Alert");
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpstr(text_at(finding, "detector"), ==, "rule-1");
    g_assert_cmpstr(text_at(finding, "rule"), ==, "numbers.size == 7KiB : Print Alert");
    g_assert_cmpstr(text_at(finding, "event"), ==, "numbers");
    g_assert_cmpstr(text_at(finding, "field"), ==, "size");
    g_assert_cmpint(int_at(finding, "value"), ==, 7168);
    g_assert_cmpfloat_with_epsilon(double_at(finding, "time"), 0.007, 1e-9);
    g_assert_cmpstr(text_at(finding, "fields", "parity"), ==, "odd one");
    g_assert_cmpint(int_at(outcome->stats, "events", "numbers"), ==, 100);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, 1);
}

static void test_private_data_needs_naming(void)
{
    assert_lacks(run_core("-r", "numbers == 1 : alert, json")->out, "confidential");
    assert_contains(run_core("-r", "numbers == 1 where data ~ 'c*' : json")->out, "confidential");
}

static void test_rules_file(void)
{
    write_file("rules.json",
               "\xef\xbb\xbf[\r\n\t\"numbers > 98: Print Alert\",\r\n\t\"numbers.nn > 1\",\r\n]");
    assert_contains(run_pipeline("sources: [numbers]", "--rules", "rules.json")->err,
                    "rules.json:3: ");
    write_file("rules.json",
               "[\"numbers > 98: Print Alert\", {\"name\": \"low\", \"rule\": \"numbers < 2\"}]");
    const struct outcome *outcome = run_core("--rulespath", "rules.json");
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, 1);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "low", "findings"), ==, 2);
}

static void test_late_names(void)
{
    const char *late = "sources: [{plugin: numbers, mode: late}]";
    g_assert_cmpuint(count_findings(run_pipeline(late, "-r", "numbers.n > 97")), ==, 2);
    const struct outcome *outcome = run_pipeline(late, "-r", "numbers.sise > 97");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "matches nothing so far");
    assert_contains(outcome->err, "did you mean \"size\"?");
    assert_contains(run_pipeline(late, "-r", "numbrs.n > 97")->err,
                    "ever appeared; did you mean \"numbers\"?");
}

static void test_likely_slips_get_a_warning(void)
{
    assert_contains(run_core("-r", "numbers.parity == odd*")->err, "use ~ for a glob");
    assert_lacks(run_core("-r", "numbers.parity == 'odd*'")->err, "warning");
    assert_contains(run_core("-r", "latency(numbers, numbers, n) > 20")->err,
                    "20 means nanoseconds");
    assert_lacks(run_core("-r", "latency(numbers, numbers, n) > 20ns")->err, "nanoseconds");
    assert_contains(run_pipeline("sources: [numbers]", "--fail")->err, "--fail checks nothing");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/rules/matches", test_matches);
    add_test("/rules/mistakes", test_mistakes);
    add_test("/rules/audit-line", test_audit_line);
    add_test("/rules/private-data-needs-naming", test_private_data_needs_naming);
    add_test("/rules/rules-file", test_rules_file);
    add_test("/rules/late-names", test_late_names);
    add_test("/rules/likely-slips-get-a-warning", test_likely_slips_get_a_warning);
    return g_test_run();
}
