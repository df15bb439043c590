/* The perf source on the real kernel, with the `writer` workload as its target. */
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

#define WRITE "syscalls:sys_enter_write"
#define LARGE_WRITE WRITE ".count > 64KiB : Print CallStack"
/* It finds nothing, by a test that the kernel cannot make. */
#define UNFILTERED WRITE " where comm ~ \"n?body\""
/* More than any of these tests fills, however long the reader is kept waiting. */
#define ROOMY "--set", "perf.stack-size=4KiB"

static guint count_stacks_with(const struct outcome *outcome, const char *part)
{
    guint count = 0;
    for (guint i = 0; i < count_findings(outcome); i++)
        count += strstr(stack_of(finding_at(outcome, i)), part) != NULL;
    return count;
}

static void send_line(const struct process *process)
{
    g_assert_cmpint(write(process->input, "\n", 1), ==, 1);
}

/* A copy with a name of its own, so that nothing else on the machine answers to it. */
static const char *copy_writer(void)
{
    const char *path = format("./w%x", g_random_int());
    assert_status(run_program("cp", workload("writer"), path), 0);
    return path;
}

static struct process *start_waiting(const char *program, const char *mode, const char *count)
{
    struct process *process = start_program(ARGS(program, mode, count));
    wait_for_text(process->out_path, "ready");
    return process;
}

static void let_run(const struct process *target)
{
    send_line(target);
    wait_for_text(target->out_path, "done");
}

static void test_stack_of_large_write(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", LARGE_WRITE, "--", workload("writer"), "large");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    JsonObject *finding = finding_at(outcome, 0);
    assert_contains(stack_of(finding), "write < flush_log < handle_request < main < ");
    g_assert_cmpint(int_at(finding, "value"), ==, 131072);
    g_assert_cmpstr(text_at(finding, "comm"), ==, "writer");
    assert_contains(outcome->out, "writer.c:");
    /* The kernel has held back the thousand small ones. */
    g_assert_cmpint(int_at(outcome->stats, "events", WRITE), ==, 1);
}

static void test_threads_and_children(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", LARGE_WRITE, "--", workload("writer"), "family");
    g_assert_cmpuint(count_findings(outcome), ==, 3);
    assert_contains(stack_of(finding_at(outcome, 0)), "flush_log < run_thread");
    assert_contains(stack_of(finding_at(outcome, 1)), "flush_log < start_thread_and_child");
    assert_contains(stack_of(finding_at(outcome, 2)), "flush_log < handle_request < main");
    JsonObject *thread = finding_at(outcome, 0);
    g_assert_cmpint(int_at(thread, "pid"), !=, int_at(thread, "tid"));
    g_assert_cmpstr(text_at(finding_at(outcome, 2), "comm"), ==, "exe");
}

static void test_kernel_frames_and_strings(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "sched:sched_switch.prev_comm ~ \"*ter\" : stack", ROOMY, "--",
                    workload("writer"), "reads", "3", "3");
    g_assert_cmpuint(count_stacks_with(outcome, "read < read_slowly"), >=, 3);
    assert_contains(outcome->out, "[kernel]!");
}

static void test_signed_arguments(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "syscalls:sys_enter_openat.dfd == -100", "-r",
                    "syscalls:sys_exit_openat.ret < 0", "--", workload("writer"), "open", "/");
    JsonObject *failure = finding_at(outcome, count_findings(outcome) - 1);
    g_assert_cmpint(int_at(failure, "value"), ==, -2);
    g_assert_cmpint(int_at(finding_at(outcome, count_findings(outcome) - 2), "value"), ==, -100);
}

static void test_program_data_stays_private(void)
{
    if (!need_root())
        return;
    struct process *process = start_pavcore("-r", LARGE_WRITE, "--", workload("writer"), "large");
    const struct outcome *outcome = wait_for_exit(process);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_lacks(outcome->out, "secret");
    assert_lacks(read_file(process->audit_path), "secret");
}

static void test_plan(void)
{
    if (!need_root())
        return;
    assert_contains(run_pavcore("--check", "-r", LARGE_WRITE, "-r", WRITE ".count == 7")->out,
                    "kernel filter: count > 65536 || count == 7");
    assert_contains(run_pavcore("--check", "-r", UNFILTERED)->out,
                    "no kernel filter: the kernel cannot make this test of `comm`");
    const char *plan = run_pavcore("--check", "-r", LARGE_WRITE, "-r", WRITE)->out;
    assert_contains(plan, "no kernel filter: rule-2");
    assert_contains(plan, "stacks where count > 65536");
}

static void test_all_rows_and_few_stacks(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", WRITE ".count > 49990 : stack", "-r", UNFILTERED, "--",
                    workload("writer"), "writes", "50000");
    g_assert_cmpint(int_at(outcome->stats, "events", WRITE), ==, 50000);
    g_assert_cmpuint(count_findings(outcome), ==, 10);
    g_assert_cmpuint(count_stacks_with(outcome, "write < write_many < main"), ==, 10);
}

/* A second rule that the kernel cannot test takes the filter away. */
static void test_filter_changes_no_finding(void)
{
    static const char *const tests[] = {
        ".count > 990.5",  ".count <= 3 where fd == 3", ".fd != 3",         ".count > -1",
        ".count < 0",      ".fd < 5000000000",          ".comm ~ \"*ter\"", ".comm ~ \"w?iter\"",
        ".comm != writer",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tests) && need_root(); i++) {
        const char *rule = format(WRITE "%s", tests[i]);
        const struct outcome *filtered = run_pavcore("-r", rule, "--", workload("writer"), "large");
        const struct outcome *plain =
            run_pavcore("-r", rule, "-r", UNFILTERED, "--", workload("writer"), "large");
        assert_status(filtered, 0);
        assert_lacks(filtered->err, "refused");
        g_assert_cmpint(int_at(plain->stats, "events", WRITE), ==, 1001);
        g_assert_cmpuint(count_findings(filtered), ==, count_findings(plain));
    }
}

/* pavcore is held still while its target writes, and the target never writes again. */
static const struct outcome *flood(struct process *pavcore)
{
    int status;
    wait_for_text(pavcore->out_path, "ready");
    kill(pavcore->pid, SIGSTOP);
    g_assert_cmpint(waitpid(pavcore->pid, &status, WUNTRACED), ==, pavcore->pid);
    let_run(pavcore);
    kill(pavcore->pid, SIGCONT);
    return wait_for_exit(pavcore);
}

static void test_seen_plus_lost(void)
{
    if (!need_root())
        return;
    const char *rule = UNFILTERED;
    const struct outcome *outcomes[] = {
        flood(start_pavcore("-r", rule, "--set", "perf.buffer-size=4KiB", "--", workload("writer"),
                            "flood", "50000")),
        run_pavcore("-r", rule, "--set", "perf.buffer-size=4KiB", "--", workload("writer"),
                    "writes", "50002"),
    };
    g_assert_cmpint(int_at(outcomes[0]->stats, "lost"), >, 49000);
    assert_contains(outcomes[0]->err, "perf.buffer-size");
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++)
        g_assert_cmpint(int_at(outcomes[i]->stats, "events", WRITE) +
                            int_at(outcomes[i]->stats, "lost"),
                        ==, 50002);
}

static void test_lost_stack_keeps_finding(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = flood(start_pavcore("-r", WRITE ".fd == 3 : stack", "--set",
                                                        "perf.stack-buffer-size=128KiB", "--",
                                                        workload("writer"), "flood", "500"));
    g_assert_cmpuint(count_findings(outcome), ==, 500);
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 0);
    assert_contains(stack_of(finding_at(outcome, 0)), "write_many");
    g_assert_cmpint(int_at(outcome->stats, "sources", "perf", "counters", "lost-stacks"), >, 400);
    assert_contains(outcome->out, "lost");
}

static void test_lone_finding_does_not_wait(void)
{
    if (!need_root())
        return;
    struct process *pavcore =
        start_pavcore("-r", WRITE ".fd == 1 : alert", "--", workload("writer"), "flood", "0");
    wait_for_text(pavcore->out_path, "rule-1");
    assert_status(wait_for_exit(pavcore), 0);
}

static void test_attach_to_many_threads(void)
{
    if (!need_root())
        return;
    struct process *target = start_waiting(workload("writer"), "threads", "500");
    struct process *pavcore =
        start_pavcore("-r", LARGE_WRITE, ROOMY, "-p", format("%d", target->pid));
    wait_for_text(pavcore->err_path, "watching");
    let_run(target);
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 502);
    g_assert_cmpuint(count_stacks_with(outcome, "flush_log < run_thread"), ==, 501);
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "comm"), ==, "writer");
    assert_status(wait_for_exit(target), 0);
}

static void test_attach_by_name(void)
{
    if (!need_root())
        return;
    const char *program = copy_writer();
    struct process *targets[] = {start_waiting(program, "threads", "2"),
                                 start_waiting(program, "threads", "3")};
    struct process *pavcore = start_pavcore("-r", LARGE_WRITE, "-p", program + strlen("./"));
    wait_for_text(pavcore->err_path, "watching");
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        let_run(targets[i]);
        assert_status(wait_for_exit(targets[i]), 0);
    }
    /* A child has its parent's name, and is yet followed only once. */
    g_assert_cmpuint(count_findings(wait_for_exit(pavcore)), ==, 4 + 5);
}

static void test_follow_restarts(void)
{
    if (!need_root())
        return;
    const char *program = copy_writer();
    write_file("follow.yaml", format("target: {name: %s, follow: true}\n", program + strlen("./")));
    struct process *pavcore =
        start_pavcore("-c", "follow.yaml", "-r", "syscalls:sys_enter_read.fd == 0");
    for (int restart = 0; restart < 2; restart++) {
        /* It reads every byte that it is sent, until a line ends. */
        struct process *target = start_waiting(program, "flood", "0");
        const char *mention = format("(pid %d)", target->pid);
        WAIT_WHILE (!strstr(read_file(pavcore->out_path), mention))
            g_assert_cmpint(write(target->input, ".", 1), ==, 1);
        assert_status(wait_for_exit(target), 0);
    }
    kill(pavcore->pid, SIGTERM);
    assert_status(wait_for_exit(pavcore), 0);
}

static void test_software_event(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "faults : stack", ROOMY, "--", workload("writer"), "faults", "300");
    g_assert_cmpuint(count_stacks_with(outcome, "touch_pages < main"), >=, 300);
    g_assert_cmpstr(text_at(finding_at(outcome, 0), "event"), ==, "page-faults");
}

static void test_hardware_event(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "cycles", "--", workload("writer"), "writes", "300000");
    if (outcome->status == 0)
        g_assert_cmpuint(count_findings(outcome), >, 0);
    else
        assert_contains(outcome->err, "cpu-clock works everywhere");
}

/* Into the test's folder, where anyone can run it and no other test does. */
static void copy_pavcore(void)
{
    const char *files = "pavcore plugins/catalog plugins/perf.so plugins/threshold.so "
                        "plugins/stack.so tests/writer";
    assert_status(run_shell(format("(cd '%s' && cp --parents %s \"$OLDPWD\") && chmod -R a+rX .",
                                   build_path("."), files)),
                  0);
}

static void test_whole_machine(void)
{
    if (!need_root())
        return;
    copy_pavcore();
    struct process *target = start_waiting("tests/writer", "threads", "1");
    struct process *pavcore =
        start_program(ARGS("./pavcore", "-a", "-r", "\"func:tests/writer:flush_log\" : stack", "-r",
                           "\"func:./pavcore:host_emit\" : stack"));
    wait_for_text(pavcore->err_path, "watching");
    let_run(target);
    assert_status(run_program("tests/writer", "large"), 0);
    wait_for_text(pavcore->out_path, "handle_request");
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_contains(outcome->out, "writer!run_thread");
    assert_contains(outcome->err, "rule-1: 4 findings");
    assert_contains(outcome->err, "rule-2: 0 findings");
    assert_status(wait_for_exit(target), 0);
}

#define AS_NOBODY "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"

static const struct outcome *run_as_nobody(const char *rule)
{
    return run_program(AS_NOBODY, "./pavcore", "-r", rule, "--set", "perf.stack-size=512", "--",
                       "tests/writer", "faults", "20");
}

static void test_without_root(void)
{
    if (!need_root() || !need_program("setpriv"))
        return;
    copy_pavcore();
    const char *const rules[] = {LARGE_WRITE, "func:flush_log : stack"};
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        const struct outcome *refused = run_as_nobody(rules[i]);
        assert_status(refused, 2);
        assert_contains(refused->err, "sudo");
        assert_lacks(refused->err, "unknown");
    }

    const struct outcome *outcome = run_program(AS_NOBODY, "./pavcore", "--list-events", "sched:*");
    assert_contains(outcome->err, "sudo");

    long paranoid = strtol(read_file("/proc/sys/kernel/perf_event_paranoid"), NULL, 10);
    outcome = run_as_nobody("page-faults : stack");
    if (paranoid <= 2 || outcome->status == 0)
        assert_contains(outcome->out, "touch_pages");
    else
        assert_contains(outcome->err, "`sudo sysctl kernel.perf_event_paranoid=2`");
    if (paranoid > 1) {
        outcome = run_as_nobody("context-switches : stack");
        assert_contains(outcome->err, format("kernel.perf_event_paranoid is %ld", paranoid));
        assert_contains(outcome->err, "`sudo sysctl kernel.perf_event_paranoid=1`");
    }
}

static void test_too_few_descriptors(void)
{
    if (!need_root())
        return;
    struct process *target = start_waiting(workload("writer"), "threads", "99");
    const struct outcome *outcome = run_shell(
        format("ulimit -n 100; pavcore --set perf.bpf=off -r " WRITE " -p %d", target->pid));
    assert_status(outcome, 1);
    assert_contains(outcome->err, "the limit is 100; put `sudo prlimit --nofile=");
    assert_status(wait_for_exit(target), 0);
}

static void test_mounts_tracefs(void)
{
    if (!need_root() || !need_program("unshare"))
        return;
    const struct outcome *outcome =
        run_shell(format("unshare --mount --propagation private sh -c 'umount /sys/kernel/tracing; "
                         "pavcore -r \"" LARGE_WRITE "\" -- %s large'",
                         workload("writer")));
    assert_contains(outcome->out, "flush_log");
}

static void test_mistakes(void)
{
    if (!need_root())
        return;
    static const char *const cases[][2] = {
        {"syscalls:sys_enter_wrte", "did you mean " WRITE},
        {"syscalls:write.count > 1", "did you mean " WRITE},
        {"sys_enter_write.count > 1", "did you mean " WRITE},
        {WRITE ".cuont > 1", "\"count\""},
        {"cpu-clock:x", "cpu-clock"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pavcore("-r", cases[i][0], "--", "touch", "started");
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
        g_assert_false(g_file_test("started", G_FILE_TEST_EXISTS));
    }
    const char *list = run_pavcore("--list-events", "syscalls:sys_e*_write")->out;
    assert_contains(list, "syscalls:sys_exit_write");
    assert_contains(list, "count");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/perf/stack-of-large-write", test_stack_of_large_write);
    add_test("/perf/threads-and-children", test_threads_and_children);
    add_test("/perf/kernel-frames-and-strings", test_kernel_frames_and_strings);
    add_test("/perf/signed-arguments", test_signed_arguments);
    add_test("/perf/program-data-stays-private", test_program_data_stays_private);
    add_test("/perf/plan", test_plan);
    add_test("/perf/all-rows-and-few-stacks", test_all_rows_and_few_stacks);
    add_test("/perf/filter-changes-no-finding", test_filter_changes_no_finding);
    add_test("/perf/seen-plus-lost", test_seen_plus_lost);
    add_test("/perf/lost-stack-keeps-finding", test_lost_stack_keeps_finding);
    add_test("/perf/lone-finding-does-not-wait", test_lone_finding_does_not_wait);
    add_test("/perf/attach/many-threads", test_attach_to_many_threads);
    add_test("/perf/attach/by-name", test_attach_by_name);
    add_test("/perf/attach/follow-restarts", test_follow_restarts);
    add_test("/perf/software-event", test_software_event);
    add_test("/perf/hardware-event", test_hardware_event);
    add_test("/perf/whole-machine", test_whole_machine);
    add_test("/perf/without-root", test_without_root);
    add_test("/perf/too-few-descriptors", test_too_few_descriptors);
    add_test("/perf/mounts-tracefs", test_mounts_tracefs);
    add_test("/perf/mistakes", test_mistakes);
    return g_test_run();
}
