/* scripts/demo, which is the first thing that a new user runs. */
#include "harness.h"

#include <stdlib.h>
#include <unistd.h>

static void check_demo(const char *wrapper, bool has_capabilities)
{
    const struct outcome *outcome =
        run_shell(format("BUILD=%s %s %s \"$PWD/chart.html\"", build_path("."), wrapper,
                         source_path("scripts/demo")));
    assert_status(outcome, 0);
    long paranoid = strtol(read_file("/proc/sys/kernel/perf_event_paranoid"), NULL, 10);
    if (!has_capabilities && paranoid > 2) {
        assert_contains(outcome->out, "fault-spike");
        assert_contains(outcome->out, "AllocateLargeSpike");
        assert_contains(outcome->out, format("kernel.perf_event_paranoid is %ld", paranoid));
        assert_contains(read_file("chart.html"), "faults isAnomaly");
        return;
    }
    assert_contains(outcome->out, "rate(page-faults, 50ms) = ");
    assert_contains(outcome->out, "shop!rebuild_cache");
    assert_contains(read_file("chart.html"), "rate(page-faults, 50ms)");
}

static void test_shows_an_alert_a_stack_and_a_chart(void)
{
    check_demo("", geteuid() == 0);
}

/* Root without capabilities can still read the checkout, wherever that is. */
static void test_without_privilege(void)
{
    if (need_root() && need_program("setpriv"))
        check_demo("setpriv --bounding-set=-all --inh-caps=-all", false);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/demo/shows-an-alert-a-stack-and-a-chart", test_shows_an_alert_a_stack_and_a_chart);
    add_test("/demo/without-privilege", test_without_privilege);
    return g_test_run();
}
