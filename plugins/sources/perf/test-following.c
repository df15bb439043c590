/* Which processes and threads the perf source takes for the target's, with BPF and without. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define CROWD workload("crowd")
#define COUNT_CALLS "count(syscalls:sys_enter_getppid, all) where comm == crowd"
#define COUNT_MARKS "count(func:mark, all)"

/* The last part of the test's path says which. */
static bool with_bpf(void)
{
    return !g_str_has_suffix(g_test_get_path(), "/without-bpf");
}

#define MODE "--set", with_bpf() ? "perf.bpf=on" : "perf.bpf=off"

static const char *pid_of(const struct process *process)
{
    return format("%d", process->pid);
}

static struct process *when_ready(struct process *process)
{
    wait_for_text(process->out_path, "ready");
    return process;
}

static struct process *when_watching(struct process *pavcore)
{
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

#define start_crowd(...) when_ready(start_program(ARGS(CROWD, __VA_ARGS__)))
#define start_watching(...) when_watching(start_pavcore(MODE, __VA_ARGS__))

static const struct outcome *finish(struct process *pavcore)
{
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_contains(outcome->err, " 0 lost");
    return outcome;
}

static const struct outcome *interrupt(struct process *pavcore)
{
    kill(pavcore->pid, SIGINT);
    return finish(pavcore);
}

/* ---- Running processes ----------------------------------------------------------------------- */

static void test_children(void)
{
    if (!need_root())
        return;
    struct process *family = start_crowd("family");
    struct process *all =
        start_watching("-p", pid_of(family), "--children", "-r", COUNT_CALLS, "-r", COUNT_MARKS);
    struct process *one =
        start_watching("-p", pid_of(family), "-r", COUNT_CALLS, "-r", COUNT_MARKS);
    assert_status(run_program(CROWD, "marks", "1000"), 0);
    wait_for_exit(family);
    const struct outcome *outcome = finish(all);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "111 111");
    /* A guest's shared folder may take no lease. */
    g_assert_false(g_regex_match_simple("warning: (?!perf: no lease)", outcome->err, 0, 0));
    outcome = finish(one);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 1");
    assert_contains(outcome->err, "add --children");
}

static void test_several_processes(void)
{
    if (!need_root())
        return;
    struct process *first = start_crowd("waits", "3"), *second = start_crowd("waits", "40");
    struct process *outsider = start_crowd("waits", "500");
    struct process *pavcore = start_watching("-p", pid_of(first), "-p", pid_of(second), "-r",
                                             COUNT_CALLS, "-r", COUNT_MARKS);
    wait_for_exit(first);
    wait_for_exit(outsider);
    wait_for_exit(second);
    g_assert_cmpstr(all_at(finish(pavcore), "value"), ==, "43 43");
}

#define WITHOUT_CAPABILITIES "setpriv", "--bounding-set=-all", "--inh-caps=-all"

/* Without capabilities, pavcore may not attach to a process that has them. */
static void test_a_refused_newcomer(void)
{
    if (!need_root() || !need_program("setpriv"))
        return;
    if (g_ascii_strtoll(read_file("/proc/sys/kernel/perf_event_paranoid"), NULL, 10) > 2) {
        g_test_skip("kernel.perf_event_paranoid is above 2");
        return;
    }
    const char *name = format("new%d", getpid()), *program = format("./%s", name);
    assert_shell(format("cp /bin/sh %s", name));
    struct process *pavcore = when_watching(start_program(
        ARGS(WITHOUT_CAPABILITIES, build_path("pavcore"), "--set", "perf.bpf=off", "--stats",
             "stats.json", "-p", name, "--follow", "-r", "page-faults : stop")));
    kill(pavcore->pid, SIGSTOP); /* So that it finds all three at once. */
    struct process *newcomers[3];
    for (size_t i = 0; i < 2; i++)
        newcomers[i] = when_ready(start_program(ARGS(program, "-c", "echo ready; read x")));
    newcomers[2] = when_ready(start_program(ARGS(
        WITHOUT_CAPABILITIES, program, "-c", "echo ready; until [ -e end ]; do sleep 0.1; done")));
    kill(pavcore->pid, SIGCONT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    write_file("end", "");
    for (size_t i = 0; i < G_N_ELEMENTS(newcomers); i++)
        wait_for_exit(newcomers[i]);
    assert_contains(outcome->err, format("pid %d is not watched", newcomers[1]->pid));
    JsonObject *stats = json_node_get_object(parse_json(read_file("stats.json")));
    g_assert_cmpint(int_at(stats, "sources", "perf", "counters", "lost-processes"), ==, 2);
}

static guint count_entries(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    guint count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void test_many_threads(void)
{
    if (!need_root())
        return;
    struct process *crowd = start_crowd("threads", "2000");
    struct process *pavcore =
        start_watching("-p", pid_of(crowd), "-r", COUNT_CALLS, "-r", COUNT_MARKS);
    g_assert_cmpuint(count_entries(format("/proc/%d/fd", pavcore->pid)), <,
                     300 + 10 * g_get_num_processors());
    const char *total = strstr(wait_for_exit(crowd)->out, "marks ") + strlen("marks ");
    total = g_strchomp((char *)total);
    g_assert_cmpstr(all_at(finish(pavcore), "value"), ==, format("%s %s", total, total));
}

static void test_fork_among_many_threads(void)
{
    if (!need_root())
        return;
    struct process *crowd = start_crowd("late-fork", "100");
    struct process *pavcore = start_watching("-p", pid_of(crowd), "-r", "func:mark : stop");
    close(crowd->input);
    crowd->input = open("/dev/null", O_WRONLY | O_CLOEXEC);
    const struct outcome *outcome = finish(pavcore);
    write_file("stop", "");
    g_assert_cmpint(int_at(finding_at(outcome, 0), "pid"), !=, crowd->pid);
    assert_contains(outcome->err, "had very many threads");
    wait_for_exit(crowd);
}

/* A breakpoint gives a process its own copy of a page of code. */
static bool has_breakpoints(const struct process *process)
{
    return run_shell(format("awk '/ r-xp .*crowd$/ { code = 1 } /^VmFlags/ { code = 0 } "
                            "code && /^Anonymous:/ && $2 > 0 { exit 7 }' /proc/%d/smaps",
                            process->pid))
               ->status == 7;
}

static void test_outsiders_have_no_breakpoints(void)
{
    if (!need_root())
        return;
    /* Other tests may be probing the workload. */
    assert_status(run_program("cp", CROWD, "crowd"), 0);
    const char *const *argv = ARGS("./crowd", "waits", "1");
    struct process *target = when_ready(start_program(argv));
    struct process *older = when_ready(start_program(argv));
    struct process *pavcore = start_watching("-p", pid_of(target), "-r", COUNT_MARKS);
    struct process *younger = when_ready(start_program(argv));
    g_assert_true(has_breakpoints(target));
    g_assert_false(has_breakpoints(older));
    g_assert_false(has_breakpoints(younger));
    wait_for_exit(older);
    wait_for_exit(younger);
    wait_for_exit(target);
    g_assert_cmpstr(all_at(finish(pavcore), "value"), ==, "1");
}

/* ---- Privilege and namespaces ---------------------------------------------------------------- */

static void test_setuid(void)
{
    if (!need_root())
        return;
    assert_status(run_program("cp", CROWD, "crowd"), 0);
    g_assert_no_errno(chown("crowd", 1, 0));
    g_assert_no_errno(chmod("crowd", 04755));
    const struct outcome *outcome =
        run_pavcore(MODE, "-r", COUNT_CALLS, "--", "sh", "-c", "./crowd marks 7; ./crowd marks 20");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "27");
    assert_lacks(outcome->err, "warning");

    /* Its breakpoints are put back a moment after the exec. */
    struct process *pavcore = start_pavcore(MODE, "-r", COUNT_MARKS, "--", "./crowd", "waits", "5");
    wait_for_text(pavcore->err_path, "may have been missed: the kernel hides");
    g_assert_cmpstr(all_at(finish(pavcore), "value"), ==, "5");
}

static void test_pid_namespaces(void)
{
    if (!need_root() || !need_program("unshare"))
        return;
    const struct outcome *outcome =
        run_pavcore(MODE, "-r", COUNT_CALLS, "-r", format("count(func:%s:mark, all)", CROWD), "--",
                    "unshare", "-pf", CROWD, "marks", "6");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "6 6");

    write_file("inside", "mkfifo input; $1 family < input > ready & exec 3> input; echo $! > pid\n"
                         "until [ -s ready ]; do sleep 0.01; done\n"
                         "pavcore $2 $3 -p $! --children --oneline -r \"$4 by pid\" 2> log 3>&- &\n"
                         "until grep -qs watching log; do kill -0 $! && sleep 0.01 || exit; done\n"
                         "exec 3>&-; wait\n");
    outcome = run_shell(
        format("unshare -pf --mount-proc sh inside %s %s %s '" COUNT_CALLS "'", CROWD, MODE));
    assert_contains(outcome->out, "= 100 ");
    g_assert_true(g_regex_match_simple(
        format("= 1 .*pid[ =]%s\\b", g_strchomp((char *)read_file("pid"))), outcome->out, 0, 0));
}

/* ---- Cgroups --------------------------------------------------------------------------------- */

static void remove_cgroup(const char *folder)
{
    run_shell(format("find %s -depth -type d -delete", folder));
}

/* A new one below the test's own. NULL if the test is skipped. */
static const char *make_cgroup(const char *name)
{
    const char *own = run_shell("printf %s%s $(findmnt -nfo TARGET -t cgroup2) "
                                "$(sed -n 's/^0:://p' /proc/self/cgroup)")
                          ->out;
    const char *folder = keep(g_canonicalize_filename(format("%s/%s", own, name), NULL));
    if (mkdir(folder, 0755) != 0) {
        g_test_skip("no cgroup can be made in the v2 hierarchy");
        return NULL;
    }
    return folder;
}

static struct process *start_in(const char *cgroup, const char *command)
{
    return start_program(
        ARGS("sh", "-c", format("echo $$ > %s/cgroup.procs && exec %s", cgroup, command)));
}

static void test_cgroup(void)
{
    const char *cgroup = need_root() ? make_cgroup(format("pavcore-test-%d", getpid())) : NULL;
    if (!cgroup)
        return;
    const char *below = format("%s/below", cgroup);
    g_assert_no_errno(mkdir(below, 0755));
    struct process *family = when_ready(start_in(below, format("%s family", CROWD)));
    struct process *shell = when_ready(
        start_in(cgroup, format("sh -c 'echo ready; read go; %s marks 1000; true'", CROWD)));
    struct process *pavcore = start_watching("--cgroup", cgroup, "-r",
                                             with_bpf() ? COUNT_CALLS " by cgroup" : COUNT_CALLS);
    assert_status(run_program(CROWD, "marks", "5"), 0);
    wait_for_exit(family);
    wait_for_exit(shell);
    const struct outcome *outcome = interrupt(pavcore);
    remove_cgroup(cgroup);
    check_text(G_STRLOC, outcome->err, "warning: perf: without BPF", !with_bpf());
    if (!with_bpf()) {
        g_assert_cmpstr(all_at(outcome, "value"), ==, "1111");
        return;
    }
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    for (guint i = 0; i < 2; i++) {
        JsonObject *finding = finding_at(outcome, i);
        bool is_below = g_str_has_suffix(text_at(finding, "fields", "cgroup"), "/below");
        g_assert_true(
            g_str_has_suffix(is_below ? below : cgroup, text_at(finding, "fields", "cgroup")));
        g_assert_cmpint(int_at(finding, "value"), ==, is_below ? 111 : 1000);
    }
}

/* As a service that restarts, whose cgroup is removed and made again. */
static void test_unit(void)
{
    const char *name = format("pavcore-test-%d", getpid());
    const char *cgroup = need_root() ? make_cgroup(format("%s.service", name)) : NULL;
    if (!cgroup)
        return;
    struct process *pavcore = start_watching("--unit", name, "-r", COUNT_CALLS, "-r",
                                             "count(kernel:exec, all) where comm == crowd");
    for (int i = 0; i < 3; i++) {
        assert_status(wait_for_exit(start_in(cgroup, format("%s marks 100", CROWD))), 0);
        g_assert_no_errno(rmdir(cgroup));
        g_assert_no_errno(mkdir(cgroup, 0755));
    }
    struct process *leaver = when_ready(start_in(cgroup, format("%s waits 7", CROWD)));
    assert_shell(format("echo %d > %s/../cgroup.procs", leaver->pid, cgroup));
    wait_for_exit(leaver);
    struct process *joiner = start_crowd("waits", "20");
    assert_shell(format("echo %d > %s/cgroup.procs", joiner->pid, cgroup));
    wait_for_exit(joiner);
    const struct outcome *outcome = interrupt(pavcore);
    remove_cgroup(cgroup);
    assert_contains(outcome->out, "sys_enter_getppid, all) = 320");
    assert_contains(outcome->out, "kernel:exec, all) = 4");
}

static void test_probes_in_cgroup(void)
{
    const char *cgroup = need_root() ? make_cgroup(format("pavcore-test-%d", getpid())) : NULL;
    if (!cgroup)
        return;
    /* Its first process is a shell, which has no such function. */
    struct process *first = when_ready(start_in(cgroup, format("sh -c '%s waits 1; true'", CROWD)));
    struct process *pavcore = start_watching("--cgroup", cgroup, "-r", COUNT_MARKS);
    struct process *second = when_ready(start_in(cgroup, format("%s waits 20", CROWD)));
    wait_for_text(pavcore->err_path, "came into the target from outside");
    wait_for_exit(first);
    wait_for_exit(second);
    const struct outcome *outcome = interrupt(pavcore);
    remove_cgroup(cgroup);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "21");
    assert_lacks(outcome->err, "is not watched");
}

static void test_cgroup_beside_stack(void)
{
    const char *name = format("pavcore-test-%d", getpid());
    const char *cgroup = need_root() ? make_cgroup(name) : NULL;
    if (!cgroup)
        return;
    const struct outcome *outcome =
        run_pavcore(MODE, "-r", "latency(syscalls:getppid) where comm == crowd show cgroup : stack",
                    "--", "sh", "-c", "echo $$ > $0/cgroup.procs; exec $1 marks 1", cgroup, CROWD);
    remove_cgroup(cgroup);
    g_assert_true(g_str_has_suffix(text_at(finding_at(outcome, 0), "fields", "cgroup"), name));
    g_assert_cmpstr(stack_of(finding_at(outcome, 0)), !=, "");
}

static void test_own_cgroup(void)
{
    const char *cgroup = need_root() ? make_cgroup(format("pavcore-test-%d", getpid())) : NULL;
    if (!cgroup)
        return;
    write_file("p.yaml",
               "sources: [{plugin: exec, name: load, command: [sh, -c, '/bin/true; echo 1']}]");
    const struct outcome *outcome = wait_for_exit(
        start_in(cgroup, format("%s --cgroup %s -c p.yaml -r kernel:exec -r 'load > 0 : stop'",
                                build_path("pavcore"), cgroup)));
    remove_cgroup(cgroup);
    assert_contains(outcome->err, "0 findings of kernel:exec");
    assert_contains(outcome->err, "1 finding of load");
}

static void test_mistakes(void)
{
    static const struct {
        const char *arguments, *message;
    } mistakes[] = {
        {"--children -- true", "--children: it needs -p"},
        {"--cgroup / -p 1", "there is one target"},
        {"--cgroup ''", "path is empty"},
        {"--unit a/b", "is no unit's name"},
        {"-p $$ -p 2147483647", "cannot attach to pid 2147483647"},
        {"--cgroup /no/such/cgroup", "cgroup"},
        {"--unit no-such-unit-at-all", "no-such-unit-at-all.service"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        const struct outcome *outcome =
            run_shell(format("pavcore -r page-faults %s", mistakes[i].arguments));
        assert_status(outcome, 2);
        assert_contains(outcome->err, mistakes[i].message);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/following/children/with-bpf", test_children);
    add_test("/following/children/without-bpf", test_children);
    add_test("/following/several-processes/with-bpf", test_several_processes);
    add_test("/following/several-processes/without-bpf", test_several_processes);
    add_test("/following/a-refused-newcomer", test_a_refused_newcomer);
    add_test("/following/many-threads", test_many_threads);
    add_test("/following/fork-among-many-threads", test_fork_among_many_threads);
    add_test("/following/outsiders/with-bpf", test_outsiders_have_no_breakpoints);
    add_test("/following/outsiders/without-bpf", test_outsiders_have_no_breakpoints);
    add_test("/following/setuid", test_setuid);
    add_test("/following/pid-namespaces/with-bpf", test_pid_namespaces);
    add_test("/following/pid-namespaces/without-bpf", test_pid_namespaces);
    add_test("/following/cgroup/with-bpf", test_cgroup);
    add_test("/following/cgroup/without-bpf", test_cgroup);
    add_test("/following/unit", test_unit);
    add_test("/following/probes-in-cgroup", test_probes_in_cgroup);
    add_test("/following/cgroup-beside-stack", test_cgroup_beside_stack);
    add_test("/following/own-cgroup", test_own_cgroup);
    add_test("/following/mistakes", test_mistakes);
    return g_test_run();
}
