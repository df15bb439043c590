/* func: and return: events, on real programs and the real kernel. */
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#include "test-helpers.h"

#define UPROBE_EVENTS "/sys/kernel/tracing/uprobe_events"

static void test_arguments(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("func:typed", "calls");
    assert_column(outcome, "arg0", "-7 3");
    assert_column(outcome, "level", "-7 3");
    assert_column(outcome, "length", "4096 10");
    assert_column(outcome, "last", "-2 1");
    assert_column(watch("func:typed.level < 0", "calls"), "length", "4096");

    outcome = watch("func:crowded", "calls");
    assert_column(outcome, "b", "20");
    assert_column(outcome, "stacked", "60");

    outcome = watch("func:specialised", "calls");
    assert_column(outcome, "fixed", "42 42");
    assert_column(outcome, "arg1", "3 4");
}

static void test_arguments_unoptimised(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("func:crowded", "calls-plain");
    assert_column(outcome, "b", "20");
    assert_column(outcome, "e", "50");
    assert_column(outcome, "stacked", "60");
    assert_column(watch("func:typed", "calls-plain"), "last", "-2 1");

    outcome = watch("func:spilled", "calls-plain");
    assert_column(outcome, "a", "1");
    assert_column(outcome, "g", "7");
    assert_column(outcome, "last", "10");
}

static void test_text_is_private(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("func:typed", "calls");
    assert_lacks(outcome->out, "secret");
    assert_column(outcome, "path", "- -");
    assert_column(watch("func:typed.path = \"/etc/secret\"", "calls"), "level", "-7");
}

static void test_library(void)
{
    if (!need_root())
        return;
    const char *const names[] = {"malloc", "libc:malloc", "libc.so.6:malloc", "libc*:mallo?"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct outcome *outcome =
            watch(format("func:%s.arg0 > 1MiB : stack", names[i]), "calls");
        assert_column(outcome, "arg0", "3145728");
        assert_contains(stack_of(finding_at(outcome, 0)), "malloc < allocate < main");
    }
}

static void test_library_that_the_loader_prefers(void)
{
    if (!need_root())
        return;
    /* It comes first for the loader, but lies above the C library. */
    write_file("own.c", "extern void *__libc_malloc(unsigned long);\n"
                        "void *malloc(unsigned long size) { return __libc_malloc(size); }\n");
    assert_status(run_shell("cc -shared -fPIC own.c -o libown.so"), 0);
    struct process *service =
        start_program(ARGS("env", "LD_PRELOAD=./libown.so", workload("release-1")));
    wait_for_text(service->out_path, "ready");
    assert_contains(
        run_pavcore("--check", "-r", "func:malloc", "-p", format("%d", service->pid))->out,
        "libown.so");
    wait_for_exit(service);
}

static void test_globs(void)
{
    if (!need_root())
        return;
    assert_column(watch("func:step_*.n >= 5", "calls"), "function",
                  "step_tail step_shared step_shared");

    const struct outcome *outcome = run_pavcore("-r", "func:step_tail", "-r", "func:step_*", "-r",
                                                "func:step_t*", "--", workload("calls"));
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, 1);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-2", "findings"), ==, 5);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-3", "findings"), ==, 1);
}

static void test_returns(void)
{
    if (!need_root())
        return;
    assert_column(watch("return:typed", "calls"), "ret", "-8 2");
    g_assert_cmpuint(count_findings(watch("return:choose", "calls")), ==, 5);
    g_assert_cmpuint(count_findings(watch("return:descend", "calls")), ==, 100);
}

static void test_tail_calls(void)
{
    if (!need_root())
        return;
    const char *const cases[][2] = {{"step_tail", "- 110"}, {"through_pointer", "- 107"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome =
            run_pavcore("-r", format("func:%s", cases[i][0]), "-r",
                        format("return:%s", cases[i][0]), "--", workload("calls"));
        assert_column(outcome, "ret", cases[i][1]);
        g_assert_cmpint(int_at(finding_at(outcome, 0), "fields", "sp"), ==,
                        int_at(finding_at(outcome, 1), "fields", "sp"));
    }
}

static void test_tail_call_into_library(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "func:rest", "-r", "return:rest", "--", workload("thrower"));
    assert_column(outcome, "ret", "- 0");
    /* The sleep is part of the call. */
    g_assert_cmpfloat(double_at(finding_at(outcome, 1), "time") -
                          double_at(finding_at(outcome, 0), "time"),
                      >=, 0.02);
}

static void test_exceptions(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("return:shop::checkout", "thrower");
    assert_contains(outcome->out, "caught 3");
    assert_column(outcome, "ret", "2 6 12");
    assert_contains(watch("return:shop::*", "thrower")->out, "caught 3");
}

static void test_cpp_names(void)
{
    if (!need_root())
        return;
    assert_column(watch("func:shop::Cart::add.count > 5", "thrower"), "count", "6 77 18");
    assert_column(watch("func:Cart::add(int) where count > 5", "thrower"), "count", "6 18");
    assert_column(watch("func:twice", "thrower"), "function", "shop::twice<int> shop::twice<long>");
    assert_column(watch("func:thrower:_ZN4shop4restEj", "thrower"), "microseconds", "20000");
    assert_column(watch("func:insert", "thrower"), "function", "shop::insert");
}

static void test_forks_and_threads(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "return:step_shared", "--", workload("calls"), "spread");
    assert_status(outcome, 0);
    assert_column(outcome, "ret", "101 102");
}

static const char *copy_of_calls(const char *name)
{
    assert_status(run_program("cp", workload("calls"), name), 0);
    return keep(g_canonicalize_filename(name, NULL));
}

static void test_path_with_space(void)
{
    if (!need_root())
        return;
    const char *program = copy_of_calls("my #1 program");
    assert_column(run_pavcore("-r", "func:step_tail", "--", program), "n", "5");
}

static void test_behind_a_wrapper(void)
{
    if (!need_root())
        return;
    const char *program = copy_of_calls("wrapped");
    assert_column(run_pavcore("-r", "func:./wrapped:step_tail", "--", "env", program), "n", "5");
    assert_contains(run_pavcore("-r", "func:step_tail", "--", "env", program)->err,
                    "func:PATH:NAME");
}

static void assert_refused(const char *rule, const char *program, const char *message)
{
    const struct outcome *outcome = run_pavcore("-r", rule, "--", program);
    assert_status(outcome, 2);
    assert_contains(outcome->err, message);
}

static void test_mistakes(void)
{
    if (!need_root())
        return;
    const char *calls = workload("calls");
    assert_refused("func:alocate.arg0 > 1", calls, "did you mean `allocate`?");
    assert_refused("func:nothing_like_it", calls, "noinline");
    assert_refused("func:typed.lenght > 1", calls, "did you mean \"length\"?");
    assert_refused("func:libnothing:open", calls, "libc.so.6");
    assert_refused("func:memcpy", calls, "IFUNC");
    assert_refused("return:_start", calls, "never returns");

    const char *stripped = copy_of_calls("stripped");
    assert_status(run_program("strip", stripped), 0);
    assert_refused("func:step_tail", stripped, "stripped is stripped");
}

static void test_listing(void)
{
    const struct outcome *outcome =
        run_pavcore("--list-events", "func:step_*", "--", workload("calls"));
    assert_status(outcome, 0);
    assert_contains(outcome->out, "func:step_shared");
    assert_contains(outcome->out, "func:step_tail");
}

/* Keeps the server busy until pavcore has seen one of its calls. */
static struct process *start_watching(struct process *server, const char *const *arguments)
{
    struct process *pavcore = start_pavcore_with(arguments);
    WAIT_WHILE (!strstr(read_file(pavcore->out_path), "step_shared"))
        g_assert_cmpint(write(server->input, "1\n", 2), ==, 2);
    return pavcore;
}

static struct process *start_server(const char *program)
{
    struct process *server = start_program(ARGS(program, "serve"));
    wait_for_text(server->out_path, "ready");
    return server;
}

static void assert_unharmed(struct process *server)
{
    g_assert_cmpint(write(server->input, "5\n", 2), ==, 2);
    const struct outcome *outcome = wait_for_exit(server);
    assert_status(outcome, 0);
    assert_contains(outcome->out, "served 105");
}

static void test_attach_to_replaced_binary(void)
{
    if (!need_root())
        return;
    struct process *server = start_server(copy_of_calls("server"));
    g_unlink("server");
    write_file("server", "a new release");
    struct process *pavcore = start_watching(
        server, ARGS("-r", "func:step_shared : stack", "-p", format("%d", server->pid)));
    const char *group = format("pavcore_%d_", pavcore->pid);
    assert_contains(read_file(UPROBE_EVENTS), group);
    kill(pavcore->pid, SIGINT);
    assert_contains(stack_of(finding_at(wait_for_exit(pavcore), 0)), "step_shared < serve < main");
    assert_lacks(read_file(UPROBE_EVENTS), group);
    assert_unharmed(server);
}

static void test_whole_machine(void)
{
    if (!need_root())
        return;
    const char *program = copy_of_calls("server");
    struct process *server = start_server(program);
    struct process *pavcore =
        start_watching(server, ARGS("-r", format("func:%s:step_shared", program), "-a"));
    kill(pavcore->pid, SIGINT);
    g_assert_cmpint(int_at(finding_at(wait_for_exit(pavcore), 0), "pid"), ==, server->pid);
    assert_unharmed(server);
}

static void test_sweep(void)
{
    if (!need_root())
        return;
    struct process *server = start_server(copy_of_calls("server"));
    struct process *killed =
        start_watching(server, ARGS("-r", "return:step_shared", "-p", format("%d", server->pid)));
    const char *group = format("pavcore_%d_", killed->pid);
    watch("func:typed", "calls");
    assert_contains(read_file(UPROBE_EVENTS), group);

    kill(killed->pid, SIGKILL);
    wait_for_exit(killed);
    watch("func:typed", "calls");
    assert_lacks(read_file(UPROBE_EVENTS), group);
    assert_unharmed(server);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/probes/arguments", test_arguments);
    add_test("/probes/arguments-unoptimised", test_arguments_unoptimised);
    add_test("/probes/text-is-private", test_text_is_private);
    add_test("/probes/library", test_library);
    add_test("/probes/library-that-the-loader-prefers", test_library_that_the_loader_prefers);
    add_test("/probes/globs", test_globs);
    add_test("/probes/returns", test_returns);
    add_test("/probes/tail-calls", test_tail_calls);
    add_test("/probes/tail-call-into-library", test_tail_call_into_library);
    add_test("/probes/exceptions", test_exceptions);
    add_test("/probes/cpp-names", test_cpp_names);
    add_test("/probes/forks-and-threads", test_forks_and_threads);
    add_test("/probes/path-with-space", test_path_with_space);
    add_test("/probes/behind-a-wrapper", test_behind_a_wrapper);
    add_test("/probes/mistakes", test_mistakes);
    add_test("/probes/listing", test_listing);
    add_test("/probes/attach-to-replaced-binary", test_attach_to_replaced_binary);
    add_test("/probes/whole-machine", test_whole_machine);
    add_test("/probes/sweep", test_sweep);
    return g_test_run();
}
