/* The kernel source, against counts that the workloads or the kernel keep. */
#include <errno.h>
#include <signal.h>

#include "harness.h"

#define ERRANDS workload("errands")

static const char *pid_of(const struct process *process)
{
    return format("%d", process->pid);
}

static struct process *start_watching(const char *rule, const struct process *target)
{
    struct process *pavcore = start_pavcore("-r", rule, "-p", pid_of(target));
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

static void test_runqueue(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore("-r", "kernel:runqueue", "--", "sh", "-c",
                                                format("exec %s nap 100 > schedstat", ERRANDS));
    assert_status(outcome, 0);
    g_auto(GStrv) schedstat = g_strsplit(read_file("schedstat"), " ", -1);
    gint64 delay = g_ascii_strtoll(schedstat[1], NULL, 10);
    gint64 turns = g_ascii_strtoll(schedstat[2], NULL, 10);

    gint64 napper = 0, total = 0, count = 0, n_preempted = 0;
    for (guint i = 0; i < count_findings(outcome); i++)
        if (g_str_equal(text_at(finding_at(outcome, i), "comm"), "napper"))
            napper = int_at(finding_at(outcome, i), "tid");
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        n_preempted += json_node_get_boolean(member_at(finding, ARGS("fields", "preempted")));
        if (int_at(finding, "tid") == napper && count++ < turns)
            total += int_at(finding, "value");
    }
    g_assert_cmpint(turns, >, 50);
    g_assert_cmpint(count + int_at(outcome->stats, "lost"), >=, turns);
    g_assert_cmpint(count, >=, turns * 3 / 4); /* Some kernels skip a few tracepoints. */
    g_assert_cmpint(count, <=, turns + 10);    /* It may get more after it has read the file. */
    g_assert_cmpint(n_preempted, >, 0);
    /* The scheduler reads its clock at the start of its work, which a slow machine shows. */
    g_assert_cmpint(ABS(total - delay), <, delay / 2 + turns * 200000);
}

static void test_limit_in_kernel(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "kernel:runqueue > 1h", "--", ERRANDS, "nap", "20");
    assert_contains(outcome->err, " 0 events seen, 0 lost");
    outcome = run_pavcore("-r", "kernel:runqueue > 1h", "-r",
                          "kernel:runqueue where comm == napper", "--", ERRANDS, "nap", "20");
    g_assert_cmpuint(count_findings(outcome), >, 0);
    assert_contains(run_shell("pavcore --check -r 'kernel:disk >= 2ms' -- true 2>&1")->out,
                    "drops those under 2 ms");
}

static void test_disk(void)
{
    if (!need_root())
        return;
    if (run_shell("findmnt -nro FSTYPE -T . | grep -qE '^(ext4|xfs)$'")->status != 0) {
        g_test_skip("the temporary folder is not on a disk with ext4 or XFS");
        return;
    }
    assert_shell("mkdir outside");
    struct process *outsider = start_program(
        ARGS("sh", "-c", format("cd outside; until [ -e ../stop ]; do %s disk 8; done", ERRANDS)));
    const struct outcome *outcome = run_pavcore("-r", "kernel:disk", "--", ERRANDS, "disk", "50");
    write_file("stop", "");
    wait_for_exit(outsider);
    assert_status(outcome, 0);

    gint64 n_writes = 0, n_reads = 0;
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        const char *operation = text_at(finding, "fields", "operation");
        gint64 size = int_at(finding, "fields", "size");
        g_assert_cmpint(int_at(finding, "pid"), ==, int_at(finding_at(outcome, 0), "pid"));
        g_assert_false(json_node_get_boolean(member_at(finding, ARGS("fields", "failed"))));
        n_writes += g_str_equal(operation, "write") && size == 65536;
        n_reads += g_str_equal(operation, "read") && size == 8192;
    }
    /* The kernel may skip completions, and the last of those is never found out. */
    gint64 missing = int_at(outcome->stats, "lost") + 2;
    g_assert_cmpint(n_writes, <=, 50);
    g_assert_cmpint(n_reads, <=, 50);
    g_assert_cmpint(MIN(n_writes, n_reads), >, 0);
    g_assert_cmpint(n_writes + n_reads + missing, >=, 100);
}

static void test_exec(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "kernel:exec", "--", "/bin/sh", "-c",
                    "/bin/true one '' two; ./absent; /bin/true $(printf %05000d 0); :");
    g_assert_cmpstr(all_at(outcome, "fields", "path"), ==, "/bin/sh /bin/true /bin/true");
    JsonObject *child = finding_at(outcome, 1);
    g_assert_cmpstr(text_at(child, "fields", "argv"), ==, "/bin/true one  two");
    g_assert_cmpstr(text_at(child, "comm"), ==, "true");
    g_assert_cmpint(int_at(child, "fields", "ppid"), ==, int_at(finding_at(outcome, 0), "pid"));
    const char *cut = text_at(finding_at(outcome, 2), "fields", "argv");
    g_assert_true(g_str_has_suffix(cut, "000..."));
    g_assert_cmpuint(strlen(cut), ==, 4095);
}

static void test_pid_namespace(void)
{
    if (!need_root() || !need_program("unshare"))
        return;
    const struct outcome *outcome = run_shell(
        "unshare -pf --mount-proc pavcore --oneline -r kernel:exec -- sh -c 'echo $$ > pid'");
    assert_contains(outcome->out, format("(pid %s)", g_strchomp((char *)read_file("pid"))));
}

/* ---- Connections ----------------------------------------------------------------------------- */

static struct process *start_server(const char *n_connections, const char **port)
{
    struct process *server = start_program(ARGS(ERRANDS, "serve", n_connections));
    wait_for_text(server->out_path, "\n");
    *port = g_strchomp((char *)read_file(server->out_path)) + strlen("port ");
    return server;
}

static void test_connections_out(void)
{
    if (!need_root())
        return;
    const char *port;
    struct process *server = start_server("3", &port);
    const struct outcome *outcome = run_pavcore(
        "-r", format("kernel:tcp where daddr == 127.0.0.0/8 and dport == %s", port), "--", "sh",
        "-c", "$0 call $1 500000; $0 post $1 1000000; $0 reset $1 < /dev/null", ERRANDS, port);
    wait_for_exit(server);
    assert_contains(outcome->err, " 3 events seen"); /* The server's are not the target's. */
    g_assert_cmpstr(all_at(outcome, "fields", "sent"), ==, "500000 1000000 0");
    g_assert_cmpstr(all_at(outcome, "fields", "received"), ==, "3000 0 0");
    g_assert_cmpstr(all_at(outcome, "fields", "direction"), ==, "out out out");
}

static void test_connections_in(void)
{
    if (!need_root())
        return;
    const char *port;
    struct process *server = start_server("3", &port);
    struct process *old = start_program(ARGS(ERRANDS, "reset", port));
    wait_for_text(server->out_path, "accepted");
    struct process *pavcore = start_watching("kernel:tcp", server);
    wait_for_exit(old);
    gint64 start = g_get_monotonic_time();
    assert_status(run_program(ERRANDS, "call", port, "70000"), 0);
    assert_status(run_program(ERRANDS, "reset", port), 0);
    const char *pid = pid_of(server);
    wait_for_exit(server);
    gint64 elapsed = (g_get_monotonic_time() - start) * 1000;

    const struct outcome *outcome = wait_for_exit(pavcore);
    g_assert_cmpstr(all_at(outcome, "pid"), ==, format("%s %s %s", pid, pid, pid));
    g_assert_cmpstr(all_at(outcome, "fields", "received"), ==, "0 70000 0");
    g_assert_false(json_object_has_member(finding_at(outcome, 0), "value"));
    assert_contains(outcome->err, "no `duration` for 1 connection ");
    JsonObject *whole = finding_at(outcome, 1);
    g_assert_cmpstr(text_at(whole, "fields", "direction"), ==, "in");
    g_assert_cmpstr(format("%d", (int)int_at(whole, "fields", "sport")), ==, port);
    g_assert_cmpint(int_at(whole, "fields", "sent"), ==, 3000);
    g_assert_cmpint(int_at(whole, "value"), >, 0);
    g_assert_cmpint(int_at(whole, "value"), <, elapsed);
    g_assert_cmpint(int_at(finding_at(outcome, 2), "fields", "error"), ==, -ECONNRESET);
}

/* ---- Trouble --------------------------------------------------------------------------------- */

static void test_loss_is_counted(void)
{
    if (!need_root())
        return;
    struct process *target = start_program(
        ARGS("sh", "-c", "read go; for i in 1 2 3 4 5 6 7 8 9 10; do /bin/true; done; echo done"));
    struct process *pavcore = start_pavcore("-r", "kernel:exec", "--set",
                                            "kernel.buffer-size=32KiB", "-p", pid_of(target));
    wait_for_text(pavcore->err_path, "watching");
    kill(pavcore->pid, SIGSTOP);
    wait_for_text(format("/proc/%d/status", pavcore->pid), "stopped");
    wait_for_exit(target);
    kill(pavcore->pid, SIGCONT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_contains(outcome->err, " 3 events seen, 7 lost");
    assert_contains(outcome->err, "kernel.buffer-size");
}

static void test_refusals(void)
{
    if (!need_root() || !need_program("setpriv"))
        return;
    assert_contains(run_pavcore("-r", "kernel:runqeue", "--", "true")->err,
                    "did you mean kernel:runqueue?");
    assert_contains(run_pavcore("-r", "kernel:exec : stack", "--", "true")->err, "has no stacks");
    const struct outcome *outcome =
        run_shell("setpriv --bounding-set -bpf,-sys_admin pavcore -r kernel:exec -- true");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "kernel:exec needs BPF: this root lacks CAP_BPF");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/kernel/runqueue", test_runqueue);
    add_test("/kernel/limit-in-kernel", test_limit_in_kernel);
    add_test("/kernel/disk", test_disk);
    add_test("/kernel/exec", test_exec);
    add_test("/kernel/pid-namespace", test_pid_namespace);
    add_test("/kernel/connections-out", test_connections_out);
    add_test("/kernel/connections-in", test_connections_in);
    add_test("/kernel/loss-is-counted", test_loss_is_counted);
    add_test("/kernel/refusals", test_refusals);
    return g_test_run();
}
