#include "harness.h"

#define DIFF "-c", "diff", "-i", "before", "-i", "after"

/* Each side is a build of its own name. */
static bool record(const char *event, const char *before, const char *after)
{
    if (!need_root() || !need_program("perf"))
        return false;
    const char *const sides[][2] = {{"before", before}, {"after", after}};
    for (size_t i = 0; i < G_N_ELEMENTS(sides); i++)
        assert_shell(
            format("cp %s %s-build && perf record -q -N -e %s -F 2000 -g -o %s ./%s-build %s 0",
                   workload("chores"), sides[i][0], event, sides[i][0], sides[i][0], sides[i][1]));
    return true;
}

static void test_grew_and_shrank(void)
{
    if (!record("cpu-clock", "100 150 150", "350 150 40"))
        return;
    const struct outcome *outcome = run_pavcore(DIFF, "--fail");
    assert_status(outcome, 3);
    assert_lacks(outcome->err, "warning:");
    g_assert_cmpstr(all_at(outcome, "details", "function"), ==, "sweep mop");
    g_assert_cmpstr(all_at(outcome, "details", "change"), ==, "grew shrank");
    g_assert_cmpfloat_with_epsilon(double_at(finding_at(outcome, 0), "details", "after"), 350e6,
                                   70e6);
    assert_contains(outcome->out, "within noise");
    assert_contains(read_file("pavcore-report.html"), "flame-diff");
    g_assert_cmpstr(all_at(run_pavcore(DIFF, "--set", "diff.shrank=false"), "details", "function"),
                    ==, "sweep");
    assert_contains(run_pavcore("-c", "top", "-i", "before", "-i", "after")->err,
                    "adds up 2 recordings");
}

static void test_thinly_spread_work(void)
{
    if (!record("cpu-clock", "60 60 60", "60 60 60 0 150"))
        return;
    const struct outcome *outcome = run_pavcore(DIFF, "--set", "diff.scale=false");
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "details", "function"), ==, "run_errands");
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "details", "time"), ==, "total");
}

static void test_same_work(void)
{
    if (record("cpu-clock", "100 100 100", "100 100 100"))
        assert_status(run_pavcore(DIFF, "--fail"), 0);
}

static void test_longer_recording(void)
{
    /* Without the kernel, whose time may grow enough for a finding on a busy machine. */
    if (!record("cpu-clock:u", "80 80 80", "200 200 200"))
        return;
    const struct outcome *outcome = run_pavcore(DIFF, "--fail");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "most functions take 2.");
    outcome = run_pavcore(DIFF, "--set", "diff.scale=false");
    g_assert_cmpuint(count_findings(outcome), ==, 3);
    for (const char *const *chore = ARGS("sweep", "dust", "mop"); *chore; chore++)
        assert_contains(outcome->out, format("function=%s  change=grew", *chore));
}

static void test_needs_two(void)
{
    if (!record("cpu-clock", "1 1 1", "1 1 1"))
        return;
    const struct outcome *outcome = run_pavcore("-c", "diff", "-i", "before");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "give -i BEFORE -i AFTER");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/diff/grew-and-shrank", test_grew_and_shrank);
    add_test("/diff/thinly-spread-work", test_thinly_spread_work);
    add_test("/diff/same-work", test_same_work);
    add_test("/diff/longer-recording", test_longer_recording);
    add_test("/diff/needs-two", test_needs_two);
    return g_test_run();
}
