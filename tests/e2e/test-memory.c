/* Runs that are short of memory. A sanitiser cannot start under such limits. */
#include "harness.h"

static const struct outcome *run_within(int kibibytes, const char *arguments)
{
    return run_shell(format("ulimit -v %d; pavcore -i in.csv %s", kibibytes, arguments));
}

static void test_small_address_space(void)
{
    assert_status(run_shell("(echo v; seq 2000) >in.csv"), 0);
    const char *rule = "-r 'row.v > 3 : chart, alert'";
    const struct outcome *outcome = run_within(150000, rule);
    assert_status(outcome, 0);
    assert_contains(outcome->err, "1997 found");
    for (int limit = 30000; limit < 150000; limit += 5000) {
        outcome = run_within(limit, rule);
        assert_contains(outcome->err, outcome->status == 0 ? "1997 found" : "memory");
        g_assert_cmpint(outcome->status, <=, 2);
    }
}

static void test_running_out(void)
{
    const struct outcome *outcome =
        run_shell("(echo k,v; while seq -f %g,1 16000; do :; done) | (ulimit -v 150000; "
                  "pavcore -i - -r 'row.v < 0 by k : chart' --set chart.points=10000)");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "pavcore: error: out of memory");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/memory/small-address-space", test_small_address_space);
    add_test("/memory/running-out", test_running_out);
    return g_test_run();
}
