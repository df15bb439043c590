/* Attaching to a process that is hung already. */
#include "harness.h"

/* Built without frame pointers, with them, and without optimisation. */
static const char *const builds[] = {"stuck", "stuck-framed", "stuck-plain"};

static struct process *start_stuck(const char *name)
{
    struct process *process = start_program(ARGS(workload(name)));
    wait_for_text(process->out_path, "ready");
    return process;
}

static const char *all_stacks(const struct outcome *outcome)
{
    const char *text = "";
    for (guint i = 0; i < count_findings(outcome); i++)
        if (json_object_has_member(finding_at(outcome, i), "stack"))
            text = format("%s%s\n", text, stack_of(finding_at(outcome, i)));
    return text;
}

/* With a link register, the caller of a function that has no frame cannot be known. */
static void check_deadlock(const char *stacks)
{
    assert_contains(stacks, " < deadlock_first < start_thread");
    assert_contains(stacks, " < deadlock_second < start_thread");
#ifdef __x86_64__
    assert_contains(stacks, "take_both < deadlock_first");
#endif
}

static const struct outcome *attach_briefly(const struct process *target, const char *rule)
{
    struct process *pavcore = start_pavcore("-r", rule, "-p", format("%d", target->pid));
    wait_for_text(pavcore->err_path, "watching");
    kill(pavcore->pid, SIGINT);
    return wait_for_exit(pavcore);
}

static void test_profile(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(builds) && need_root(); i++) {
        struct process *target = start_stuck(builds[i]);
        const char *stacks = all_stacks(attach_briefly(target, "profile:off-cpu : stack"));
        check_deadlock(stacks);
        assert_contains(stacks, "wait_in_buffer < use_alloca < serve < start_thread");
        assert_contains(stacks, " < main < ");
        assert_status(wait_for_exit(target), 0);
    }
}

static void test_pending(void)
{
    if (!need_root())
        return;
    struct process *target = start_stuck("stuck");
    const char *count_switches =
        format("cd /proc/%d/task; ls | grep -vx %d | sed 's,$,/status,' | xargs grep ctxt",
               target->pid, target->pid);
    const char *switches = run_shell(count_switches)->out;

    struct process *pavcore = start_pavcore("-r", "pending(syscalls:futex) > 10ms : stack, stop",
                                            "-p", format("%d", target->pid));
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_contains(all_stacks(outcome), " < deadlock_");
    assert_contains(outcome->out, "op=FUTEX_WAIT|FUTEX_PRIVATE_FLAG");

    outcome = attach_briefly(target, "pending(syscalls:*) where syscall == futex : stack");
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    check_deadlock(all_stacks(outcome));
    outcome = attach_briefly(target, "pending(syscalls:read) where count == 2048 : stack");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_contains(all_stacks(outcome), "wait_in_buffer < use_alloca");
    outcome = attach_briefly(
        target, "pending(raw_syscalls:sys_enter, raw_syscalls:sys_exit) where id == futex");
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    /* They are not events of the run. */
    g_assert_cmpuint(count_findings(attach_briefly(target, "syscalls:sys_enter_futex")), ==, 0);

    g_assert_cmpstr(run_shell(count_switches)->out, ==, switches);
    assert_status(wait_for_exit(target), 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/perf/blocked/profile", test_profile);
    add_test("/perf/blocked/pending", test_pending);
    return g_test_run();
}
