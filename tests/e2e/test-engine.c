/* A run: how it ends, its exit status, and what becomes of findings under load. */
#include "core.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINGERING "-r", "numbers > 97", "--set", "numbers.mode=linger"

static bool is_alive(const char *pid_file)
{
    return kill((pid_t)g_ascii_strtoll(read_file(pid_file), NULL, 10), 0) == 0 || errno != ESRCH;
}

static void test_exit_status(void)
{
    assert_status(run_core("-r", "numbers > 98"), 0);
    assert_status(run_core("-r", "numbers > 98", "--fail"), 3);
    assert_status(run_core("-r", "numbers > 99", "--fail"), 0);
    assert_status(run_core("-r", "numbers > 98", "--fail", "--", "sh", "-c", "exit 7"), 7);
    assert_status(run_core("-r", "numbers > 98", "--", "sh", "-c", "kill -KILL $$"), 128 + SIGKILL);
    assert_status(run_core("-r", "numbers > 98", "--audit", "/dev/full", "--", "sh", "-c",
                           "sleep 0.1; exit 7"),
                  1);
    assert_status(run_core("-r", "numbers", "--stats", "absent/stats.json"), 1);
}

static void check_signal_ends_everything(int signal)
{
    /* One child leaves the session, and one ignores TERM. */
    const char *script = "(setsid sleep 1000 & echo $! > orphan); sh -c 'trap \"\" TERM; "
                         "echo $$ > stubborn; echo ready; exec sleep 1000'; :";
    struct process *process = start_core(LINGERING, "--", "sh", "-c", script);
    wait_for_text(process->out_path, "ready");
    wait_for_text(process->err_path, "lingering");
    kill(process->pid, signal);
    const struct outcome *outcome = wait_for_exit(process);
    assert_status(outcome, 0);
    assert_contains(outcome->err, "100 events seen, 0 lost, 2 found");
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    g_assert_false(is_alive("orphan"));
    g_assert_false(is_alive("stubborn"));
}

static void test_signals_leave_no_child(void)
{
    check_signal_ends_everything(SIGINT);
    check_signal_ends_everything(SIGTERM);
}

static void test_duration(void)
{
    const struct outcome *outcome =
        run_core(LINGERING, "--duration", "50ms", "--", "sleep", "1000");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "--duration is over");
}

static void test_failed_start_keeps_earlier_results(void)
{
    write_file("report.html", "earlier");
    write_file("audit", "earlier\n");
    g_assert_no_errno(chmod(write_file("broken", "#!/absent/interpreter\n"), 0755));
    const struct outcome *outcome =
        run_core("-r", "numbers < 0 : report", "--set", "report.path=report.html", "--audit",
                 "audit", "--", "./broken");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cannot run it");
    g_assert_true(g_str_equal(read_file("report.html"), "earlier"));
    g_assert_cmpstr(read_file("audit"), ==, "earlier\n");
}

static void test_progress_only_on_a_terminal(void)
{
    const char *command = format("%s --plugin-dir %s -r 'numbers < 0' --set numbers.mode=linger",
                                 build_path("pavcore"), build_path("tests/e2e"));
    struct process *terminal =
        start_program(ARGS("env", "TERM=xterm", "script", "-qec", command, "/dev/null"));
    wait_for_text(terminal->out_path, "100 events seen, 0 lost, 0 found\033[K\r");
    g_assert_cmpint(write(terminal->input, "\003", 1), ==, 1);
    assert_contains(wait_for_exit(terminal)->out, "\033[Kpavcore: 100 events seen");

    assert_lacks(run_shell(format("%s --duration 1.2s", command))->err, "\r");
}

static void test_command_inherits_nothing(void)
{
    const char *report = "grep -E 'SigBlk|SigIgn' /proc/self/status; ulimit -n; ls /proc/self/fd";
    const struct outcome *plain = run_shell(format("ulimit -Sn 500; sh -c \"%s\"", report));
    const struct outcome *watched =
        run_shell(format("ulimit -Sn 500; pavcore --plugin-dir %s -r 'numbers < 0' --audit a "
                         "--stats s -- sh -c \"%s\"",
                         build_path("tests/e2e"), report));
    g_assert_cmpstr(watched->out, ==, plain->out);
}

static void test_attached_process_is_left_running(void)
{
    const char *name = format("sleeper%08x", g_test_rand_int());
    assert_status(run_shell(format("ln -s \"$(command -v cat)\" %s.exe", name)), 0);
    struct process *sleeper = start_program(ARGS(format("./%s.exe", name)));
    assert_status(run_core(LINGERING, "-p", name, "--duration", "10ms"), 0);
    g_assert_no_errno(kill(sleeper->pid, 0));

    struct process *watcher = start_core(LINGERING, "-p", format("%d", sleeper->pid));
    wait_for_text(watcher->err_path, "lingering");
    assert_status(wait_for_exit(sleeper), 0);
    assert_status(wait_for_exit(watcher), 0);
}

static void test_history(void)
{
    for (int batch = 1; batch <= 1024; batch *= 32) {
        const struct outcome *outcome =
            run_core("-r", "numbers > 97 where n != 96 by parity : observer", "--set",
                     "observer.history=3", "--set", format("numbers.batch=%d", batch));
        g_assert_cmpstr(outcome->out, ==, "92 94 98\n95 97 99\n");
    }
}

static const char *findings_with_batch(int batch)
{
    const struct outcome *outcome =
        run_pipeline("rules:\n"
                     "- numbers.noise > 990\n"
                     "- numbers.noise < 5 where parity = even\n"
                     "- numbers.noise == 504\n"
                     "- {rule: numbers.noise > 700 by parity, consecutive: 3}\n"
                     "- {rule: numbers.noise > 900, cooldown: 50ms}\n"
                     "- 'numbers == 2500 : stop'\n",
                     "--set", "numbers.count=3000", "--set", format("numbers.batch=%d", batch));
    JsonObject *last = finding_at(outcome, count_findings(outcome) - 1);
    g_assert_cmpint(int_at(last, "fields", "n"), ==, 2500);
    for (guint i = 0; i < count_findings(outcome); i++)
        json_object_remove_member(finding_at(outcome, i), "unix_time");
    g_autoptr(JsonNode) node = json_node_init_array(json_node_alloc(), outcome->findings);
    return keep(json_to_string(node, FALSE));
}

static void test_batch_size_never_changes_findings(void)
{
    const char *expected = findings_with_batch(1);
    for (int i = 0; i < 5; i++)
        g_assert_cmpstr(findings_with_batch(g_test_rand_int_range(2, 1025)), ==, expected);
}

static void test_stuck_action_holds_up_nothing(void)
{
    enum { ROWS = 700000 };
    write_file("p.yaml", "actions: [{plugin: observer, gate: open, events: numbers}]");
    struct process *process =
        start_core("-c", "p.yaml", "-r", format("numbers == %d : alert, observer", ROWS - 1),
                   "--set", format("numbers.count=%d", ROWS));
    wait_for_text(process->out_path, format("%d", ROWS - 1));
    write_file("open", "");
    const struct outcome *outcome = wait_for_exit(process);
    JsonObject *counters =
        json_node_get_object(member_at(outcome->stats, ARGS("actions", "observer", "counters")));
    g_assert_cmpint(int_at(counters, "missed"), >, 0);
    g_assert_cmpint(int_at(counters, "missed") + int_at(counters, "rows"), ==, ROWS);
    g_assert_cmpint(int_at(counters, "findings"), ==, 1);
    assert_contains(outcome->err, "could not keep up");
}

/* The first alert lasts until the queue is full, and the second flaps until it is. */
static void test_overflow_leaves_no_alert_firing(void)
{
    write_file("p.yaml", "sources: [{plugin: numbers, count: 400000, step: 1us}]\n"
                         "actions: [{plugin: observer, gate: open}]\n"
                         "rules:\n"
                         "- 'numbers < 399990 for 0s : observer'\n"
                         "- 'numbers.parity == even for 0s : observer'\n"
                         "- 'numbers == 399999 : alert'\n");
    /* Not through the harness, whose audit file would hold them all. */
    struct process *process = start_program(
        ARGS(build_path("pavcore"), TEST_PLUGINS, "-c", "p.yaml", "--stats", "stats.json"));
    wait_for_text(process->out_path, "399999");
    write_file("open", "");
    wait_for_exit(process);
    JsonObject *stats = json_node_get_object(parse_json(read_file("stats.json")));
    JsonObject *counters =
        json_node_get_object(member_at(stats, ARGS("actions", "observer", "counters")));
    g_assert_cmpint(int_at(counters, "missed"), >, 0);
    g_assert_cmpint(int_at(counters, "resolved"), ==, int_at(counters, "firing"));
}

static void test_stuck_annotator_holds_up_nothing(void)
{
    struct process *process =
        start_core("-r", "numbers >= 97 : annotator(gate=open, limit=50ms), alert", "--set",
                   "numbers.step=0s");
    wait_for_text(process->out_path, "99");
    write_file("open", "");
    const struct outcome *outcome = wait_for_exit(process);
    assert_status(outcome, 0);
    assert_lacks(outcome->out, "came later");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "97 98 99");
    g_assert_cmpint(int_at(outcome->stats, "actions", "alert", "counters", "omitted-annotations"),
                    ==, 3);
}

static void test_many_keys_are_bounded(void)
{
    const struct outcome *outcome = run_pipeline(
        "rules: [{rule: numbers > 0 by n, consecutive: 2}]", "--set", "numbers.count=1000000");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "counters", "forgotten-keys"), ==,
                    1000000 - 16384);
}

static void test_closed_output_loses_no_audit(void)
{
    const struct outcome *outcome = run_shell(
        format("pavcore --plugin-dir %s -r numbers --audit a.jsonl >&-; echo $?; wc -l < a.jsonl",
               build_path("tests/e2e")));
    g_assert_cmpstr(outcome->out, ==, "1\n100\n");
}

static void test_failed_output_spares_the_command(void)
{
    const char *pavcore = format("pavcore --plugin-dir %s -r numbers --set numbers.mode=linger",
                                 build_path("tests/e2e"));
    assert_status(run_shell(format("%s -- sh -c 'until grep -q error log; do sleep 0.01; done; "
                                   "sleep 0.2; touch finished' >/dev/full 2>log",
                                   pavcore)),
                  1);
    g_assert_true(g_file_test("finished", G_FILE_TEST_EXISTS));
    /* With no command, there is nothing to wait for. */
    assert_status(run_shell(format("%s >/dev/full", pavcore)), 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/engine/exit-status", test_exit_status);
    add_test("/engine/signals-leave-no-child", test_signals_leave_no_child);
    add_test("/engine/duration", test_duration);
    add_test("/engine/failed-start-keeps-earlier-results", test_failed_start_keeps_earlier_results);
    add_test("/engine/progress-only-on-a-terminal", test_progress_only_on_a_terminal);
    add_test("/engine/command-inherits-nothing", test_command_inherits_nothing);
    add_test("/engine/attached-process-is-left-running", test_attached_process_is_left_running);
    add_test("/engine/history", test_history);
    add_test("/engine/batch-size-never-changes-findings", test_batch_size_never_changes_findings);
    add_test("/engine/stuck-action-holds-up-nothing", test_stuck_action_holds_up_nothing);
    add_test("/engine/overflow-leaves-no-alert-firing", test_overflow_leaves_no_alert_firing);
    add_test("/engine/stuck-annotator-holds-up-nothing", test_stuck_annotator_holds_up_nothing);
    add_test("/engine/many-keys-are-bounded", test_many_keys_are_bounded);
    add_test("/engine/closed-output-loses-no-audit", test_closed_output_loses_no_audit);
    add_test("/engine/failed-output-spares-the-command", test_failed_output_spares_the_command);
    return g_test_run();
}
