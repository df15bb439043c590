/* usdt: events, and probes by address, on real programs and the real kernel. */
#include <signal.h>
#include <unistd.h>

#include "test-helpers.h"

static void test_names(void)
{
    if (!need_root())
        return;
    const char *const names[] = {"shop:order__start", "order__start", "shop:order-start",
                                 "markers:shop:order__start",
                                 format("%s:order__start", workload("markers"))};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_column(watch(format("usdt:%s", names[i]), "markers"), "arg0", "1 2 3");
    assert_column(watch("usdt:shop:order__* where arg0 == 2", "markers"), "probe",
                  "shop:order__start shop:order__done");

    const struct outcome *outcome =
        run_pavcore("-r", "usdt:shop:order_start", "--", workload("markers"));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "did you mean `order__start`?");
}

static void test_arguments(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("usdt:shop:widths", "markers");
    assert_column(outcome, "arg0", "-1");
    assert_column(outcome, "arg1", "65535");
    assert_column(outcome, "arg2", "-1");
    assert_column(outcome, "arg3", "1099511627776");

    outcome = watch("usdt:shop:places", "markers");
    assert_column(outcome, "arg0", "-5");
    assert_column(outcome, "arg1", "-7");
    assert_column(outcome, "arg2", "-12");

    outcome = watch("usdt:shop:price where arg0 > 2.4", "markers");
    assert_column(outcome, "arg0", "2.5");
    assert_column(outcome, "arg1", "0.25");
}

static void test_sites_that_differ(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("usdt:shop:mixed", "markers");
    assert_column(outcome, "arg0", "-1 8589934592");
    assert_column(outcome, "arg1", "- 1");
    assert_column(watch("usdt:shop:mixed.arg0 < 0", "markers"), "arg0", "-1");
}

static void test_latency(void)
{
    if (!need_root())
        return;
    assert_column(watch("latency(usdt:shop:order__start, usdt:shop:order__done)", "markers"),
                  "arg0", "1 2 3");
}

static void test_tracefs(void)
{
    if (!need_root())
        return;
    write_file("tracefs.yaml",
               "sources: [{plugin: tracefs}]\nrules: ['usdt:shop:guarded', 'usdt:shop:places']\n");
    const struct outcome *outcome = run_pavcore("-c", "./tracefs.yaml", "--", workload("markers"));
    assert_column(outcome, "probe", "shop:places shop:guarded");
    assert_column(outcome, "arg2", "-12 -");
}

static void ask_until(struct process *program, const char *answer)
{
    WAIT_WHILE (!g_str_has_suffix(read_file(program->out_path), answer))
        g_assert_cmpint(write(program->input, "\n", 1), ==, 1);
}

static void test_semaphore_falls_after_a_kill(void)
{
    if (!need_root())
        return;
    struct process *program = start_program(ARGS(workload("markers"), "ask"));
    ask_until(program, "off\n");
    struct process *pavcore =
        start_pavcore("-r", "usdt:shop:guarded", "-p", format("%d", program->pid));
    ask_until(program, "on\n");
    kill(pavcore->pid, SIGKILL);
    wait_for_exit(pavcore);
    ask_until(program, "off\n");
    assert_status(wait_for_exit(program), 0);
}

static void test_listing(void)
{
    const char *listed = run_pavcore("--list-events", "usdt:*", "--", workload("markers"))->out;
    assert_contains(listed, "usdt:shop:order__done");
    assert_contains(listed, "usdt:shop:widths");
    assert_contains(listed, "arg3");
}

static void test_python(void)
{
    if (!need_root() || !need_program("/usr/bin/python3"))
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "usdt:python:gc__start.arg0 == 2", "--", "/usr/bin/python3", "-S", "-c",
                    "import gc, os\ngc.disable()\nfor _ in range(7): gc.collect()\nos._exit(0)");
    g_assert_cmpuint(count_findings(outcome), ==, 7);
}

/* Makes the program "stripped", and returns where a function was before that. */
static guint64 strip_and_locate(const char *function)
{
    const struct outcome *outcome =
        run_shell(format("strip -o stripped %s && nm %s | grep ' %s$'", workload("calls"),
                         workload("calls"), function));
    assert_status(outcome, 0);
    return g_ascii_strtoull(outcome->out, NULL, 16);
}

static void test_address(void)
{
    if (!need_root() || !need_program("strip"))
        return;
    const char *address = format("%#" G_GINT64_MODIFIER "x", strip_and_locate("typed"));
    const struct outcome *outcome =
        run_pavcore("-r", format("func:%s", address), "--", "./stripped");
    assert_column(outcome, "arg1", "4096 10");
    assert_column(outcome, "function", format("%s %s", address, address));
    outcome = run_pavcore("-r", format("latency(func:%s)", address), "--", "./stripped");
    g_assert_cmpuint(count_findings(outcome), ==, 2);
}

static void test_address_within_a_function(void)
{
    if (!need_root() || !need_program("strip"))
        return;
    guint64 address = strip_and_locate("typed");
    const struct outcome *outcome =
        run_pavcore("-r", format("func:%#" G_GINT64_MODIFIER "x", address + 1), "--", "./stripped");
    assert_status(outcome, 2);
    assert_contains(outcome->err, format("starts at %#" G_GINT64_MODIFIER "x", address));
    assert_status(run_pavcore("-r", "func:0x10", "--", "./stripped"), 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/usdt/names", test_names);
    add_test("/usdt/arguments", test_arguments);
    add_test("/usdt/sites-that-differ", test_sites_that_differ);
    add_test("/usdt/latency", test_latency);
    add_test("/usdt/tracefs", test_tracefs);
    add_test("/usdt/semaphore-falls-after-a-kill", test_semaphore_falls_after_a_kill);
    add_test("/usdt/listing", test_listing);
    add_test("/usdt/python", test_python);
    add_test("/address/start", test_address);
    add_test("/address/within-a-function", test_address_within_a_function);
    return g_test_run();
}
