/* Live runs in which something goes wrong: the target is never harmed, and counts add up. */
#include "harness.h"

#include <signal.h>
#include <unistd.h>

#define WRITE "syscalls:sys_enter_write"
#define TO_THE_SINK WRITE " where fd == 3"

enum { WRITES = 200 };

/* Each test runs with every live source, whose name is the last part of its path. */
static const char *source_pipeline(void)
{
    const char *source = keep(g_path_get_basename(g_test_get_path()));
    return write_file("source.yaml", format("sources: [%s]\n", source));
}

static struct process *start_writer(void)
{
    struct process *writer = start_program(ARGS(workload("writer"), "flood", format("%d", WRITES)));
    wait_for_text(writer->out_path, "ready");
    return writer;
}

static void let_write(const struct process *writer)
{
    g_assert_cmpint(write(writer->input, "\n", 1), ==, 1);
    wait_for_text(writer->out_path, "done");
}

static struct process *attach(const struct process *writer)
{
    struct process *pavcore = start_pavcore("-c", source_pipeline(), "-r", TO_THE_SINK, "-r",
                                            "func:write_many", "-p", format("%d", writer->pid));
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

static void assert_saw_everything(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, WRITES);
    g_assert_cmpuint(count_findings(outcome), ==, WRITES + 1);
}

static void assert_nothing_left_by(GPid owner)
{
    const struct outcome *list =
        run_shell("cd /sys/kernel/tracing && ls instances && cat uprobe_events");
    assert_status(list, 0);
    assert_lacks(list->out, format("pavcore_%d_", owner));
}

static void test_killed_target(void)
{
    if (!need_root())
        return;
    struct process *writer = start_writer();
    struct process *pavcore = attach(writer);
    let_write(writer);
    kill(writer->pid, SIGKILL);
    wait_for_exit(writer);
    assert_saw_everything(wait_for_exit(pavcore));
    assert_nothing_left_by(pavcore->pid);
}

static void test_killed_pavcore(void)
{
    if (!need_root())
        return;
    /* The command's shell says how the writer fared, since pavcore no longer can. */
    const char *script = format("'%s' flood %d; echo status $?", workload("writer"), WRITES);
    struct process *pavcore = start_pavcore("-c", source_pipeline(), "-r", TO_THE_SINK, "-r",
                                            format("return:%s:say_and_wait", workload("writer")),
                                            "--", "sh", "-c", script);
    let_write(pavcore);
    wait_for_text(pavcore->audit_path, format("\"count\": %d,", WRITES));
    kill(pavcore->pid, SIGKILL); /* The writer is inside the probed call. */
    g_assert_cmpuint(count_findings(wait_for_exit(pavcore)), >=, WRITES);
    wait_for_text(pavcore->out_path, "status 0");

    assert_status(run_pavcore("-c", source_pipeline(), "-r", TO_THE_SINK, "--", "true"), 0);
    assert_nothing_left_by(pavcore->pid);
}

static void test_two_at_once(void)
{
    if (!need_root())
        return;
    struct process *writer = start_writer();
    struct process *watchers[] = {attach(writer), attach(writer)};
    /* A third comes and goes, and must take nothing of theirs with it. */
    struct process *visitor = attach(writer);
    kill(visitor->pid, SIGINT);
    assert_status(wait_for_exit(visitor), 0);
    let_write(writer);
    assert_status(wait_for_exit(writer), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(watchers); i++) {
        assert_saw_everything(wait_for_exit(watchers[i]));
        assert_nothing_left_by(watchers[i]->pid);
    }
}

static const struct outcome *watch_from_shell(const char *before, const char *after)
{
    return run_shell(format("rm -f started finished; %s pavcore -c %s -r '" WRITE
                            ".count > 0 : stack' %s -- sh -c "
                            "\"touch started; '%s' writes %d && touch finished\"",
                            before, source_pipeline(), after, workload("writer"), WRITES));
}

static bool exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void test_output_fails(void)
{
    static const char *const outputs[] = {"--audit /dev/full", ">/dev/full", ">&-"};
    for (size_t i = 0; i < G_N_ELEMENTS(outputs) && need_root(); i++) {
        const struct outcome *outcome = watch_from_shell("", outputs[i]);
        assert_status(outcome, 1);
        assert_contains(outcome->err, format(" %d found", WRITES));
        g_assert_true(exists("finished"));
    }
}

/* With each further descriptor the run gets a little further, until it has enough. */
static void test_few_descriptors(void)
{
    enum { FEWEST = 4 };
    for (int limit = FEWEST; need_root(); limit += 1 + limit / 16) {
        const struct outcome *outcome = watch_from_shell(format("prlimit --nofile=%d", limit), "");
        if (outcome->status == 0) {
            assert_contains(outcome->err, format(" %d found", WRITES));
            return;
        }
        g_assert_cmpint(outcome->status, <=, 2);
        assert_contains(outcome->err, "Too many open files");
        g_assert_true(exists("started") == exists("finished"));
    }
}

static void test_short_lived_processes(void)
{
    enum { PROCESSES = 2000 };
    if (!need_root())
        return;
    const char *script =
        format("seq %d | xargs -n 1 -P 4 '%s' writes 1", PROCESSES, workload("writer"));
    const struct outcome *outcome = run_pavcore(
        "-c", source_pipeline(), "-r", WRITE ".fd == 3 where count == 1", "--", "sh", "-c", script);
    assert_status(outcome, 0);
    /* What is lost may be the note of a new process, rather than its event. */
    g_assert_cmpuint(count_findings(outcome), <=, PROCESSES);
    g_assert_cmpuint(count_findings(outcome) + int_at(outcome->stats, "lost"), >=, PROCESSES);
}

/* Few of the values are in a field's range, or even whole. */
static const char *random_test(GRand *random)
{
    static const char *const fields[] = {"count", "count", "fd", "__syscall_nr"};
    static const char *const operators[] = {"<", "<=", "==", "!=", ">=", ">"};
    static const char *const values[] = {
        "0",    "1",          "3",    "17",    "49.5", "50",         "-1",
        "-0.5", "4294967299", "1e30", "-1e30", "0x10", "2147483648", "18446744073709551615"};
#define ANY(array) array[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]
    const char *field = ANY(fields), *operator= ANY(operators), *value = ANY(values);
    return format("%s %s %s", field, operator, value);
}

static const char *findings_of(const char *rules, const char *veto)
{
    write_file("rules.yaml", format("rules:\n%s%s", rules, veto));
    const struct outcome *outcome = run_pavcore("-c", source_pipeline(), "-c", "rules.yaml", "--",
                                                workload("writer"), "writes", "50");
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "refused");
    if (*veto)
        g_assert_cmpint(int_at(outcome->stats, "events", WRITE), ==, 50);
    return format("%s%s / %s", rules, all_at(outcome, "detector"),
                  all_at(outcome, "fields", "count"));
}

static void test_filter_changes_no_finding(void)
{
    enum { SEED = 11, ROUNDS = 12 };
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS && need_root(); round++) {
        const char *rules = "";
        for (int i = 0; i <= round % 3; i++) {
            const char *test = random_test(random);
            rules = format("%s- " WRITE ".%s where %s\n", rules, test, random_test(random));
        }
        /* A filter cannot test `tid`, nor BPF that glob, so the rule wants every event. */
        g_assert_cmpstr(findings_of(rules, ""), ==,
                        findings_of(rules, "- " WRITE " where tid == 0 or comm ~ \"*no*body\"\n"));
    }
}

static void add_for_each_source(const char *name, void (*test)(void))
{
    for (const char *const *source = ARGS("perf", "tracefs"); *source; source++) {
        g_autofree char *path = g_strdup_printf("/faults/%s/%s", name, *source);
        add_test(path, test);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_for_each_source("killed-target", test_killed_target);
    add_for_each_source("killed-pavcore", test_killed_pavcore);
    add_for_each_source("two-at-once", test_two_at_once);
    add_for_each_source("output-fails", test_output_fails);
    add_for_each_source("few-descriptors", test_few_descriptors);
    add_for_each_source("short-lived-processes", test_short_lived_processes);
    add_for_each_source("filter-changes-no-finding", test_filter_changes_no_finding);
    return g_test_run();
}
