/* gc:pause, against each runtime's own count. */
#include "driver.h"

static const struct outcome *watch_collections(struct process *program, const char *runtime,
                                               const char **printed)
{
    struct process *pavcore = attach(program, "-r", "gc:pause : stack");
    if (g_str_equal(runtime, "dotnet"))
        wait_for_text(pavcore->err_path, "attached to");
    *printed = tell(program, "collect 3");
    const struct outcome *outcome = detach(pavcore);
    assert_status(wait_for_exit(program), 0);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        g_assert_cmpstr(text_at(finding, "fields", "runtime"), ==, runtime);
        g_assert_cmpint(int_at(finding, "fields", "pid"), ==, program->pid);
        g_assert_cmpint(int_at(finding, "fields", "duration"), >, 0);
    }
    return outcome;
}

static const struct outcome *check_script(const char *runtime, const char *command)
{
    const char *printed;
    const struct outcome *outcome =
        watch_collections(start_script(format("exec %s", command)), runtime, &printed);
    g_assert_cmpuint(count_findings(outcome), >=, 3);
    assert_contains(printed, format("pauses %u done", count_findings(outcome)));
    return outcome;
}

static void test_python(void)
{
    if (!need_root())
        return;
    const char *script = runtime_workload("collect.py");
    /* Debian's is stripped, and has static probes. */
    if (g_file_test("/usr/bin/python3", G_FILE_TEST_EXISTS))
        check_script("python", format("/usr/bin/python3 '%s'", script));
    for (const char *const *folder = runtime_folders("python-*"); *folder; folder++) {
        const struct outcome *outcome =
            check_script("python", format("'%s/bin/python3' '%s'", *folder, script));
        assert_contains(stack_of(finding_at(outcome, 0)), "collect");
    }
}

static void test_node(void)
{
    if (!need_root())
        return;
    for (const char *const *folder = runtime_folders("node-*"); *folder; folder++)
        check_script("node", format("'%s/bin/node' --expose-gc '%s'", *folder,
                                    runtime_workload("collect.mjs")));
}

static void check_go(const char *go)
{
    assert_shell(format("CGO_ENABLED=0 GOCACHE='%s' '%s' build -ldflags='-s -w' -o collect '%s'",
                        build_path("tests/go-cache"), go, runtime_workload("collect.go")));
    check_script("go", "./collect");
}

static void test_go(void)
{
    if (!need_root() || !need_program("go"))
        return;
    check_go("go");
    for (const char *const *folder = runtime_folders("go-*"); *folder; folder++)
        check_go(format("%s/bin/go", *folder));
}

/* The log has "Pause Full (System.gc()) 2M->2M(28M) 4.903ms". Ours also has the wait for threads.
 */
static void check_java(const char *folder, const char *collector)
{
    const char *printed;
    const struct outcome *outcome = watch_collections(
        start_java(folder,
                   format("-XX:+Use%sGC '-Xlog:gc,gc+phases' -XX:+UnlockDiagnosticVMOptions "
                          "-XX:GuaranteedSafepointInterval=20",
                          collector)),
        "java", &printed);
    g_autoptr(GRegex) pause = g_regex_new("\\) (?:.: )?Pause .* ([0-9.]+)ms", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint count = 0;
    for (g_regex_match(pause, printed, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        double logged = g_ascii_strtod(keep(g_match_info_fetch(match, 1)), NULL) * 1e6;
        g_assert_cmpuint(count, <, count_findings(outcome));
        g_assert_cmpfloat(double_at(finding_at(outcome, count++), "fields", "duration"), >, logged);
    }
    g_assert_cmpuint(count, >=, 3);
    g_assert_cmpuint(count_findings(outcome), ==, count);
}

static void test_java(void)
{
    if (!need_root())
        return;
    for (const char *const *folder = runtime_folders("java-*"); *folder; folder++) {
        check_java(*folder, "G1");
        check_java(*folder, "Serial");
        if (!folder[1])
            check_java(*folder, "Z");
    }
}

static void test_dotnet(void)
{
    const char *printed;
    for (const char *const *folder = runtime_folders("dotnet-*"); *folder; folder++)
        g_assert_cmpuint(
            count_findings(watch_collections(start_dotnet(*folder, ""), "dotnet", &printed)), ==,
            3);
}

static void test_command(void)
{
    const char *const *jdks = need_root() ? runtime_folders("java-*") : NULL;
    if (!jdks || !*jdks)
        return;
    assert_status(wait_for_exit(start_java(*jdks, "")), 0);
    const char *java = format("'%s/bin/java' -cp '%s' Paths", *jdks, build_path("tests/java"));
    assert_contains(run_shell(format("echo collect 2 | pavcore -r gc:pause -- %s", java))->err,
                    " 2 found");

    const struct outcome *outcome = run_shell(format("pavcore -r gc:pause -- nice %s", java));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "--set gc.runtime=");
    outcome = run_shell(format("echo collect 2 | pavcore -r gc:pause "
                               "--set gc.runtime='%s/lib/jvm/lib/server/libjvm.so' -- nice %s",
                               *jdks, java));
    assert_contains(outcome->err, " 2 found");
}

static void test_recording(void)
{
    const char *path = source_path("plugins/sources/eventpipe/tests/fixtures/net10-mixed.nettrace");
    const char *own = all_at(run_pavcore("-i", path, "-r", "GC/Pause"), "value");
    g_assert_cmpstr(own, !=, "");
    g_assert_cmpstr(all_at(run_pavcore("-i", path, "-r", "gc:pause"), "value"), ==, own);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/gc/python", test_python);
    add_test("/gc/node", test_node);
    add_test("/gc/go", test_go);
    add_test("/gc/java", test_java);
    add_test("/gc/dotnet", test_dotnet);
    add_test("/gc/command", test_command);
    add_test("/gc/recording", test_recording);
    return g_test_run();
}
