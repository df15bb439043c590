#include <glob.h>
#include <sys/stat.h>

#include "browser.h"
#include "common/timeline/test-namespace.h"

#define SLOW_REQUESTS "latency(func:handle_request) > 100ms"

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

/* On a busy machine, quick calls before the slow one may be found too. */
static JsonObject *last_finding(const struct outcome *outcome)
{
    return finding_at(outcome, count_findings(outcome) - 1);
}

static const char *page_path(const char *recording)
{
    return format("%.*s.html", (int)(strlen(recording) - strlen(".perf.data")), recording);
}

static const char *page_of(const char *recording)
{
    return read_file(page_path(recording));
}

/* Two readings a second, which spike at 50 s, at 51 s, at 130 s and at 200 s. */
static void write_metric(void)
{
    GString *text = g_string_new("time,load,state\n");
    for (int i = 0; i < 3000; i++) {
        bool spikes = i == 100 || i == 102 || i == 260 || i == 400;
        g_string_append_printf(text, "%d.%d,%s\n", i / 2, i % 2 * 5,
                               spikes ? "9.5,</script>" : "1.25,fine");
    }
    write_file("load.csv", keep(g_string_free(text, FALSE)));
}

static const struct outcome *run_on_metric(const char *options)
{
    write_metric();
    return run_pavcore("-i", "load.csv", "-r",
                       format("row.load > 5 : snapshot(%s), alert", options));
}

/* The calls come to a snapshot one way if the kernel pairs them, and another way if pavcore does.
 */
static void test_same_rule_again(void)
{
    static const char *const rules[] = {SLOW_REQUESTS, "latency(syscalls:read) > 100ms"};
    for (int i = 0; i < 4 && need_root(); i++) {
        const struct outcome *live = run_pavcore(
            "--set", i / 2 ? "perf.bpf=off" : "perf.bpf=auto", "-r",
            format("%s : snapshot(cooldown=0s)", rules[i % 2]), "--", workload("stalls"), "pipe");
        const char *path = text_at(last_finding(live), "snapshot");
        const struct outcome *again =
            run_pavcore("-i", path, "-r", format("%s : why", rules[i % 2]));
        g_assert_cmpstr(all_at(again, "value"), ==, all_at(live, "value"));
        assert_contains(again->out, "until send_reply wrote to it");
        assert_contains(run_pavcore("-i", path, "-r", "pavcore:finding : why")->out,
                        "until send_reply wrote to it");
    }
}

static const char *why_of(JsonObject *finding)
{
    return keep(json_to_string(member_at(finding, ARGS("why")), FALSE));
}

static void test_live(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const struct outcome *outcome = run_pavcore("-r", SLOW_REQUESTS " : snapshot(cooldown=0s), why",
                                                "--", workload("stalls"), "mixed");
    assert_status(outcome, 0);
    JsonObject *finding = last_finding(outcome);
    const char *path = text_at(finding, "snapshot");
    struct stat status;
    g_assert_cmpint(stat(path, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0077, ==, 0);
    g_assert_cmpuint(count_files("pavcore-snapshots/*"), ==, 2 * (size_t)count_findings(outcome));
    g_assert_cmpuint(count_files("pavcore-snapshots/.p*"), ==, 0);

    const struct outcome *perf = run_program("perf", "report", "--stdio", "-i", path);
    assert_status(perf, 0);
    g_assert_cmpstr(perf->err, ==, "");
    assert_contains(perf->out, "of event 'cpu-clock'");
    assert_contains(perf->out, "[.] rebuild_index");
    assert_contains(perf->out, "[.] open_table");

    write_file("folded.yaml", "actions: [{plugin: folded, path: all.folded, weight: wall}]\n");
    assert_status(run_pavcore("-i", path, "-c", "folded.yaml"), 0);
    assert_contains(read_file("all.folded"), "handle_request;open_and_rebuild;rebuild_index");
    assert_contains(read_file("all.folded"), "handle_request;open_and_rebuild;open_table");

    const struct outcome *again = run_pavcore("-i", path, "-r", SLOW_REQUESTS " : why");
    assert_lacks(again->err, "warning");
    g_assert_cmpint(int_at(last_finding(again), "value"), ==, int_at(finding, "value"));
    assert_contains(why_of(last_finding(again)), "on a lock that compact released");

    struct browser *browser = browser_open(page_path(strstr(path, "pavcore-snapshots")));
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".notes"), "on a lock that compact released");
    assert_contains(browser_eval(browser, "location.hash"), "from=");
    assert_contains(browser_text(browser, "#flame button"), "open_table");
}

static void test_metric(void)
{
    const struct outcome *outcome = run_on_metric("before=5s, after=1s");
    assert_status(outcome, 0);
    const char *path = text_at(finding_at(outcome, 0), "snapshot");
    assert_contains(outcome->out, format("snapshot: %s\n", path));
    const struct outcome *again = run_pavcore("-i", path, "-r", "pavcore:row.load > 1");
    g_assert_cmpstr(all_at(again, "value"), ==,
                    "1.25 1.25 1.25 1.25 1.25 1.25 1.25 1.25 1.25 1.25 9.5 1.25 9.5");
    g_assert_cmpstr(text_at(finding_at(again, 10), "fields", "state"), ==, "</script>");
    assert_contains(page_of(path), "\"field\": \"load\"");
    assert_lacks(page_of(path), "\"</script>");
    if (need_program("perf"))
        assert_contains(run_program("perf", "script", "-i", path)->out,
                        "time=50 load=9.5 state=</script>");
}

static void test_aggregate(void)
{
    write_metric();
    const struct outcome *outcome =
        run_pavcore("-i", "load.csv", "-r", "sum(row.load, 1s) > 5 : snapshot(before=3s)");
    assert_contains(page_of(text_at(finding_at(outcome, 0), "snapshot")),
                    "\"y\":[2.5, 2.5, 2.5, 10.75]");
}

static void test_cooldown(void)
{
    const struct outcome *outcome = run_on_metric("cooldown=100s");
    g_assert_cmpuint(count_findings(outcome), ==, 4);
    g_assert_cmpuint(count_files("pavcore-snapshots/*.perf.data"), ==, 2);
    /* The two between happened after the first snapshot's end. */
    for (guint i = 0; i < 4; i++)
        g_assert_cmpint(json_object_has_member(finding_at(outcome, i), "snapshot"), ==, i % 3 == 0);
    g_assert_cmpint(int_at(outcome->stats, "actions", "snapshot-1", "counters", "cooled-down"), ==,
                    2);
}

static void test_budget(void)
{
    const char *first = text_at(finding_at(run_on_metric("folder=one"), 0), "snapshot");
    size_t size = strlen(page_of(first));
    assert_shell("mkdir kept && head -c 1000000 /dev/zero >kept/other.perf.data");
    const struct outcome *outcome =
        run_on_metric(format("folder=kept, cooldown=0s, budget=%zu", size * 5 / 2));
    assert_status(outcome, 0);
    g_assert_cmpuint(count_files("kept/pavcore-*"), ==, 4);
    g_assert_cmpuint(count_files("kept/other.perf.data"), ==, 1);
    g_assert_cmpuint(count_files(text_at(finding_at(outcome, 3), "snapshot")), ==, 1);
    g_assert_cmpint(int_at(outcome->stats, "actions", "snapshot-1", "counters", "removed"), ==, 2);
    /* A path that an alert has given out never comes to mean another snapshot. */
    for (guint i = 0; i < 2; i++)
        g_assert_cmpuint(count_files(text_at(finding_at(outcome, i), "snapshot")), ==, 0);

    outcome = run_on_metric("folder=kept, budget=2KiB");
    assert_contains(outcome->err, "raise snapshot-1.budget");
    g_assert_false(json_object_has_member(finding_at(outcome, 0), "snapshot"));
    g_assert_cmpuint(count_files("kept/pavcore-*"), ==, 4);
    g_assert_cmpuint(count_files("kept/.p*"), ==, 0);
}

static void test_full_disk(void)
{
    if (!need_root())
        return;
    write_metric();
    const struct outcome *outcome = run_shell(
        "mkdir tiny; unshare --mount sh -c 'mount -t tmpfs -o size=64k none tiny; pavcore "
        "-i load.csv -r \"row.load > 5 : snapshot(folder=tiny), alert\"; ls -A tiny >left'");
    assert_contains(outcome->err, "No space left on device");
    assert_contains(outcome->out, "row.load = 9.5");
    assert_lacks(outcome->out, "snapshot: ");
    g_assert_cmpstr(read_file("left"), ==, "");
}

static void test_memory(void)
{
    assert_shell("(echo time,load; seq -f '%.4f,1' 0.0001 0.0001 2; echo 2.1,9) >load.csv");
    const struct outcome *outcome =
        run_pavcore("-i", "load.csv", "-r", "row.load > 5 : snapshot(memory=256KiB)");
    const char *path = text_at(finding_at(outcome, 0), "snapshot");
    assert_contains(page_of(path), "The oldest events no longer fitted");
    guint kept = count_findings(run_pavcore("-i", path, "-r", "pavcore:row"));
    g_assert_cmpuint(kept, <, 2000);
    g_assert_cmpint(
        kept + int_at(outcome->stats, "actions", "snapshot-1", "counters", "forgotten-events"), ==,
        20001);
}

static void test_bad_folder(void)
{
    const struct outcome *outcome = run_on_metric("folder=load.csv");
    assert_contains(outcome->err, "is a file; name a folder");
    g_assert_cmpint(outcome->status, !=, 0);
    g_assert_cmpint(run_on_metric("folder=no/such/place")->status, !=, 0);
}

static void test_keeps_kernel_filter(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore(
        "--check", "-r", "syscalls:sys_enter_write.count > 100 : snapshot", "--", "true");
    assert_status(outcome, 0);
    assert_lacks(outcome->out, "needs every event");
    g_assert_cmpuint(count_files("pavcore-snapshots"), ==, 0);
}

int main(int argc, char **argv)
{
    enter_pid_namespace(argv);
    g_test_init(&argc, &argv, NULL);
    add_test("/snapshot/live", test_live);
    add_test("/snapshot/same-rule-again", test_same_rule_again);
    add_test("/snapshot/metric", test_metric);
    add_test("/snapshot/aggregate", test_aggregate);
    add_test("/snapshot/cooldown", test_cooldown);
    add_test("/snapshot/budget", test_budget);
    add_test("/snapshot/full-disk", test_full_disk);
    add_test("/snapshot/memory", test_memory);
    add_test("/snapshot/bad-folder", test_bad_folder);
    add_test("/snapshot/keeps-kernel-filter", test_keeps_kernel_filter);
    return g_test_run();
}
