/* scripts/demo, which is the first thing that a new user runs. */
#include "harness.h"

static void test_shows_an_alert_a_stack_and_a_chart(void)
{
    const struct outcome *outcome = run_shell(
        format("BUILD=%s %s \"$PWD/chart.html\"", build_path("."), source_path("scripts/demo")));
    assert_status(outcome, 0);
    assert_contains(outcome->out, "rate(page-faults, 50ms) = ");
    assert_contains(outcome->out, "shop!rebuild_cache");
    assert_contains(read_file("chart.html"), "rate(page-faults, 50ms)");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/demo/shows-an-alert-a-stack-and-a-chart", test_shows_an_alert_a_stack_and_a_chart);
    return g_test_run();
}
