#include "sources/libiotrace/test-support.h"

#include <signal.h>

static const struct outcome *watch(const char *scene)
{
    const struct outcome *outcome =
        run_pavcore("-c", "small-io", "--", workload("scribbler"), scene);
    assert_status(outcome, 0);
    return outcome;
}

static const char *place_of_the_small_call(void)
{
    const char *code =
        read_file(source_path("plugins/detectors/io-syscalls/workloads/scribbler.c"));
    unsigned line = 1;
    for (const char *at = strstr(code, "The small call."); at > code; at--)
        line += *at == '\n';
    return format("scribble (scribbler.c:%u)", line);
}

static void assert_hundred_writes(const struct outcome *outcome)
{
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    JsonObject *finding = finding_at(outcome, 0);
    g_assert_cmpint(int_at(finding, "value"), ==, 100);
    g_assert_cmpint(int_at(finding, "details", "total_bytes"), ==, 1000);
}

/* Debian 12's tracepoints have none, but BPF reads them. */
static bool kernel_gives_paths(void)
{
    return strstr(run_pavcore("--list-events", "syscalls:sys_enter_openat")->out, "__filename_val");
}

static bool missed_a_file(const struct outcome *outcome)
{
    return !kernel_gives_paths() && strstr(outcome->err, "a file was not found in /proc");
}

static bool need_paths(void)
{
    bool has_paths = kernel_gives_paths();
    if (!has_paths)
        g_test_skip("needs BPF, or a kernel whose openat tracepoint has the path");
    return has_paths;
}

static void test_names_the_line(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("small");
    assert_hundred_writes(outcome);
    if (kernel_gives_paths())
        g_assert_cmpstr(text_at(finding_at(outcome, 0), "fields", "file"), ==, "small.dat");
    assert_contains(stack_of(finding_at(outcome, 0)), "write < scribble");
    assert_contains(outcome->out, place_of_the_small_call());
}

static void test_no_false_alarm(void)
{
    if (!need_root())
        return;
    g_assert_cmpuint(count_findings(watch("buffered")), ==, 0);
    const struct outcome *outcome = watch("piping");
    /* The pipe is known on any kernel, but /dev/null only by its path. */
    bool missed = missed_a_file(outcome);
    g_assert_cmpuint(count_findings(outcome), ==, missed ? 1 : 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "io-merge", "counters", "omitted-calls"),
                    ==, missed ? 10 : 20);
}

static void test_categories(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch("crossing");
    if (!missed_a_file(outcome))
        g_assert_cmpstr(categories_of(outcome), ==, "1 1 1 1");
}

static void test_offsets(void)
{
    if (!need_root() || !need_paths())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "io:write.bytes < 512", "--", workload("scribbler"), "inheriting");
    g_assert_cmpuint(count_findings(outcome), ==, 8);
    for (guint i = 0; i < 8; i++) {
        g_assert_cmpstr(text_at(finding_at(outcome, i), "fields", "file"), ==, "inherited.dat");
        g_assert_cmpint(int_at(finding_at(outcome, i), "fields", "offset"), ==, 100 + 10 * i);
    }
}

static void test_redirected_output(void)
{
    if (!need_root())
        return;
    run_shell(format("pavcore -c small-io --audit found -- %s output > redirected.txt",
                     workload("scribbler")));
    assert_contains(read_file("found"), "/redirected.txt");
}

static void test_attaching(void)
{
    if (!need_root())
        return;
    write_file("endless.dat", "");
    struct process *program = start_program(ARGS(workload("scribbler"), "endless"));
    wait_for_text("endless.dat", "123");
    struct process *pavcore = start_pavcore("-c", "small-io", "--set", "io-merge.interval=100ms",
                                            "-p", format("%d", program->pid));
    wait_for_text(pavcore->out_path, "/endless.dat");
    kill(program->pid, SIGKILL);
    wait_for_exit(program);
    assert_status(wait_for_exit(pavcore), 0);
}

static const struct outcome *record(const char *options, const char *scene)
{
    assert_status(run_shell(format("perf record -q -N -m 8M -o perf.data %s -- %s %s", options,
                                   workload("scribbler"), scene)),
                  0);
    return run_pavcore("-c", "small-io", "-i", "perf.data");
}

#define EVENTS(name) " -e syscalls:sys_enter_" name ",syscalls:sys_exit_" name
#define BASIC_EVENTS EVENTS("write") EVENTS("openat") EVENTS("close") EVENTS("lseek")

static bool need_recorded_paths(void)
{
    const char *layout = read_file("/sys/kernel/tracing/events/syscalls/sys_enter_openat/format");
    bool has_paths = strstr(layout, "__filename_val");
    if (!has_paths)
        g_test_skip("needs a kernel whose openat tracepoint has the path");
    return has_paths;
}

static void test_recordings(void)
{
    if (!need_root() || !need_program("perf") || !need_paths() || !need_recorded_paths())
        return;
    const struct outcome *outcome = record("--call-graph dwarf" BASIC_EVENTS, "small");
    assert_hundred_writes(outcome);
    assert_contains(outcome->out, place_of_the_small_call());
    assert_lacks(outcome->err, "warning");

    outcome = record(BASIC_EVENTS EVENTS("pwrite64") EVENTS("chdir"), "crossing");
    g_assert_cmpstr(categories_of(outcome), ==, "1 1 1 1");
}

static void test_sparse_recordings(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const struct outcome *outcome = record("-e syscalls:sys_enter_write", "small");
    assert_hundred_writes(outcome);
    assert_contains(outcome->err, "the recording lacks openat");

    outcome = record("-e cpu-clock", "small");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "has no reads or writes");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/io-syscalls/names-the-line", test_names_the_line);
    add_test("/io-syscalls/no-false-alarm", test_no_false_alarm);
    add_test("/io-syscalls/categories", test_categories);
    add_test("/io-syscalls/offsets", test_offsets);
    add_test("/io-syscalls/redirected-output", test_redirected_output);
    add_test("/io-syscalls/attaching", test_attaching);
    add_test("/io-syscalls/recordings", test_recordings);
    add_test("/io-syscalls/sparse-recordings", test_sparse_recordings);
    return g_test_run();
}
