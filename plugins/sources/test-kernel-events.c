/* Every source of kernel events: names for numbers, and the fields `syscall` and `cgroup`. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "harness.h"

#define RAW "raw_syscalls:sys_enter raw_syscalls:sys_exit"
#define RECORD "perf record -q -N -m 8M "
#define PARENT_CALLS "count(latency(syscalls:*), all) where syscall == getppid by syscall, comm"

static const struct {
    const char *rule, *printed;
} named[] = {
    {"syscalls:sys_exit_openat where ret == -ENOTDIR", "ret=-ENOTDIR"},
    {"latency(syscalls:openat) where flags & O_NOFOLLOW and dfd == AT_FDCWD and ret == -ENOTDIR",
     "flags=O_WRONLY|O_CREAT|O_NOFOLLOW"},
    {"syscalls:sys_enter_mmap where len == 12345 and prot == PROT_NONE",
     "flags=MAP_SHARED|MAP_ANONYMOUS"},
    {"syscalls:sys_enter_kill where sig == SIGURG", "sig=SIGURG"},
    {"syscalls:sys_enter_listen by syscall", "listen"},
    {PARENT_CALLS, "getppid"},
};

/* `input` is the rest of the command line. */
static void check_calls(const char *input)
{
    GString *command = g_string_new("pavcore --audit audit");
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        g_string_append_printf(command, " -r '%s : alert'", named[i].rule);
    g_test_message("%s", input);
    g_remove("audit");
    const struct outcome *outcome =
        run_shell(format("%s %s", keep(g_string_free(command, FALSE)), input));
    assert_status(outcome, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++) {
        assert_contains(outcome->err, format("1 finding of %s", named[i].rule));
        assert_contains(outcome->out, named[i].printed);
    }
    const char *audit = read_file("audit");
    assert_contains(audit, "\"ret\": -20");
    assert_contains(audit, "\"value\": 7,");
}

static void record_trace_dat(const char *events)
{
    assert_shell(format("'%s' x.dat %s -- '%s'", source_path("plugins/sources/trace-dat/record"),
                        events, workload("caller")));
}

static const char *tracefs_pipeline(void)
{
    return write_file("tracefs.yaml", "sources: [{plugin: tracefs}]\n");
}

static void test_live(void)
{
    if (!need_root())
        return;
    check_calls(format("-- '%s'", workload("caller")));
    check_calls(format("-c %s -- '%s'", tracefs_pipeline(), workload("caller")));
}

/* Without BPF, a wide glob is read from raw_syscalls rather than from each call's tracepoint. */
static void test_wide_glob(void)
{
    if (!need_root())
        return;
    const char *wide = "latency(syscalls:*) where syscall ~ \"[gkm]*\" : stack";
    const struct outcome *outcome = run_pavcore("-r", wide, "--set", "perf.bpf=off", "--set",
                                                "stack.findings=all", "--", workload("caller"));
    const struct outcome *narrow = run_pavcore("-r", "latency(syscalls:[gkm]*) : stack", "--set",
                                               "stack.findings=all", "--", workload("caller"));
    assert_contains(all_at(narrow, "event"), "latency(syscalls:kill)");
    g_assert_cmpstr(all_at(outcome, "event"), ==, all_at(narrow, "event"));
    for (guint i = 0; i < count_findings(outcome); i++)
        g_assert_cmpstr(stack_of(finding_at(outcome, i)), ==, stack_of(finding_at(narrow, i)));
    assert_contains(
        run_shell(format("pavcore --check --set perf.bpf=off -r '%s' -- true 2>&1", wide))->out,
        "sys_enter_kill: no kernel filter: it comes through raw_syscalls");
}

static void test_raw_recordings(void)
{
    if (!need_root() || !need_program("perf") || !need_program("trace-cmd"))
        return;
    assert_shell(format(RECORD "-e 'raw_syscalls:*' -o x.data -- '%s'", workload("caller")));
    record_trace_dat(RAW);
    for (const char *const *file = ARGS("x.data", "x.dat"); *file; file++) {
        check_calls(format("-i %s", *file));
        const struct outcome *outcome =
            run_pavcore("-i", *file, "-r", "raw_syscalls:sys_exit where id == getppid");
        g_assert_cmpuint(count_findings(outcome), ==, 7);
        assert_contains(outcome->out, "id=getppid");
        outcome = run_pavcore("-i", *file, "-r", "latency(syscalls:unknown) by syscall");
        g_assert_cmpstr(all_at(outcome, "fields", "syscall"), ==, "510");

        /* A neighbour's glob does not see each call twice. */
        outcome = run_pavcore("-i", *file, "-r", "*:sys_enter* where syscall == getppid", "-r",
                              "syscalls:sys_enter_getppid where tid < 0");
        g_assert_cmpuint(count_findings(outcome), ==, 7);
    }
}

static void test_other_processor(void)
{
    if (!need_root() || !need_program("perf"))
        return;
#ifdef __x86_64__
    const char *from = "x86_64\\x00", *to = "aarch64", *expected = "timer_settime";
#else
    const char *from = "aarch64", *to = "x86_64\\x00", *expected = "ioperm";
#endif
    assert_shell(format(RECORD "-e raw_syscalls:sys_enter -o x -- '%s' && "
                               "LC_ALL=C sed -i 's/\\x00%s\\x00/\\x00%s\\x00/' x",
                        workload("caller"), from, to));
    const struct outcome *outcome =
        run_pavcore("-i", "x", "-r", "count(raw_syscalls:sys_enter, all) == 7 by syscall");
    assert_contains(all_at(outcome, "fields", "syscall"), expected);
}

static void test_addresses(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore(
        "-r",
        "sock:inet_sock_set_state where daddr == 127.0.0.1 and newstate == TCP_SYN_SENT and "
        "family == AF_INET",
        "-r", "sock:inet_sock_set_state where daddr == 10.0.0.0/8", "--", workload("caller"));
    g_assert_cmpstr(all_at(outcome, "fields", "newstate"), ==, "2");
    assert_contains(outcome->out, "oldstate=TCP_CLOSE ");
    assert_contains(outcome->out, "daddr=127.0.0.1 ");
    assert_contains(outcome->out, "protocol=IPPROTO_TCP");
}

static void remove_cgroup(void *path)
{
    g_rmdir(path);
    g_free(path);
}

/* Returns its folder, or NULL. */
static const char *need_cgroup(const char *name)
{
    const struct outcome *mount = run_shell(
        "findmnt -nfo TARGET -t cgroup2 | tr -d '\\n'; ! grep -q perf_event /proc/mounts");
    char *path = g_build_filename(mount->out, name, NULL);
    g_test_queue_destroy(remove_cgroup, path);
    if (mount->status == 0 && *mount->out && g_mkdir(path, 0755) == 0)
        return path;
    g_test_skip("needs a cgroup v2 hierarchy that can be written to");
    return NULL;
}

static void test_cgroup(void)
{
    const char *name = format("pavcore-test-%d", getpid());
    const char *folder = need_root() && need_program("perf") ? need_cgroup(name) : NULL;
    if (!folder)
        return;
    const char *rule =
        format("count(latency(syscalls:getppid), all) where cgroup ~ \"*/%s\" by cgroup", name);
    const struct outcome *outcome = run_pavcore("-r", rule, "--", workload("caller"), folder);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "4");
    assert_contains(all_at(outcome, "fields", "cgroup"), name);

    const char *record = RECORD "-e 'syscalls:sys_*_getppid' -o x";
    assert_shell(format("%s --all-cgroups -- '%s' '%s'", record, workload("caller"), folder));
    g_assert_cmpstr(all_at(run_pavcore("-i", "x", "-r", rule), "value"), ==, "4");
    assert_lacks(run_shell("pavcore -i x -r syscalls:sys_enter_getppid --audit -")->out, name);
    assert_shell(format("%s -- '%s'", record, workload("caller")));
    assert_contains(run_pavcore("-i", "x", "-r", rule)->err, "has no field \"cgroup\"");

    /* tracefs asks /proc, so the process has to be there still. */
    struct process *target = start_program(
        ARGS("sh", "-c",
             format("echo 0 >'%s/cgroup.procs'; echo ready; read x; echo $x; read x", folder)));
    wait_for_text(target->out_path, "ready");
    struct process *pavcore =
        start_pavcore("-c", tracefs_pipeline(), "-r", "syscalls:sys_enter_write by cgroup : stop",
                      "-p", format("%d", target->pid));
    wait_for_text(pavcore->err_path, "watching");
    g_assert_cmpint(write(target->input, "\n", 1), ==, 1);
    assert_contains(all_at(wait_for_exit(pavcore), "fields", "cgroup"), name);
    wait_for_exit(target);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/kernel-events/live", test_live);
    add_test("/kernel-events/wide-glob", test_wide_glob);
    add_test("/kernel-events/raw-recordings", test_raw_recordings);
    add_test("/kernel-events/other-processor", test_other_processor);
    add_test("/kernel-events/addresses", test_addresses);
    add_test("/kernel-events/cgroup", test_cgroup);
    return g_test_run();
}
