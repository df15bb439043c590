/* Finding running processes, and saying what is left out. */
#include "core.h"

#include <signal.h>
#include <unistd.h>

/* A copy under a name that no other process on the machine has. */
static const char *copy_program(const char *program)
{
    const char *name = format("pav%d", getpid());
    assert_status(run_program("cp", program, name), 0);
    return name;
}

static void end(struct process *process)
{
    kill(process->pid, SIGTERM);
    wait_for_exit(process);
}

static void test_main_thread_exited(void)
{
    if (!need_root())
        return;
    const char *name = copy_program(workload("leaderless"));
    struct process *target = start_program(ARGS(format("./%s", name)));
    wait_for_text(format("/proc/%d/status", target->pid), "zombie");
    const char *ways[] = {name, format("%d", target->pid)};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        const struct outcome *outcome = run_pavcore("-p", ways[i], "-r", "func:step : stop");
        assert_status(outcome, 0);
        g_assert_cmpuint(count_findings(outcome), ==, 1);
    }
    end(target);
}

static const char *messages_on(const char *process)
{
    const struct outcome *outcome = run_pipeline("sources: [numbers]", "--check", "-p", process);
    assert_status(outcome, 0);
    return outcome->err;
}

static void test_existing_children(void)
{
    const char *name = copy_program("/bin/sh");
    const char *worker = "(echo ready >$n; read line <&3)";
    struct process *master =
        start_program(ARGS(format("./%s", name), "-c",
                           format("exec 3<&0; for n in 1 2 3; do %s & done; wait", worker)));
    for (int i = 1; i <= 3; i++)
        wait_for_text(format("%d", i), "ready");
    const char *messages = messages_on(format("%d", master->pid));
    assert_contains(messages, "3 child processes of the target started before pavcore");
    assert_contains(messages, format("use -p %s ", name));
    assert_lacks(messages_on(name), "warning");
    wait_for_exit(master);

    master = start_program(ARGS(format("./%s", name), "-c", "cat; true"));
    g_assert_cmpint(write(master->input, "ready\n", 6), ==, 6);
    wait_for_text(master->out_path, "ready");
    assert_contains(messages_on(name), "1 child process of the target");
    assert_contains(messages_on(name), "-a for the whole machine");
    wait_for_exit(master);
}

static void test_follow(void)
{
    if (!need_root())
        return;
    const char *name = copy_program(workload("leaderless"));
    assert_contains(run_pavcore("-p", name, "-r", "x")->err, "wait for it with --follow");
    struct process *pavcore =
        start_pavcore("--follow", "-p", name, "-r", "syscalls:sys_enter_clock_nanosleep");
    wait_for_text(pavcore->err_path, "watching");
    for (int i = 0; i < 2; i++) {
        struct process *target = start_program(ARGS(format("./%s", name)));
        wait_for_text(pavcore->audit_path, format("\"pid\": %d,", target->pid));
        end(target);
        if (i == 0)
            wait_for_text(pavcore->err_path, format("has started, as pid %d;", target->pid));
    }
    end(pavcore);
}

static void test_daemon(void)
{
    const char *pipeline = "sources: [{plugin: numbers, mode: linger}]";
    assert_shell("mkfifo gate");
    const struct outcome *outcome = run_pipeline(pipeline, "--", "sh", "-c", "read line <gate &");
    assert_shell("echo >gate");
    assert_contains(outcome->err, "1 of its processes runs on, and is no longer watched");
    assert_lacks(run_pipeline(pipeline, "--", "sh", "-c", "true & wait")->err, "warning");
}

static void test_follow_with_other_targets(void)
{
    assert_status(run_pipeline("sources: [numbers]", "--follow"), 0);
    assert_status(run_pipeline("{sources: [numbers], target: {command: 'true'}}", "--follow"), 0);
    const struct outcome *outcome = run_pipeline("sources: [numbers]", "--follow", "--", "true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "--follow: it needs a process's name");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/target/main-thread-exited", test_main_thread_exited);
    add_test("/target/existing-children", test_existing_children);
    add_test("/target/daemon", test_daemon);
    add_test("/target/follow", test_follow);
    add_test("/target/follow-with-other-targets", test_follow_with_other_targets);
    return g_test_run();
}
