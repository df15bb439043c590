/* The parts of rules that run in the kernel. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define SEEK "syscalls:sys_enter_lseek"
#define OUR_OPENS " where flags == O_NOCTTY"
#define watch(mode, count, ...)                                                                    \
    run_pavcore("--set", "perf.bpf=on", __VA_ARGS__, "--", workload("mixer"), mode, count)

static const char *plan_of(const char *rule)
{
    return run_pavcore("--check", "-r", rule, "--", workload("mixer"))->out;
}

static void test_check(void)
{
    static const char *const cases[][2] = {
        {SEEK " where offset > $fd * 2 or not (comm ~ \"a*\")",
         "kernel filter: (offset > (fd * 2) || !(comm ~ \"a*\"))"},
        {SEEK " where fd == 3 and comm ~ \"*a\"",
         "kernel filter: fd == 3; only pavcore can make the test of `comm`"},
        {"latency(syscalls:read) > 1ms : stack", "(syscalls:read): paired in the kernel"},
        {"latency(syscalls:read) > 1ms : stack", "stacks where duration > 1000000"},
        {"hist(latency(func:weigh))", "put into a histogram in the kernel"},
        {"count(" SEEK ") by comm", "counted in the kernel"},
        {"count(" SEEK ") by stack", "stacks are unwound by pavcore"},
        {"pending(syscalls:read) > 1s", "are needed before they end"},
        {"latency(" SEEK ", syscalls:sys_enter_read, key=fd)", "may end in another thread"},
        {"sched:sched_waking", "no BPF program: only perf gives it"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases) && need_root(); i++)
        assert_contains(plan_of(cases[i][0]), cases[i][1]);
}

/* ---- Counting -------------------------------------------------------------------------------- */

static int64_t perf_counter(const struct outcome *outcome, const char *name)
{
    return int_at(outcome->stats, "sources", "perf", "counters", name);
}

/* The rows would not fit into this ring. */
static void test_counts_need_no_rows(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        watch("spread", "50000", "--set", "perf.buffer-size=64KiB", "-r",
              "sum(" SEEK ".offset, all)", "-r", "count(" SEEK ", all)");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "2499950005 100001");
    g_assert_cmpint(int_at(outcome->stats, "events", SEEK), ==, 100001);
}

static void test_more_keys_than_fit(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("spread", "70000", "--set", "perf.buffer-size=32MiB",
                                          "-r", "count(" SEEK ", all) != 2 by offset");
    g_assert_cmpstr(all_at(outcome, "fields", "offset"), ==, "5");
    g_assert_cmpint(int_at(outcome->stats, "events", SEEK), ==, 140001);
}

/* Entries are counted in the kernel, and exits by pavcore. At most one call spans an edge. */
static void test_window_edges(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("pace", "20000", "-r", "count(" SEEK ", 3ms) >= 0", "-r",
                                          "count(syscalls:sys_exit_lseek, 3ms) >= 0", "-r",
                                          "syscalls:sys_exit_lseek where comm ~ \"n?body\"");
    int64_t totals[2] = {0};
    g_assert_cmpuint(count_findings(outcome), >, 20);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        totals[g_str_equal(text_at(finding, "detector"), "rule-2")] += int_at(finding, "value");
        if (i + 1 < count_findings(outcome) &&
            double_at(finding_at(outcome, i + 1), "time") == double_at(finding, "time"))
            continue;
        g_assert_cmpint(totals[0] - totals[1], >=, 0);
        g_assert_cmpint(totals[0] - totals[1], <=, 1);
    }
    g_assert_cmpint(totals[0], ==, 20000);
}

/* ---- Pairs ----------------------------------------------------------------------------------- */

/* The ring has room for a few stacks, and there are 5,000 calls. */
static void test_stack_only_for_finding(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        watch("dawdle", "5000", "--set", "perf.stack-buffer-size=128KiB", "-r",
              "latency(func:rest) > 290ms where milliseconds > 0 : stack");
    g_assert_cmpstr(all_at(outcome, "fields", "milliseconds"), ==, "300");
    assert_contains(stack_of(finding_at(outcome, 0)), "rest < dawdle < main");
    g_assert_cmpint(perf_counter(outcome, "lost-stacks"), ==, 0);
    g_assert_cmpint(int_at(outcome->stats, "events", "func:rest"), ==, 5000);
}

static void test_threads_leave_no_calls(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("churn", "200", "--set", "latency.max-open=8", "-r",
                                          "count(latency(syscalls:lseek), all)");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "200");
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 0);
}

static void test_full_table_is_loss(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        watch("crowd", "20", "--set", "latency.max-open=8", "-r", "latency(func:gather)");
    g_assert_cmpint(int_at(outcome->stats, "lost"), >, 0);
    g_assert_cmpuint(count_findings(outcome), <, 20);
    assert_contains(outcome->err, "max-open");
}

static void test_full_table_spares_other_rules(void)
{
    if (!need_root())
        return;
    const char *rule = "count(func:gather, all) < 100";
    const struct outcome *outcome = watch("crowd", "20", "--set", "latency.max-open=8", "-r",
                                          "latency(func:gather) > 1h", "-r", rule);
    g_assert_cmpint(int_at(outcome->stats, "lost"), >, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "20");
}

/* ---- Pointers -------------------------------------------------------------------------------- */

static const char *shown_by(const char *rule, const char *field)
{
    const struct outcome *outcome = watch("point", "0", "-r", rule);
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *fields = json_object_get_object_member(finding_at(outcome, i), "fields");
        const char *text = json_object_get_string_member_with_default(fields, field, "-");
        g_string_append_printf(all, "%.9s/%zu ", text, strlen(text));
    }
    return format("%s", all->str);
}

static void test_paths(void)
{
    if (!need_root())
        return;
    const char *all = "absent/6 ppppppppp/3000 -/1 -/1 ";
    g_assert_cmpstr(shown_by("syscalls:sys_enter_openat" OUR_OPENS, "__filename_val"), ==, all);
    g_assert_cmpstr(shown_by("latency(syscalls:openat)" OUR_OPENS " show str(filename) : stack",
                             "str(filename)"),
                    ==, all);
    g_assert_cmpstr(shown_by("count(syscalls:sys_enter_openat, all) where str(filename) ~ \"abs*\" "
                             "by str(filename, 3)",
                             "str(filename, 3)"),
                    ==, "abs/3 ");
    g_assert_cmpstr(shown_by("syscalls:sys_enter_execve", "__filename_val"), ==, "/bin/true/9 ");
    /* A NULL is no failure to read. */
    g_assert_cmpint(
        perf_counter(watch("point", "0", "-r", "syscalls:sys_enter_openat"), "unread-arguments"),
        ==, 1);
}

static void test_path_of_open_call(void)
{
    if (!need_root())
        return;
    g_assert_no_errno(mkfifo("fifo", 0600));
    struct process *pavcore =
        start_pavcore("-r", "pending(syscalls:openat) > 100ms" OUR_OPENS " : stack", "-r",
                      "latency(syscalls:openat) > 1h", "--", workload("mixer"), "fifo");
    wait_for_text(pavcore->out_path, "main");
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    g_assert_cmpstr(all_at(outcome, "fields", "__filename_val"), ==, "fifo");
}

static void test_data_on_request(void)
{
    if (!need_root())
        return;
    const char *rule = "syscalls:sys_enter_write where fd == 900";
    g_assert_cmpstr(shown_by(format("%s show str(buf, count)", rule), "str(buf, count)"), ==,
                    "secret/6 ");
    assert_lacks(watch("point", "0", "-r", rule)->out, "secret");
}

static void test_text_of_function(void)
{
    if (need_root())
        g_assert_cmpstr(shown_by("func:weigh show str(arg2)", "str(arg2)"), ==, "literal/7 ");
}

static void test_socket_addresses(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("point", "0", "-r", "syscalls:sys_enter_connect");
    assert_contains(outcome->out, "__uservaddr_val=127.0.0.1:4321");
    assert_contains(outcome->out, "__uservaddr_val=no.socket");
    outcome =
        watch("point", "0", "-r", "syscalls:sys_enter_connect.__uservaddr_val == 127.0.0.0/8");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
}

static void test_members(void)
{
    if (!need_root())
        return;
    const char *rule = "latency(syscalls:clock_nanosleep).rqtp->tv_nsec > 1000";
    g_assert_cmpstr(all_at(watch("point", "0", "-r", rule), "value"), ==, "1234");
    g_assert_cmpstr(all_at(watch("dawdle", "1", "-r", rule), "value"), ==, "300000000");
    assert_contains(watch("point", "0", "-r", "syscalls:sys_enter_nanosleep.rqtp->nothing")->err,
                    "rqtp->nothing");
}

/* ---- Falling back ---------------------------------------------------------------------------- */

static void test_without_privilege(void)
{
    if (!need_root() || !need_program("setpriv"))
        return;
    const char *command = format("setpriv --bounding-set=-bpf,-sys_admin pavcore -r '" SEEK
                                 ".offset == 5' --oneline %%s -- '%s' spread 9",
                                 workload("mixer"));
    g_autoptr(GString) required = g_string_new(command), optional = g_string_new(command);
    g_string_replace(required, "%s", "--set perf.bpf=on", 1);
    g_string_replace(optional, "%s", "", 1);
    const struct outcome *outcome = run_shell(required->str);
    g_assert_cmpint(outcome->status, !=, 0);
    assert_contains(outcome->err, "BPF cannot be used: this root lacks CAP_BPF");
    assert_contains(run_shell(optional->str)->err, "the rules run in pavcore, not in the kernel");
}

static const struct outcome *run_oversized(const char *setting)
{
    g_autoptr(GString) pipeline = g_string_new("rules:\n");
    g_string_append(pipeline, "  - count(latency(syscalls:lseek), all)\n");
    for (int i = 0; i < 150; i++)
        g_string_append_printf(pipeline,
                               "  - syscalls:sys_enter_openat.__filename_val == x%0120d\n", i);
    g_string_append(pipeline, "  - " SEEK ".offset == 5\n");
    return run_pavcore("-c", write_file("large.yaml", pipeline->str), "--set", setting, "--",
                       workload("mixer"), "spread", "100");
}

static void test_refused_program(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_oversized("perf.bpf=auto");
    assert_contains(outcome->err, "the kernel refused the BPF program");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "5 5 5 201");
    assert_contains(run_oversized("perf.bpf=on")->err, "cannot load a BPF program");
}

/* ---- Leaving --------------------------------------------------------------------------------- */

static GArray *list_held(GPid pid, const char *key)
{
    const char *lines = run_shell(format("cat /proc/%d/fdinfo/* | grep ^%s:", pid, key))->out;
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (const char *at = lines; (at = strchr(at, ':')); at++)
        g_array_append_vals(ids, &(uint32_t){g_ascii_strtoull(at + 1, NULL, 10)}, 1);
    return ids;
}

static void wait_until_gone(const GArray *ids, int (*open_by_id)(uint32_t))
{
    int64_t deadline = g_get_monotonic_time() + 120 * G_TIME_SPAN_SECOND;
    g_assert_cmpuint(ids->len, >=, 4);
    for (guint i = 0; i < ids->len; i++) {
        for (int fd; (fd = open_by_id(g_array_index(ids, uint32_t, i))) >= 0; g_usleep(20000)) {
            close(fd);
            g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        }
    }
}

/* The kernel runs a tracepoint's listeners in the order in which they came. */
static void test_beside_another_tracer(void)
{
    if (!need_root())
        return;
    struct process *other =
        start_pavcore("-r", "task:task_rename", "--", workload("mixer"), "idle");
    wait_for_text(other->out_path, "ready");
    const struct outcome *outcome = watch("spread", "1", "-r", "task:task_rename");
    g_assert_cmpstr(all_at(outcome, "fields", "newcomm"), ==, "mixer");
    assert_status(wait_for_exit(other), 0);
}

static void test_nothing_outlasts_kill(void)
{
    if (!need_root())
        return;
    struct process *target = start_program(ARGS(workload("mixer"), "idle"));
    wait_for_text(target->out_path, "ready");
    struct process *pavcore =
        start_pavcore("-r", "hist(latency(syscalls:openat))", "-r", "latency(func:weigh) : stack",
                      "-r", "task:task_rename", "-p", format("%d", target->pid));
    wait_for_text(pavcore->err_path, "watching");
    g_autoptr(GArray) programs = list_held(pavcore->pid, "prog_id");
    g_autoptr(GArray) maps = list_held(pavcore->pid, "map_id");
    kill(pavcore->pid, SIGKILL);
    wait_for_exit(pavcore);
    wait_until_gone(programs, bpf_prog_get_fd_by_id);
    wait_until_gone(maps, bpf_map_get_fd_by_id);
    assert_status(wait_for_exit(target), 0);
    assert_status(watch("spread", "1", "-r", SEEK), 0); /* It removes the probes' definitions. */
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/bpf/check", test_check);
    add_test("/bpf/counts-need-no-rows", test_counts_need_no_rows);
    add_test("/bpf/more-keys-than-fit", test_more_keys_than_fit);
    add_test("/bpf/window-edges", test_window_edges);
    add_test("/bpf/stack-only-for-finding", test_stack_only_for_finding);
    add_test("/bpf/threads-leave-no-calls", test_threads_leave_no_calls);
    add_test("/bpf/full-table-is-loss", test_full_table_is_loss);
    add_test("/bpf/full-table-spares-other-rules", test_full_table_spares_other_rules);
    add_test("/bpf/paths", test_paths);
    add_test("/bpf/path-of-open-call", test_path_of_open_call);
    add_test("/bpf/data-on-request", test_data_on_request);
    add_test("/bpf/text-of-function", test_text_of_function);
    add_test("/bpf/socket-addresses", test_socket_addresses);
    add_test("/bpf/members", test_members);
    add_test("/bpf/without-privilege", test_without_privilege);
    add_test("/bpf/refused-program", test_refused_program);
    add_test("/bpf/beside-another-tracer", test_beside_another_tracer);
    add_test("/bpf/nothing-outlasts-kill", test_nothing_outlasts_kill);
    return g_test_run();
}
