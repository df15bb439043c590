#include <stdint.h>

#include "common/timeline/test-namespace.h"
#include "harness.h"

#define SLOW_REQUESTS "latency(func:handle_request) > 40ms : why"
#define SLOW_READS "latency(syscalls:read) > 40ms : why"
#define MILLISECOND INT64_C(1000000)

/* What the workload has measured of one slow call. */
struct stall {
    const char *name;
    long long wall, cpu;
    int culprit;
};

static struct stall stall_named(const struct outcome *outcome, const char *name)
{
    struct stall stall = {name};
    const char *line = strstr(format("\n%s", outcome->out), format("\n%s ", name));
    g_assert_nonnull(line);
    g_auto(GStrv) words = g_strsplit(line + 1, " ", 4);
    stall.wall = g_ascii_strtoll(words[1], NULL, 10);
    stall.cpu = g_ascii_strtoll(words[2], NULL, 10);
    stall.culprit = (int)g_ascii_strtoll(words[3], NULL, 10);
    return stall;
}

static JsonArray *parts_of(JsonObject *finding)
{
    return json_node_get_array(member_at(finding, ARGS("why")));
}

static const char *describe_parts(JsonObject *finding)
{
    const char *text = "";
    for (guint i = 0; i < json_array_get_length(parts_of(finding)); i++)
        text = format("%s%s\n", text,
                      text_at(json_array_get_object_element(parts_of(finding), i), "summary"));
    return text;
}

/* The first finding with a part that has these words; `part` gets that. On a busy machine a quick
 * call may be slow too, and any part may come after the wait for a CPU. */
static JsonObject *find_explained(const struct outcome *outcome, const char *words,
                                  JsonObject **part)
{
    const char *all = "";
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        all = format("%s%s", all, describe_parts(finding));
        for (guint j = 0; j < json_array_get_length(parts_of(finding)); j++) {
            *part = json_array_get_object_element(parts_of(finding), j);
            if (strstr(text_at(*part, "summary"), words))
                return finding;
        }
    }
    assert_contains(all, words);
    return NULL;
}

static int64_t sum_parts(JsonObject *finding, const char *state)
{
    int64_t sum = 0, previous = INT64_MAX;
    for (guint i = 0; i < json_array_get_length(parts_of(finding)); i++) {
        JsonObject *part = json_array_get_object_element(parts_of(finding), i);
        g_assert_cmpint(int_at(part, "duration"), <=, previous);
        previous = int_at(part, "duration");
        sum += !state || g_str_equal(text_at(part, "state"), state) ? previous : 0;
    }
    return sum;
}

/* The thread's own CPU clock is the independent measure. It leaves out what a hypervisor steals. */
static JsonObject *check_stall(const struct outcome *outcome, const char *name, const char *words,
                               const char *waker)
{
    struct stall stall = stall_named(outcome, name);
    JsonObject *part, *finding = find_explained(outcome, words, &part);
    g_assert_cmpint(sum_parts(finding, NULL), ==, int_at(finding, "value"));
    g_assert_cmpint(sum_parts(finding, "unknown"), ==, 0);
    g_assert_cmpint(sum_parts(finding, "running"), >,
                    stall.cpu - stall.wall / 20 - 4 * MILLISECOND);
    g_assert_cmpint(sum_parts(finding, "running"), <, stall.cpu + stall.wall / 4);
    if (!waker)
        return part;
    assert_contains(stack_of(part), "handle_request < stall < main");
    g_assert_cmpint(int_at(part, "waker", "tid"), ==, stall.culprit);
    assert_contains(stack_of(json_object_get_object_member(part, "waker")), waker);
    return part;
}

static void with_and_without_bpf(void (*check)(const char *setting))
{
    if (!need_root())
        return;
    check("perf.bpf=on");
    check("perf.bpf=off");
}

static void check_causes(const char *setting)
{
    const struct outcome *outcome =
        run_pavcore("--set", setting, "-r", SLOW_REQUESTS, "--", workload("stalls"), "mixed",
                    "condition", "pipe", "socket", "file-lock", "sleep", "child", "faults");
    assert_status(outcome, 0);
    JsonObject *lock = check_stall(
        outcome, "mixed", "blocked in open_table on a lock that compact released", "compact");
    g_assert_cmpstr(text_at(lock, "waker", "comm"), ==, "compactor");
    assert_contains(outcome->out, "which meanwhile spent");
    check_stall(outcome, "mixed", "running in rebuild_index", NULL);
    check_stall(outcome, "condition", "in take_job on a condition that submit_job signalled",
                "submit_job");
    check_stall(outcome, "pipe", "in read_reply reading an empty pipe, until send_reply",
                "send_reply");
    check_stall(outcome, "socket", "for data on a socket, which send_reply sent", "send_reply");
    check_stall(outcome, "file-lock", "on a file lock that rotate_log released", "rotate_log");
    check_stall(outcome, "sleep", "blocked in back_off on a sleep", NULL);
    check_stall(outcome, "child", "blocked in run_helper waiting for", NULL);
    const char *faults = describe_parts(finding_at(outcome, count_findings(outcome) - 1));
    assert_contains(faults, "running in fill_cache");
    assert_contains(faults, "on page faults");
    /* The quick calls compute for 250 us each. */
    g_assert_true(
        g_regex_match_simple("; a usual call takes [2-9]\\d\\d(\\.\\d)? us", outcome->out, 0, 0));
}

static void test_causes(void)
{
    with_and_without_bpf(check_causes);
}

static void check_rival(const char *setting)
{
    const struct outcome *outcome =
        run_pavcore("--set", setting, "-r", SLOW_REQUESTS, "--", workload("stalls"), "priority");
    JsonObject *part;
    find_explained(outcome, "behind mixer", &part);
    g_assert_cmpstr(text_at(part, "state"), ==, "runnable");
    g_assert_cmpint(int_at(part, "behind", "tid"), ==, stall_named(outcome, "priority").culprit);
}

static void test_rival(void)
{
    with_and_without_bpf(check_rival);
}

static void check_short_waits(const char *setting)
{
    const struct outcome *outcome =
        run_pavcore("--set", setting, "-r", SLOW_REQUESTS, "--", workload("stalls"), "chatter");
    JsonObject *finding = finding_at(outcome, count_findings(outcome) - 1);
    /* On one CPU, the two threads may preempt each other rather than block. */
    assert_contains(stack_of(json_array_get_object_element(parts_of(finding), 0)),
                    "query_each_row");
    struct stall stall = stall_named(outcome, "chatter");
    g_assert_cmpint(sum_parts(finding, NULL), ==, int_at(finding, "value"));
    g_assert_cmpint(sum_parts(finding, "running"), <, stall.cpu + stall.wall / 4);
}

static void test_short_waits(void)
{
    with_and_without_bpf(check_short_waits);
}

static void check_blocked_already(const char *setting)
{
    struct process *target = start_program(ARGS("sh", "-c", "echo ready; read line"));
    wait_for_text(target->out_path, "ready");
    wait_for_text(format("/proc/%d/stat", target->pid), ") S ");
    const struct outcome *outcome = run_pavcore("--set", setting, "-p", format("%d", target->pid),
                                                "-r", "pending(syscalls:read) > 200ms : why, stop");
    wait_for_exit(target);
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpint(sum_parts(finding, "blocked"), >=, 190 * MILLISECOND);
    assert_contains(stack_of(json_array_get_object_element(parts_of(finding), 0)), "read");
}

static void test_blocked_already(void)
{
    with_and_without_bpf(check_blocked_already);
}

/* At a real-time priority, no wait for a CPU outlasts a sleep. */
static void test_groups(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "latency(syscalls:clock_nanosleep) > 40ms : why", "--", "chrt", "-f", "1",
                    workload("stalls"), "sleep", "sleep", "pipe", "sleep");
    assert_contains(outcome->out, "Why calls were slow\n"
                                  "       3 calls  blocked in back_off on a sleep (");
    assert_contains(outcome->out, "       1 call   blocked in dawdle on a sleep (");
    g_assert_cmpuint(count_findings(outcome), ==, 4);
    g_assert_cmpint(int_at(outcome->stats, "actions", "why", "counters", "suppressed"), >, 0);
}

static void test_firing_before_resolved(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "latency(func:handle_request) > 150ms for 1ms : why", "--",
                    workload("stalls"), "sleep", "+sleep", "sleep");
    const char *firing = strstr(outcome->out, " firing"),
               *resolved = strstr(outcome->out, " resolved");
    g_assert_true(firing && resolved && firing < resolved);
    assert_contains(firing, "blocked in back_off on a sleep");
}

/* ---- Recordings ------------------------------------------------------------------------------ */

static const struct outcome *explain_recording(const char *options)
{
    assert_shell(format("perf record -q -N -o perf.data -e syscalls:sys_enter_read,"
                        "syscalls:sys_exit_read %s %s pipe",
                        options, workload("stalls")));
    const struct outcome *outcome = run_pavcore("-i", "perf.data", "-r", SLOW_READS);
    assert_status(outcome, 0);
    return outcome;
}

static void test_recording(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const struct outcome *outcome = explain_recording(
        "-e cpu-clock,sched:sched_switch,sched:sched_waking --switch-events --call-graph dwarf");
    JsonObject *part, *finding = find_explained(outcome, "an empty pipe, until send_reply", &part);
    g_assert_cmpint(sum_parts(finding, NULL), ==, int_at(finding, "value"));
    g_assert_cmpstr(text_at(part, "waker", "comm"), ==, "backend");
    assert_lacks(outcome->err, "warning");
    g_assert_cmpstr(run_pavcore("-i", "perf.data", "-r", SLOW_READS)->out, ==, outcome->out);
}

static void test_recording_without_events(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const struct outcome *outcome = explain_recording("");
    assert_contains(outcome->err, "record it with -e cpu-clock --switch-events");
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpint(sum_parts(finding, "unknown"), ==, int_at(finding, "value"));
}

/* ---- What cannot be explained ---------------------------------------------------------------- */

static void test_unexplained(void)
{
    write_file("calls.csv", "time,tid,duration\n1,7,5\n2,7,500\n");
    const struct outcome *outcome = run_pavcore("-i", "calls.csv", "-r", "row.duration > 100 : why",
                                                "-r", "max(row.duration, 1s) > 100 : why");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "cannot explain the findings of rule-1: ");
    assert_contains(outcome->err, "cannot explain the findings of rule-2: they sum up many calls");
    assert_contains(outcome->out, "row.duration = 500");
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    g_assert_false(json_object_has_member(finding_at(outcome, 0), "why"));
}

static void test_forgotten(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore(
        "-r",
        "latency(sched:sched_process_exec, syscalls:sys_enter_exit_group) > 1s : why(history=1s)",
        "--", "sh", "-c", "for i in 1 2 3 4 5 6 7 8; do sleep 0.2; done");
    JsonObject *part, *finding = find_explained(outcome, "too long ago; raise why.history", &part);
    g_assert_cmpint(sum_parts(finding, NULL), ==, int_at(finding, "value"));
}

int main(int argc, char **argv)
{
    enter_pid_namespace(argv);
    g_test_init(&argc, &argv, NULL);
    add_test("/why/causes", test_causes);
    add_test("/why/rival", test_rival);
    add_test("/why/short-waits", test_short_waits);
    add_test("/why/blocked-already", test_blocked_already);
    add_test("/why/groups", test_groups);
    add_test("/why/firing-before-resolved", test_firing_before_resolved);
    add_test("/why/recording", test_recording);
    add_test("/why/recording-without-events", test_recording_without_events);
    add_test("/why/unexplained", test_unexplained);
    add_test("/why/forgotten", test_forgotten);
    return g_test_run();
}
