/* The trace-dat source, on a public recording and on fresh ones from this kernel. */
#include "harness.h"

#define RECORD source_path("plugins/sources/trace-dat/record")
#define WRITE "syscalls:sys_enter_write"
#define LARGE_WRITE "syscalls:sys_enter_write.count > 64KiB"
#define CLOSED "syscalls:sys_enter_close.fd > 0"
#define TASKS "task:task_newtask", "task:task_rename"

static const char *public_recording(void)
{
    return need_shared("data/public/traces/trappy-raw_trace.dat");
}

/* The fuzzer's seeds are one small recording in each layout. */
static const char *seed(const char *layout)
{
    return source_path(format("tests/fuzz/corpus/trace-dat/%s.dat", layout));
}

static void test_layouts(void)
{
    const char *const layouts[] = {"v6", "v6-big-endian", "v7", "v7-zlib", "v7-zstd"};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        const struct outcome *outcome =
            run_pavcore("-i", seed(layouts[i]), "-r", CLOSED " : stack");
        assert_status(outcome, 0);
        g_assert_cmpstr(all_at(outcome, "value"), ==, "3 4 5");
        g_assert_cmpstr(all_at(outcome, "pid"), ==, "7 7 9");
        g_assert_cmpstr(all_at(outcome, "comm"), ==, "server server helper");
        g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 2);
        g_assert_true(g_str_has_prefix(stack_of(finding_at(outcome, 0)), "do_syscall_64 < entry"));
    }
}

static void test_stacks_as_events(void)
{
    const char *rule = "ftrace:kernel_stack";
    const struct outcome *alone = run_pavcore("-i", seed("v7"), "-r", rule);
    g_assert_cmpuint(count_findings(alone), >, 0);
    const struct outcome *beside =
        run_pavcore("-i", seed("v7"), "-r", rule, "-r", "syscalls:* where tid < 0 : stack");
    g_assert_cmpstr(all_at(beside, "time"), ==, all_at(alone, "time"));
    beside = run_pavcore("-i", seed("v7"), "-r", "ftrace:kernel_stack where tid < 0", "-r",
                         CLOSED " : stack");
    g_assert_cmpstr(all_at(beside, "value"), ==, "3 4 5");
    assert_contains(stack_of(finding_at(beside, 0)), "do_syscall_64");
}

static void test_printk(void)
{
    const char *path = public_recording();
    if (path)
        g_assert_cmpstr(all_at(run_pavcore("-i", path, "-r", "ftrace:bprint"), "fields", "message"),
                        ==, "fig: cpu=0\n gid=4 fig: cpu=5\n gid=1");
}

/* The server has a second thread, and a child that runs another program. */
static void test_one_process(void)
{
    const char *const cases[][2] = {{"7", "3 4"}, {"server", "3 4"}, {"9", "5"}, {"helper", "5"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(
            all_at(run_pavcore("-i", seed("v7"), "-p", cases[i][0], "-r", CLOSED), "value"), ==,
            cases[i][1]);
    assert_contains(run_pavcore("-i", seed("v7"), "-p", "8", "-r", CLOSED)->err,
                    "has no events of the process");
}

/* Spoils the mark at the start of a section's compressed bytes. */
static const struct outcome *run_with_bad_section(int number)
{
    assert_status(run_shell(format("cat '%s' >bad.dat; at=$(LC_ALL=C grep -aboP '\\x28\\xb5\\x2f' "
                                   "bad.dat | sed -n %dp | cut -d: -f1); "
                                   "printf x | dd of=bad.dat bs=1 seek=$at conv=notrunc",
                                   seed("v7-zstd"), number)),
                  0);
    return run_pavcore("-i", "bad.dat", "-r", CLOSED);
}

static void test_damaged_headers(void)
{
    enum { EVENT_FORMATS = 3, KERNEL_SYMBOLS = 4 };
    const struct outcome *outcome = run_with_bad_section(EVENT_FORMATS);
    g_assert_cmpint(outcome->status, !=, 0);
    assert_contains(outcome->err, "bad.dat: damaged event formats at offset");

    outcome = run_with_bad_section(KERNEL_SYMBOLS);
    assert_status(outcome, 1);
    assert_contains(outcome->err, "bad.dat: damaged kernel symbols at offset");
    g_assert_cmpuint(count_findings(outcome), ==, 3);
}

static bool can_record(void)
{
    return need_root() && need_program("trace-cmd");
}

static void test_public_counts(void)
{
    const char *path = public_recording();
    if (!path)
        return;
    const struct outcome *outcomes[] = {
        run_pavcore("-i", path), run_shell(format("cat '%s' | pavcore -i - --stats s", path))};
    JsonObject *piped = json_node_get_object(parse_json(read_file("s")));
    assert_status(outcomes[0], 0);
    assert_status(outcomes[1], 0);
    g_assert_cmpint(int_at(outcomes[0]->stats, "events", "sched:sched_switch"), ==, 755);
    g_assert_cmpint(int_at(outcomes[0]->stats, "events", "ftrace:bprint"), ==, 2);
    g_assert_cmpint(int_at(piped, "events", "sched:sched_switch"), ==, 755);
}

static void test_public_fields(void)
{
    const char *path = public_recording();
    if (!path || !need_program("trace-cmd"))
        return;
    const char *expected =
        run_shell(format("trace-cmd report -N -R -i '%s' | grep -c ' next_comm=trace-cmd '", path))
            ->out;
    const struct outcome *outcome =
        run_pavcore("-i", path, "-r", "sched:sched_switch.next_comm = \"trace-cmd\"");
    g_assert_cmpuint(count_findings(outcome), >, 0);
    g_assert_cmpstr(format("%u\n", count_findings(outcome)), ==, expected);

    outcome = run_pavcore("-i", path, "-p", "trace-cmd", "-r", "sched:sched_switch");
    g_assert_cmpuint(count_findings(outcome), >, 0);
    for (guint i = 0; i < count_findings(outcome); i++)
        g_assert_cmpstr(text_at(finding_at(outcome, i), "comm"), ==, "trace-cmd");
}

static void test_names(void)
{
    const char *path = public_recording();
    if (!path)
        return;
    const struct outcome *outcome = run_pavcore("-i", path, "--list-events");
    assert_contains(outcome->out, "sched:sched_switch");
    assert_lacks(outcome->out, "sched:sched_wakeup");

    outcome = run_pavcore("-i", path, "-r", "sched_switch.prev_pid > 0");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "did you mean sched:sched_switch?");
    assert_contains(run_pavcore("-i", path, "-r", "func:main")->err, "it was not recorded");
    assert_contains(run_pavcore("-i", path, "-r", "ftrace:print")->err,
                    "has no ftrace:print events");
}

static void test_two_files(void)
{
    const char *path = public_recording();
    if (!path)
        return;
    const struct outcome *outcome = run_pavcore("-i", path, "-i", path, "-r", "ftrace:bprint");
    g_assert_cmpuint(count_findings(outcome), ==, 4);
    g_assert_cmpfloat(double_at(finding_at(outcome, 2), "time"), >,
                      double_at(finding_at(outcome, 1), "time"));
}

static void test_cut_short(void)
{
    const char *path = public_recording();
    if (!path)
        return;
    run_shell(format("head -c -5000 '%s' >cut.dat; head -c 3000 '%s' >stub.dat", path, path));
    const struct outcome *outcome = run_pavcore("-i", "cut.dat");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cut short at offset 2432120");
    g_assert_cmpint(int_at(outcome->stats, "events", "sched:sched_switch"), >, 500);
    g_assert_cmpint(int_at(outcome->stats, "events", "sched:sched_switch"), <, 755);

    outcome = run_pavcore("-i", "stub.dat");
    g_assert_cmpint(outcome->status, !=, 0);
    assert_contains(outcome->err, "of 3000: it is damaged or cut short");
}

static void test_damaged_page(void)
{
    const char *path = public_recording();
    if (!path)
        return;
    /* The length of the last page */
    run_shell(format("cat '%s' >bad.dat; printf '\\377\\377' | "
                     "dd of=bad.dat bs=1 seek=2433032 conv=notrunc",
                     path));
    const struct outcome *outcome = run_pavcore("-i", "bad.dat");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "a damaged page at offset 2433024");
    g_assert_cmpint(int_at(outcome->stats, "events", "sched:sched_switch"), >, 500);
}

static void test_version_7(void)
{
    const char *path = public_recording();
    if (!path || !need_program("trace-cmd"))
        return;
    const char *expected = run_pavcore("-i", path, "-r", "sched:sched_switch : json")->out;
    assert_contains(expected, "next_comm");
    const char *const compressions[] = {"none", "zstd"};
    for (size_t i = 0; i < G_N_ELEMENTS(compressions); i++) {
        assert_status(run_program("env", "-u", "MALLOC_PERTURB_", "trace-cmd", "convert", "-i",
                                  path, "-o", "7.dat", "--file-version", "7", "--compression",
                                  compressions[i]),
                      0);
        g_assert_cmpstr(run_pavcore("-i", "7.dat", "-r", "sched:sched_switch : json")->out, ==,
                        expected);
    }
}

/* All but the time and the CPU, which each recorder notes for itself. */
static const char *digest(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        json_object_remove_member(json_object_get_object_member(finding, "fields"), "cpu");
        g_autofree char *fields = json_to_string(json_object_get_member(finding, "fields"), FALSE);
        g_string_append_printf(text, "%s %s\n", text_at(finding, "event"), fields);
    }
    return keep(g_string_free(text, FALSE));
}

static void test_same_as_live(void)
{
    if (!can_record())
        return;
    /* pavcore follows the recorder too, which the recording leaves out. */
    const char *rule = LARGE_WRITE " where comm != \"trace-cmd\"";
    write_file("tracefs.yaml", "sources: [{plugin: tracefs}]\n");
    write_file("perf.yaml", "sources: [{plugin: perf}]\n");
    const char *const pipelines[] = {"perf.yaml", "tracefs.yaml"};
    for (size_t i = 0; i < G_N_ELEMENTS(pipelines); i++) {
        const struct outcome *live =
            run_pavcore("-c", pipelines[i], "-r", rule, "--", RECORD, "7.dat", WRITE, TASKS, "--",
                        workload("writer"), "family");
        g_assert_cmpuint(count_findings(live), ==, 3);
        g_assert_cmpstr(digest(run_pavcore("-i", "7.dat", "-r", rule)), ==, digest(live));
    }
}

static void test_version_6_instance(void)
{
    if (!can_record())
        return;
    assert_status(run_program(RECORD, "7.dat", WRITE, "--", workload("writer"), "large"), 0);
    assert_status(
        run_shell("trace-cmd convert -i 7.dat -o 6.dat --file-version 6 --compression none"), 0);
    const struct outcome *outcome = run_pavcore("-i", "6.dat", "-r", LARGE_WRITE);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    g_assert_cmpstr(digest(outcome), ==, digest(run_pavcore("-i", "7.dat", "-r", LARGE_WRITE)));
}

static void test_stacks(void)
{
    if (!can_record())
        return;
    assert_status(
        run_program("env", "STACKS=1", RECORD, "7.dat", WRITE, "--", workload("writer"), "large"),
        0);
    const struct outcome *outcome =
        run_pavcore("-i", "7.dat", "-r", format("%s : stack", LARGE_WRITE));
    assert_contains(stack_of(finding_at(outcome, 0)), "syscall");
}

static void test_overrun(void)
{
    if (!can_record())
        return;
    assert_status(run_program("env", "BUFFER_KB=16", RECORD, "7.dat", WRITE, "--",
                              workload("writer"), "writes", "20000"),
                  0);
    const struct outcome *outcome = run_pavcore("-i", "7.dat");
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "events", WRITE), <, 20000);
    g_assert_cmpint(int_at(outcome->stats, "lost"), >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/trace-dat/layouts", test_layouts);
    add_test("/trace-dat/one-process", test_one_process);
    add_test("/trace-dat/damaged-headers", test_damaged_headers);
    add_test("/trace-dat/public-counts", test_public_counts);
    add_test("/trace-dat/public-fields", test_public_fields);
    add_test("/trace-dat/names", test_names);
    add_test("/trace-dat/two-files", test_two_files);
    add_test("/trace-dat/cut-short", test_cut_short);
    add_test("/trace-dat/damaged-page", test_damaged_page);
    add_test("/trace-dat/version-7", test_version_7);
    add_test("/trace-dat/same-as-live", test_same_as_live);
    add_test("/trace-dat/version-6-instance", test_version_6_instance);
    add_test("/trace-dat/stacks", test_stacks);
    add_test("/trace-dat/overrun", test_overrun);
    add_test("/trace-dat/stacks-as-events", test_stacks_as_events);
    add_test("/trace-dat/printk", test_printk);
    return g_test_run();
}
