/* The perf source on events that name a task, on programs that the kernel hides, and in namespaces.
 */
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "harness.h"

#define GETPPID "syscalls:sys_enter_getppid"
#define RUN_QUEUE "latency(sched:sched_wakeup.pid, sched:sched_switch.next_pid)"
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups "
#define HIDDEN "and its children are not watched"

static gint64 number_in(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

static void test_tracepoint_with_count(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "sched:sched_stat_runtime.runtime > 0 where comm == partners", "--", "sh",
                    "-c", format("exec %s spin > used", workload("partners")));
    gint64 total = 0, used = number_in(read_file("used"));
    for (guint i = 0; i < count_findings(outcome); i++)
        total += int_at(finding_at(outcome, i), "value");
    /* Some of the time before main was the shell's, which on a slow machine is much. */
    gint64 before_main = number_in(strchr(read_file("used"), ' '));
    g_assert_cmpint(total, >, (used - before_main) * 9 / 10);
    g_assert_cmpint(total, <, used * 11 / 10);
    assert_lacks(outcome->err, "throttled");
}

static void test_warns_of_other_tasks(void)
{
    if (!need_root())
        return;
    const char *warnings = run_pavcore("-r", RUN_QUEUE " > 1s", "--", "true")->err;
    assert_contains(warnings, "sched:sched_wakeup fires in the task that does the waking");
    assert_contains(warnings, "sched:sched_switch fires in the task that leaves");
    assert_contains(run_pavcore("-r", "block:block_rq_complete", "--", "true")->err, "interrupt");
    assert_lacks(run_pavcore("-r", "sched:sched_switch.prev_prio < 0", "--", "true")->err,
                 "warning");
    assert_lacks(run_pavcore("--check", "-a", "-r", RUN_QUEUE " > 1s")->err, "warning");
}

/* The kernel gives such a wake-up to the events of both threads. */
static void test_wakeups_within_target(void)
{
    if (!need_root())
        return;
    struct process *target = start_program(ARGS(workload("partners"), "rally", "50"));
    wait_for_text(target->out_path, "ready");
    const char *pid = format("%d", target->pid);
    struct process *pavcore = start_pavcore("-r", "sched:sched_waking", "-r", GETPPID, "-p", pid);
    wait_for_text(pavcore->err_path, "watching");
    g_assert_cmpint(write(target->input, "\n", 1), ==, 1);
    wait_for_text(target->out_path, "done");
    assert_status(wait_for_exit(target), 0);
    const struct outcome *outcome = wait_for_exit(pavcore);
    g_assert_cmpint(int_at(outcome->stats, "events", GETPPID), ==, 100);

    guint by_main = 0;
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        by_main += g_str_equal(text_at(finding, "event"), "sched:sched_waking") &&
                   int_at(finding, "tid") == target->pid &&
                   g_str_equal(text_at(finding, "fields", "comm"), "partners") &&
                   int_at(finding, "fields", "pid") != target->pid;
    }
    /* Besides the 50, a timer may wake the other thread while the main one is running. */
    g_assert_cmpuint(by_main, >, 0);
    g_assert_cmpuint(by_main, <=, 75);
}

/* ---- Programs that the kernel hides ---------------------------------------------------------- */

static const char *copy_workload(const char *name, uid_t owner, gid_t group, mode_t mode)
{
    assert_status(run_program("cp", workload("partners"), name), 0);
    g_assert_no_errno(chown(name, owner, group));
    g_assert_no_errno(chmod(name, mode));
    return name;
}

static void test_hidden_programs(void)
{
    if (!need_root() || !need_program("setpriv"))
        return;
    g_assert_no_errno(chmod(".", 0755));
    struct vfs_cap_data capabilities = {VFS_CAP_REVISION_2};
    capabilities.data[CAP_TO_INDEX(CAP_WAKE_ALARM)].permitted = CAP_TO_MASK(CAP_WAKE_ALARM);
    g_assert_no_errno(setxattr(copy_workload("capable", 0, 0, 0755), "security.capability",
                               &capabilities, sizeof capabilities, 0));
    const char *const names[] = {copy_workload("uid", 1, 0, 04755),
                                 copy_workload("gid", 0, 1, 02755),
                                 copy_workload("unreadable", 0, 0, 0711), "capable"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct outcome *outcome =
            run_pavcore("-r", GETPPID, "--", "sh", "-c",
                        format(AS_NOBODY "./%s rally 5 < /dev/null; true", names[i]));
        assert_contains(outcome->out, "done");
        /* Which of these the kernel hides differs between its versions. */
        if (!strstr(outcome->err, format("warning: perf: %s (pid ", names[i])))
            g_assert_cmpint(int_at(outcome->stats, "events", GETPPID), >=, 10);
    }

    const struct outcome *outcome =
        run_pavcore("--set", "perf.bpf=off", "-r", GETPPID, "--", "./uid", "rally", "5");
    assert_contains(outcome->err, HIDDEN);
    assert_contains(outcome->err, "setuid");
    g_assert_cmpint(int_at(outcome->stats, "sources", "perf", "counters", "lost-processes"), ==, 1);
    assert_lacks(run_pavcore("-r", GETPPID, "--", "sh", "-c", "env true; ./capable fork")->err,
                 HIDDEN);
}

static void test_hidden_in_recording(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    copy_workload("uid", 1, 0, 04755);
    assert_status(
        run_program("perf", "record", "-qN", "-e", GETPPID, "--", "sh", "-c", "./uid fork; true"),
        0);
    assert_contains(run_pavcore("-i", "perf.data", "-r", GETPPID)->err, "lacks the events of uid");
}

/* ---- Namespaces ------------------------------------------------------------------------------ */

static const char *in_pid_namespace(const char *command)
{
    const struct outcome *outcome = run_shell(format("unshare -pf --mount-proc %s", command));
    assert_status(outcome, 0);
    return outcome->err;
}

static JsonObject *first_finding(void)
{
    const char *audit = read_file("audit");
    return json_node_get_object(parse_json(keep(g_strndup(audit, strcspn(audit, "\n")))));
}

static void test_pids_in_namespace(void)
{
    if (!need_root() || !need_program("unshare"))
        return;
    /* The host's pids are all greater, so a filter in the kernel would let nothing through. */
    const char *err = in_pid_namespace(format(
        "pavcore --audit audit -r 'sched:sched_process_fork.child_pid < 100' -- %s fork > pid",
        workload("partners")));
    assert_lacks(err, "warning");
    JsonObject *birth = first_finding();
    g_assert_cmpint(int_at(birth, "fields", "parent_pid"), ==, int_at(birth, "tid"));
    assert_contains(format("\n%s", read_file("pid")),
                    format("\n%" G_GINT64_FORMAT "\n", int_at(birth, "value")));

    err = in_pid_namespace(format("pavcore -r 'latency(sched:sched_process_fork.child_pid, "
                                  "syscalls:sys_enter_exit_group.tid)' -- %s fork",
                                  workload("partners")));
    assert_contains(err, "rule-1: 1 finding");
}

/* A thread that sleeps hands its CPU to the idle task, or to one outside of the namespace. */
static void test_outsiders_in_namespace(void)
{
    if (!need_root() || !need_program("unshare") || !need_program("taskset"))
        return;
    struct process *outsider =
        start_program(ARGS("taskset", "-c", "0", "sh", "-c", "echo ready; while :; do :; done"));
    wait_for_text(outsider->out_path, "ready");
    const char *err = in_pid_namespace(
        format("pavcore -r 'sched:sched_switch.next_pid == -%d' -- taskset -c 0 %s rally 50",
               outsider->pid, workload("partners")));
    kill(outsider->pid, SIGKILL);
    wait_for_exit(outsider);
    assert_contains(err, "outside of this pid namespace");
    assert_lacks(err, "rule-1: 0 findings");
}

static void test_recording_from_namespace(void)
{
    if (!need_root() || !need_program("unshare") || !need_program("perf"))
        return;
    in_pid_namespace(format("perf record -qN -e sched:sched_process_fork -- %s fork > pid",
                            workload("partners")));
    g_assert_cmpint(int_at(finding_at(run_pavcore("-i", "perf.data", "-r",
                                                  "sched:sched_process_fork.child_pid < 100"),
                                      0),
                           "value"),
                    ==, number_in(read_file("pid")));
}

static void test_plan_mounts_nothing(void)
{
    if (!need_root() || !need_program("unshare"))
        return;
    const struct outcome *outcome =
        run_shell("unshare --mount --propagation private sh -ec '"
                  "while umount /sys/kernel/tracing 2> /dev/null; do :; done; cat "
                  "/proc/self/mounts > before; "
                  "pavcore --check -r \"" GETPPID "\" -- true; pavcore --check -c profile -- true; "
                  "pavcore --list-events sched:sched_switch; cat /proc/self/mounts > after'");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "next_comm");
    g_assert_cmpstr(read_file("after"), ==, read_file("before"));
}

/* Stacks of slow calls are rationed, which must not touch those that another rule needs. */
static void test_stacks_beside_latency(void)
{
    if (!need_root())
        return;
    const char *late = "syscalls:sys_enter_write.count > 29990 : stack";
    const struct outcome *outcome =
        run_pavcore("-r", late, "-r", "latency(syscalls:write) > 1h : stack", "--set",
                    "stack.findings=all", "--", workload("writer"), "writes", "30000");
    g_assert_cmpuint(count_findings(outcome), ==, 10);
    for (guint i = 0; i < count_findings(outcome); i++)
        g_assert_cmpstr(stack_of(finding_at(outcome, i)), !=, "");

    const char *rationed = "once the call blocks or runs long";
    assert_contains(
        run_shell("pavcore --check -r 'pending(syscalls:write) > 1s : stack' -- true 2>&1")->out,
        rationed);
    assert_lacks(run_shell("pavcore --check -r 'syscalls:sys_enter_write : stack' -r "
                           "'latency(syscalls:write) > 1s' -- true 2>&1")
                     ->out,
                 rationed);
    assert_lacks(
        run_shell("pavcore --check -r 'count(latency(syscalls:write), all) by stack' -- true 2>&1")
            ->out,
        rationed);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/perf/tasks/tracepoint-with-count", test_tracepoint_with_count);
    add_test("/perf/tasks/warns-of-other-tasks", test_warns_of_other_tasks);
    add_test("/perf/tasks/wakeups-within-target", test_wakeups_within_target);
    add_test("/perf/tasks/hidden-programs", test_hidden_programs);
    add_test("/perf/tasks/hidden-in-recording", test_hidden_in_recording);
    add_test("/perf/tasks/pids-in-namespace", test_pids_in_namespace);
    add_test("/perf/tasks/outsiders-in-namespace", test_outsiders_in_namespace);
    add_test("/perf/tasks/recording-from-namespace", test_recording_from_namespace);
    add_test("/perf/tasks/plan-mounts-nothing", test_plan_mounts_nothing);
    add_test("/perf/stacks-beside-latency", test_stacks_beside_latency);
    return g_test_run();
}
