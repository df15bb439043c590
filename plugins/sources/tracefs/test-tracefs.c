/* The tracefs source on the real kernel, with the perf source as the reference. */
#include <signal.h>
#include <unistd.h>

#include "harness.h"

#define LARGE_WRITE "syscalls:sys_enter_write.count > 64KiB"
#define run_tracefs(...) run_pavcore("-c", tracefs_pipeline(), __VA_ARGS__)
#define start_tracefs(...) start_pavcore("-c", tracefs_pipeline(), __VA_ARGS__)

static const char *tracefs_pipeline(void)
{
    return write_file("tracefs.yaml", "sources: [{plugin: tracefs}]\n");
}

static bool has_instance(GPid owner)
{
    g_autoptr(GDir) instances = g_dir_open("/sys/kernel/tracing/instances", 0, NULL);
    for (const char *name; (name = g_dir_read_name(instances));)
        if (g_str_has_prefix(name, format("pavcore_%d_", owner)))
            return true;
    return false;
}

/* What does not differ from one run of a program to the next. */
static const char *digest(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        g_string_append_printf(text, "%s %s %" G_GINT64_FORMAT " %s\n", text_at(finding, "event"),
                               text_at(finding, "comm"), int_at(finding, "value"),
                               int_at(finding, "pid") == int_at(finding, "tid") ? "main"
                                                                                : "thread");
    }
    return keep(g_string_free(text, FALSE));
}

static void test_same_as_perf(void)
{
    if (!need_root())
        return;
    const char *const cases[][2] = {{LARGE_WRITE, "family"},
                                    {"syscalls:sys_exit_read.ret >= 0", "large"},
                                    {"syscalls:sys_exit_openat.ret < 0", "family"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *const *test = cases[i];
        const struct outcome *traced =
            run_tracefs("-r", test[0], "--", workload("writer"), test[1]);
        g_assert_cmpstr(digest(traced), ==,
                        digest(run_pavcore("-r", test[0], "--", workload("writer"), test[1])));
        g_assert_true(json_object_has_member(
            json_object_get_object_member(traced->stats, "sources"), "tracefs"));
    }
}

static void test_kernel_filter(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_tracefs("-r", LARGE_WRITE, "--", workload("writer"), "large");
    g_assert_cmpstr(digest(outcome), ==, "syscalls:sys_enter_write writer 131072 main\n");
    g_assert_cmpint(int_at(outcome->stats, "events", "syscalls:sys_enter_write"), ==, 1);
    assert_lacks(outcome->out, "secret");

    outcome = run_tracefs("--check", "-r", LARGE_WRITE, "--", workload("writer"), "large");
    assert_contains(outcome->out, "kernel filter: count > 65536");
}

static void test_stacks(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_tracefs("-r", format("%s : stack", LARGE_WRITE), "--",
                                                workload("writer-framed"), "large");
    assert_status(outcome, 0);
    if (!need_user_frames(outcome))
        return;
    assert_contains(stack_of(finding_at(outcome, 0)), "write < flush_log < handle_request < main");
    assert_contains(outcome->out, "[kernel]");
    /* The tracer's own frames. The tracepoint itself may be in syscall_trace_enter. */
    assert_lacks(stack_of(finding_at(outcome, 0)), "ftrace");
    assert_lacks(stack_of(finding_at(outcome, 0)), "trace_event");
    assert_lacks(stack_of(finding_at(outcome, 0)), "trace_buffer");
}

static void test_latency(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_tracefs("-r", "latency(syscalls:read) > 2ms", "--",
                                                workload("writer"), "reads", "1000", "5");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), >=, 1);
    g_assert_cmpint(int_at(outcome->stats, "events", "syscalls:sys_enter_read"), >=, 1005);
}

static void test_functions(void)
{
    if (!need_root())
        return;
    /* These probes fire in any process that runs the file, so it must be nobody else's. */
    assert_status(run_program("cp", workload("calls"), "calls"), 0);
    const struct outcome *outcome = run_tracefs("-r", "func:typed.level < 0", "-r",
                                                "return:step_tail.ret > 0", "--", "./calls");
    g_assert_cmpstr(digest(outcome), ==,
                    "func:typed calls -7 main\nreturn:step_tail calls 110 main\n");

    outcome = run_tracefs("-r", "func:typed.level < 0 : stack", "--", "./calls");
    if (need_user_frames(outcome))
        g_assert_true(g_str_has_prefix(stack_of(finding_at(outcome, 0)), "typed"));
}

static struct process *start_writer(const char *mode, const char *count)
{
    struct process *writer = start_program(ARGS(workload("writer"), mode, count));
    wait_for_text(writer->out_path, "ready");
    return writer;
}

/* Returns once the writer is being traced. */
static struct process *attach(const struct process *writer, const char *rule, const char *size)
{
    struct process *pavcore =
        start_tracefs("-r", rule, "--set", format("tracefs.buffer-size=%s", size), "-p",
                      format("%d", writer->pid));
    const char *is_on = format("cd /sys/kernel/tracing/instances/pavcore_%d_* && grep -q . "
                               "set_event_pid && grep -q 1 tracing_on",
                               pavcore->pid);
    WAIT_WHILE (run_shell(is_on)->status != 0)
        continue;
    return pavcore;
}

static void release(const struct process *writer)
{
    g_assert_cmpint(write(writer->input, "\n", 1), ==, 1);
    wait_for_text(writer->out_path, "done");
}

static void test_attach(void)
{
    if (!need_root())
        return;
    struct process *writer = start_writer("threads", "500");
    struct process *pavcore = attach(writer, LARGE_WRITE, "1MiB");
    GPid owner = pavcore->pid;
    release(writer);
    kill(owner, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    g_assert_cmpuint(count_findings(outcome), ==, 502);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "pid"), ==, writer->pid);
    g_assert_false(has_instance(owner));
    assert_status(wait_for_exit(writer), 0);
}

static void test_loss_adds_up(void)
{
    if (!need_root())
        return;
    struct process *writer = start_writer("flood", "20000");
    struct process *pavcore = attach(writer, "syscalls:sys_enter_write where fd > 2", "8KiB");
    kill(pavcore->pid, SIGSTOP);
    release(writer);
    kill(pavcore->pid, SIGCONT);
    assert_status(wait_for_exit(writer), 0);

    const struct outcome *outcome = wait_for_exit(pavcore);
    gint64 lost = int_at(outcome->stats, "lost");
    g_assert_cmpint(lost, >, 0);
    g_assert_cmpint(int_at(outcome->stats, "events", "syscalls:sys_enter_write") + lost, ==, 20000);
    assert_contains(outcome->err, "buffer-size");
}

static void test_sweep(void)
{
    if (!need_root())
        return;
    struct process *writer = start_writer("flood", "1");
    struct process *pavcore = attach(writer, LARGE_WRITE, "64KiB");
    GPid owner = pavcore->pid;
    g_assert_true(has_instance(owner));
    kill(owner, SIGKILL);
    wait_for_exit(pavcore);
    assert_status(run_pavcore("-r", LARGE_WRITE, "--", "true"), 0);
    g_assert_false(has_instance(owner));
    release(writer);
    assert_status(wait_for_exit(writer), 0);
}

static void test_typo(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_tracefs("-r", "syscalls:sys_enter_wirte", "--", "true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "did you mean syscalls:sys_enter_write?");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/tracefs/same-as-perf", test_same_as_perf);
    add_test("/tracefs/kernel-filter", test_kernel_filter);
    add_test("/tracefs/stacks", test_stacks);
    add_test("/tracefs/latency", test_latency);
    add_test("/tracefs/functions", test_functions);
    add_test("/tracefs/attach", test_attach);
    add_test("/tracefs/loss-adds-up", test_loss_adds_up);
    add_test("/tracefs/sweep", test_sweep);
    add_test("/tracefs/typo", test_typo);
    return g_test_run();
}
