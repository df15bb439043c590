/* SIGHUP puts a changed pipeline into a live run. */
#include "core.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Lines are written to a FIFO, so that a restarted source reads on where the last one stopped. */
#define FEED                                                                                       \
    "sources: [{plugin: exec, name: m, command: cat feed, stream: true, columns: [k, v]}]\n"

static int feed_fd;
static unsigned n_reloads;

static void close_feed(void *unused)
{
    close(feed_fd);
}

static void feed(const char *lines)
{
    g_assert_cmpint(write(feed_fd, lines, strlen(lines)), ==, strlen(lines));
}

static struct process *start_fed(const char *rest)
{
    assert_shell("mkfifo feed");
    feed_fd = open("feed", O_RDWR | O_CLOEXEC);
    g_test_queue_destroy(close_feed, NULL);
    n_reloads = 0;
    return start_core("-c", write_file("p.yaml", format(FEED "%s", rest)));
}

/* Returns when pavcore has said what came of it. */
static void reload(const struct process *pavcore, const char *pipeline)
{
    write_file("p.yaml", pipeline);
    kill(pavcore->pid, SIGHUP);
    assert_shell(
        format("timeout 180 sh -c 'until [ $(grep -cE \"reloaded:|cannot reload\" %s) = %u ]; "
               "do sleep 0.02; done'",
               pavcore->err_path, ++n_reloads));
}

static const struct outcome *stop(struct process *pavcore)
{
    kill(pavcore->pid, SIGTERM);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    return outcome;
}

static const char *values_of(const struct process *pavcore, const char *detector, const char *path)
{
    return run_shell(
               format(
                   "jq -js '[.[] | select(.detector == \"%s\") | %s | tostring] | join(\" \")' %s",
                   detector, path, pavcore->audit_path))
        ->out;
}

static void test_unchanged_rules_keep_their_state(void)
{
    const char *kept = "- {name: total, rule: 'sum(m.v, all) by k'}\n"
                       "- {name: ratio, rule: 'sum(m.v, all) / count(m, all)'}\n"
                       "- {name: high, rule: 'm.v > 5 for 0s by k'}\n"
                       "- {name: each, rule: m.v}\n";
    struct process *pavcore =
        start_fed(format("rules:\n%s- {name: changed, rule: 'count(m.v, all)'}\n", kept));
    feed("a,9\nb,11\n");
    wait_for_text(pavcore->audit_path, "\"v\": 11");
    reload(pavcore, format(FEED "rules:\n%s", kept));
    reload(pavcore, format(FEED "rules:\n- {name: changed, rule: 'max(m.v, all)'}\n%s", kept));
    feed("b,7\na,1\n");
    wait_for_text(pavcore->audit_path, "\"resolved\"");
    const struct outcome *outcome = stop(pavcore);
    assert_contains(outcome->err, "reloaded: 5 rules, of which 4 unchanged");
    g_assert_cmpstr(values_of(pavcore, "each", ".value"), ==, "9 11 7 1");
    g_assert_cmpstr(values_of(pavcore, "total", ".value"), ==, "10 18");
    g_assert_cmpstr(values_of(pavcore, "ratio", ".value"), ==, "7");
    g_assert_cmpstr(values_of(pavcore, "high", ".state, .fields.k"), ==,
                    "firing a firing b resolved a");
    g_assert_cmpstr(values_of(pavcore, "changed", ".rule, .value"), ==,
                    "count(m.v, all) 2 max(m.v, all) 7");
    g_assert_cmpstr(values_of(pavcore, "total", ".partial[0]"), ==, "loss loss");
    g_assert_cmpint(int_at(outcome->stats, "sources", "m", "seen"), ==, 4);
    g_assert_cmpint(int_at(outcome->stats, "events", "m"), ==, 4);
    g_assert_cmpint(int_at(outcome->stats, "sources", "m", "counters", "reloads"), ==, 2);
    g_assert_cmpint(int_at(outcome->stats, "sources", "m", "counters", "unwatched-ms"), >, 0);
}

static void test_a_bad_file_changes_nothing(void)
{
    struct process *pavcore = start_fed("rules: [m.v > 5]\n");
    feed("a,6\n");
    wait_for_text(pavcore->audit_path, "\"v\": 6");
    reload(pavcore, FEED "rules: [m.v > 5");
    reload(pavcore, FEED "rules: [m.v >> 5]\n");
    reload(pavcore, FEED "rules: ['m.v > 5 : json(path=no/such/folder)']\n");
    reload(pavcore, FEED "target: {pid: 1}\nrules: [m.v > 5]\n");
    reload(pavcore, "");
    feed("a,7\n");
    wait_for_text(pavcore->audit_path, "\"v\": 7");
    const struct outcome *outcome = stop(pavcore);
    assert_contains(outcome->err, "cannot reload, so the old rules go on: p.yaml:2");
    assert_lacks(outcome->err, "reloaded:");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "6 7");
    g_assert_cmpint(int_at(outcome->stats, "sources", "m", "counters", "bad-reloads"), ==, 5);
}

static void test_a_source_that_cannot_start(void)
{
    struct process *pavcore = start_fed("rules: [m.v > 5 for 0s]\n");
    feed("a,6\n");
    wait_for_text(pavcore->audit_path, "firing");
    reload(pavcore, "sources: [{plugin: numbers, mode: broken}]\nrules: [numbers]\n");
    feed("a,7\na,1\n");
    wait_for_text(pavcore->audit_path, "resolved");
    const struct outcome *outcome = stop(pavcore);
    assert_contains(outcome->err, "the old rules go on: numbers: it is broken");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "6 1");
}

static void test_alerts_follow_the_change(void)
{
    const char *rules = "rules: ['m.v > 5 for 0s : log', 'm.v > 6 for 0s : log']\n";
    struct process *pavcore =
        start_fed(format("actions: [{plugin: json, name: log, path: log}]\n%s", rules));
    feed("a,9\n");
    wait_for_text("log", "rule-2");
    reload(pavcore, FEED "actions: [{plugin: json, name: log, path: log, stacks: true}]\n"
                         "rules: ['m.v > 7 for 0s : log', 'm.v > 5 for 0s : log']\n");
    feed("a,9\n");
    wait_for_text("log", "rule-3");
    const struct outcome *outcome = stop(pavcore);
    g_assert_cmpstr(run_shell("jq -r '.detector + \" \" + .state' log | sort | xargs")->out, ==,
                    "rule-1 firing rule-1 firing rule-2 firing rule-2 resolved rule-3 firing\n");
    g_assert_cmpstr(all_at(outcome, "detector"), ==, "rule-1 rule-2 rule-2 rule-3");
}

static void test_open_calls_are_counted_as_lost(void)
{
    const char *rules = "rules:\n- m.v > 8\n- pending(m where v == 1, m where v == 2, k) > 1h\n";
    struct process *pavcore = start_fed(rules);
    feed("a,1\nb,1\nc,9\n");
    wait_for_text(pavcore->audit_path, "\"v\": 9");
    reload(pavcore, format(FEED "%s- m.v > 10\n", rules));
    assert_contains(stop(pavcore)->err, "one of them may be stuck unseen");
    const char *sum = "jq -j '[.. | .[\"lost-pairs\"]? | numbers] | add'";
    g_assert_cmpstr(run_shell(format("%s %s", sum, pavcore->stats_path))->out, ==, "2");
}

static void test_a_command_goes_on(void)
{
    if (!need_root())
        return;
    const char *target =
        "target: {command: [sh, -c, 'cat; echo done']}\nrules:\n"
        "- {name: sum, rule: 'sum(syscalls:sys_enter_write.count, all) where comm == cat'}\n"
        "- {name: call, rule: 'latency(syscalls:write) where comm == cat : stack'}\n";
    n_reloads = 0;
    struct process *pavcore = start_core("-c", write_file("p.yaml", target));
    feed_fd = pavcore->input;
    const char *count_links = format("ls -l /proc/%d/fd | grep -c bpf.link", pavcore->pid);
    int at_first = 0;
    for (int i = 1; i <= 3; i++) {
        feed(format("%0*d\n", i, 0));
        wait_for_text(pavcore->audit_path, format("\"ret\": %d", i + 1));
        at_first = at_first ? at_first : (int)strtol(run_shell(count_links)->out, NULL, 10);
        reload(pavcore, format("%s- syscalls:sys_enter_write.count > %d\n", target, 100 + i));
    }
    /* The programs of the old rules are attached no more. */
    g_assert_cmpint(strtol(run_shell(count_links)->out, NULL, 10), <=, at_first);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_contains(outcome->out, "done\n");
    assert_lacks(outcome->err, "cannot reload");
    g_assert_cmpstr(values_of(pavcore, "sum", ".value"), ==, "9");
    g_assert_cmpstr(values_of(pavcore, "call", ".fields.ret, (.stack | length > 0)"), ==,
                    "2 true 3 true 4 true");
}

static void check_orphan(const char *source)
{
    const char *rules = format("sources: [%s]\nrules:\n- syscalls:sys_enter_write.count == 777\n"
                               "- syscalls:sys_enter_write.count == 778\n",
                               source);
    assert_shell("rm -f go; mkfifo go");
    struct process *shell = start_program(
        ARGS("sh", "-c",
             "read x; (timeout 200 sh -c 'read x <go; printf %778s' &); printf %777s; read x"));
    n_reloads = 0;
    struct process *pavcore =
        start_core("-p", format("%d", shell->pid), "-c", write_file("p.yaml", rules));
    wait_for_text(pavcore->err_path, "watching");
    feed_fd = shell->input;
    feed("\n");
    wait_for_text(pavcore->audit_path, "rule-1");
    reload(pavcore, format("%s- syscalls:sys_enter_sync\n", rules));
    reload(pavcore, rules);
    assert_shell("echo >go");
    wait_for_text(pavcore->audit_path, "rule-2");
    assert_lacks(stop(pavcore)->err, "cannot reload");
    wait_for_exit(shell);
}

static void test_an_orphan_is_still_watched(void)
{
    if (!need_root())
        return;
    check_orphan("{plugin: perf}");
    check_orphan("{plugin: perf, bpf: 'off'}");
    check_orphan("{plugin: tracefs}");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/reload/unchanged-rules-keep-their-state", test_unchanged_rules_keep_their_state);
    add_test("/reload/a-bad-file-changes-nothing", test_a_bad_file_changes_nothing);
    add_test("/reload/a-source-that-cannot-start", test_a_source_that_cannot_start);
    add_test("/reload/alerts-follow-the-change", test_alerts_follow_the_change);
    add_test("/reload/open-calls-are-counted-as-lost", test_open_calls_are_counted_as_lost);
    add_test("/reload/a-command-goes-on", test_a_command_goes_on);
    add_test("/reload/an-orphan-is-still-watched", test_an_orphan_is_still_watched);
    return g_test_run();
}
