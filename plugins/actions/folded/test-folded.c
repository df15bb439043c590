/* Tests the profile itself too: folded stacks are the plainest view of it. */
#include "harness.h"

#include <unistd.h>

#define FOLD "-c", "profile", "--set", "folded.path=out"
#define LIFETIMES "-r", "profile:thread-end : json"

/* The milliseconds, or thousands of events, in the lines of "out" that match a glob. */
static double weight_of(const char *glob)
{
    double sum = 0;
    g_auto(GStrv) lines = g_strsplit(read_file("out"), "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        *space = '\0';
        if (g_pattern_match_simple(glob, *line))
            sum += g_ascii_strtod(space + 1, NULL) / 1000;
    }
    return sum;
}

static void assert_lives_are_accounted_for(const struct outcome *run, guint n_threads)
{
    g_assert_cmpuint(count_findings(run), ==, n_threads);
    double lived = 0;
    for (guint i = 0; i < n_threads; i++)
        lived += double_at(finding_at(run, i), "value") / 1e6;
    g_assert_cmpfloat_with_epsilon(weight_of("*"), lived, lived / 100);
}

static void test_lifetimes(void)
{
    const struct outcome *run = run_pavcore(FOLD, LIFETIMES, "--", workload("phases"),
                                            "migrate=150", "sleep=200", "pool=3", "child=100");
    assert_status(run, 0);
    assert_lives_are_accounted_for(run, 5);
    g_assert_cmpfloat(weight_of("phases;*[off-cpu]"), >=, 200 + 120 + 95);
    g_assert_cmpfloat(weight_of("phases;*;main;migrate*"), >, 75);
    g_assert_cmpfloat(weight_of("worker-2;*[off-cpu]"), >=, 59);
    g_assert_cmpfloat(weight_of("child;*;main;run_child*"), >, 50);
}

static void test_blocking_stacks(void)
{
    if (!need_root())
        return;
    assert_status(run_pavcore(FOLD, "--", workload("phases"), "sleep=200"), 0);
    /* The timer starts before the thread leaves the CPU, which takes long in an emulator. */
    g_assert_cmpfloat(weight_of("phases;*;main;take_a_nap;*_[k];[off-cpu]"), >=, 170);
}

static void test_unprivileged(void)
{
    if (g_ascii_strtoll(read_file("/proc/sys/kernel/perf_event_paranoid"), NULL, 10) != 2) {
        g_test_skip("needs perf_event_paranoid to be 2");
        return;
    }
    const struct outcome *run = run_shell(format(
        "%s pavcore -c profile --set folded.path=out -- %s first=200 sleep=200 syscalls=200",
        geteuid() == 0 ? "setpriv --bounding-set=-all --inh-caps=-all" : "", workload("phases")));
    assert_status(run, 0);
    assert_contains(run->err, "root");
    assert_contains(read_file("pavcore-report.html"), "no stacks");
    g_assert_cmpfloat(weight_of("phases;*;first_phase*"), >, 100);
    g_assert_cmpfloat(weight_of("phases;[off-cpu]"), >=, 195);
    g_assert_cmpfloat(weight_of("phases;[kernel]"), >, 100);
}

/* Neither thread runs at all while pavcore is attached. */
static void test_open_waits(void)
{
    struct process *target = start_program(ARGS(workload("phases"), "idle=1", "ready=1"));
    wait_for_text(target->out_path, "ready");
    const struct outcome *run =
        run_pavcore(FOLD, LIFETIMES, "--duration", "500ms", "-p", format("%d", target->pid));
    wait_for_exit(target);
    assert_status(run, 0);
    assert_lives_are_accounted_for(run, 2);
    g_assert_cmpfloat(weight_of("idle;*[off-cpu]"), >, 0);
    g_assert_cmpfloat_with_epsilon(weight_of("idle;*"), weight_of("phases;*"), 1);
}

static void test_further_event(void)
{
    assert_status(run_pavcore(FOLD, "--set", "folded.weight=page-faults", "--", workload("phases"),
                              "first=20", "touch=16"),
                  0);
    g_assert_cmpfloat(weight_of("*;main;touch_pages"), >, weight_of("*") / 2);
}

static void test_weight_also_under_events(void)
{
    write_file("in.csv", "v\n1\n2\n3\n");
    write_file("p.yaml", "actions: [{plugin: folded, path: out, weight: row, events: [row, r*]}]");
    assert_status(run_pavcore("-c", "p.yaml", "-i", "in.csv"), 0);
    g_assert_true(g_str_has_suffix(read_file("out"), " 3\n"));
}

static void test_odd_names(void)
{
    assert_status(run_pavcore(FOLD, "--", workload("phases"), "odd=100"), 0);
    g_assert_cmpfloat(weight_of("a:b </script>;*;be_odd*"), >, 50);
}

static bool record(const char *options, const char *steps)
{
    if (!need_root() || !need_program("perf"))
        return false;
    assert_status(
        run_shell(format("perf record -q -N %s -- %s %s", options, workload("phases"), steps)), 0);
    return true;
}

static void test_recording(void)
{
    if (!record("-e cpu-clock/freq=500/ -e sched:sched_switch --switch-events --call-graph dwarf "
                "-m 16M",
                "first=200 sleep=200 pool=2"))
        return;
    const struct outcome *run = run_pavcore(FOLD, LIFETIMES, "-i", "perf.data");
    assert_status(run, 0);
    assert_lives_are_accounted_for(run, 3);
    g_assert_cmpfloat(weight_of("phases;*;first_phase*"), >, 100);
    g_assert_cmpfloat(weight_of("phases;*;take_a_nap;*[off-cpu]"), >=, 195);
}

static void test_recording_without_switch_records(void)
{
    if (!record("-e cpu-clock/freq=2000/ -e sched:sched_switch -g -m 4M", "first=200 sleep=200"))
        return;
    const struct outcome *run = run_pavcore(FOLD, LIFETIMES, "-i", "perf.data");
    assert_status(run, 0);
    assert_contains(run->err, "estimates");
    assert_lives_are_accounted_for(run, 1);
    g_assert_cmpfloat(weight_of("*nanosleep*[off-cpu]"), >=, 150);
}

static void test_slices(void)
{
    if (!record("-e cpu-clock --switch-events -g", "sleep=300"))
        return;
    assert_status(run_pavcore(FOLD, "-i", "perf.data"), 0);
    double whole = weight_of("*");
    assert_status(run_pavcore(FOLD, "-i", "perf.data", "--set", "folded.to=100ms"), 0);
    double before = weight_of("*");
    assert_status(run_pavcore(FOLD, "-i", "perf.data", "--set", "folded.from=100ms"), 0);
    g_assert_cmpfloat_with_epsilon(before + weight_of("*"), whole, 0.1);
    g_assert_cmpfloat(before, <=, 100.1);

    const struct outcome *run =
        run_pavcore(FOLD, "-i", "perf.data", "--set", "folded.from=2s", "--set", "folded.to=1s");
    assert_status(run, 2);
    assert_contains(run->err, "later than");
}

/* The binary is gone from its place, as on another machine, and found under symfs. */
static void test_pipe_and_symfs(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const struct outcome *run = run_shell(format(
        "cp %s moved && perf record -q -N -e cpu-clock -F 500 --call-graph dwarf -o - -- ./moved "
        "first=200 >stream && mkdir -p \"root$PWD\" && mv moved \"root$PWD\" && cat stream | "
        "pavcore -c profile -i - --set folded.path=out --set perf-data.symfs=root",
        workload("phases")));
    assert_status(run, 0);
    assert_contains(run->err, "--switch-events");
    g_assert_cmpfloat(weight_of("moved;*main;first_phase*"), >, 100);
}

static void test_metric_stays_out(void)
{
    write_file("metric.yaml",
               format("sources: [{plugin: exec, command: [sh, -c, '%s second=20; echo 1']}]\n"
                      "rules: ['exec > 0 : stop']\n",
                      workload("phases")));
    const struct outcome *run =
        run_pavcore(FOLD, "-c", "metric.yaml", "--", workload("phases"), "sleep=600000");
    assert_status(run, 0);
    g_assert_cmpuint(count_findings(run), ==, 1);
    assert_lacks(read_file("out"), "second_phase");
}

static void test_written_only_with_a_path(void)
{
    const struct outcome *run = run_pavcore("-c", "profile", "--", workload("phases"), "first=10");
    assert_status(run, 0);
    assert_lacks(run->err, "warning");
    g_assert_cmpstr(run_program("ls")->out, ==, "pavcore-report.html\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/folded/lifetimes", test_lifetimes);
    add_test("/folded/blocking-stacks", test_blocking_stacks);
    add_test("/folded/unprivileged", test_unprivileged);
    add_test("/folded/open-waits", test_open_waits);
    add_test("/folded/further-event", test_further_event);
    add_test("/folded/weight-also-under-events", test_weight_also_under_events);
    add_test("/folded/odd-names", test_odd_names);
    add_test("/folded/recording", test_recording);
    add_test("/folded/recording-without-switch-records", test_recording_without_switch_records);
    add_test("/folded/slices", test_slices);
    add_test("/folded/pipe-and-symfs", test_pipe_and_symfs);
    add_test("/folded/metric-stays-out", test_metric_stays_out);
    add_test("/folded/written-only-with-a-path", test_written_only_with_a_path);
    return g_test_run();
}
