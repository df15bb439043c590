/* Against a real .NET runtime. scripts/install-runtimes provides one. */
#include "fixtures.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Builds the workload once, and returns its .dll; NULL, and a skip, if there is no SDK. */
static const char *need_workload(void)
{
    static bool built;
    if (!need_program("dotnet"))
        return NULL;
    const char *folder = build_path("tests/dotnet");
    if (!built)
        assert_status(run_program(source_path("plugins/sources/eventpipe/tests/workloads/compile"),
                                  "AllocDemo", folder),
                      0);
    built = true;
    return format("%s/AllocDemo.dll", folder);
}

/* It waits for a line before its work, and for another before it exits. */
static struct process *start_waiting(const char *dll, const char *rounds, const char *mode)
{
    const char *folder = format("TMPDIR=%s", keep(g_get_current_dir()));
    struct process *app =
        start_program(ARGS("env", folder, "dotnet", dll, rounds, "1", mode, "wait"));
    wait_for_text(app->out_path, "ready");
    return app;
}

static void begin_work(const struct process *app, const struct process *pavcore)
{
    wait_for_text(pavcore->err_path, "attached to");
    g_assert_cmpint(write(app->input, "\n", 1), ==, 1);
}

static JsonObject *totals_in(const char *output)
{
    const char *line = strstr(output, "{\"runtime\"");
    g_assert_nonnull(line);
    return json_node_get_object(parse_json(keep(g_strndup(line, strcspn(line, "}") + 1))));
}

static void test_attach(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    struct process *app = start_waiting(dll, "40", "mixed");
    struct process *pavcore = start_pavcore(
        "-p", format("%d", app->pid), "-r", LARGE_ALLOCATIONS, "-r", "Exception/Start", "-r",
        "ThreadPoolWorkerThread/Start", "-r", "Contention/Stop", "-r",
        "System.Runtime/EventCounters where Name == working-set");
    begin_work(app, pavcore);
    /* Both Main, compiled before the attach, and the later methods are named while it runs. */
    wait_for_text(pavcore->out_path, "AllocDemo!Demo.Program.Main");
    wait_for_text(pavcore->out_path, "working-set");
    assert_status(wait_for_exit(app), 0);

    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "warning");
    check_large_allocations(outcome, 4);
    g_assert_cmpint(int_at(outcome->stats, "events", "Exception/Start"), ==, 3);
    g_assert_cmpint(int_at(outcome->stats, "events", "ThreadPoolWorkerThread/Start"), >, 0);
}

static void test_by_name_and_detach(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    /* Under a name of its own, so that no other process can match. */
    const char *name = format("Demo%d", getpid());
    assert_status(run_shell(format("for kind in dll runtimeconfig.json; do cp '%s'/AllocDemo.$kind "
                                   "%s.$kind; done",
                                   keep(g_path_get_dirname(dll)), name)),
                  0);
    struct process *app = start_waiting(format("%s.dll", name), "14", "cache");
    struct process *pavcore = start_pavcore("--processname", format("%s.exe", name));
    begin_work(app, pavcore);
    wait_for_text(pavcore->out_path, "Demo.Program.RebuildIndex");
    kill(pavcore->pid, SIGINT);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "warning");
    assert_contains(wait_for_exit(app)->out, "spike_bytes");
}

static void test_killed_target(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    struct process *app = start_waiting(dll, "1000000", "mixed");
    struct process *pavcore = start_pavcore("-p", format("%d", app->pid), "-r", LARGE_ALLOCATIONS);
    begin_work(app, pavcore);
    wait_for_text(pavcore->out_path, "AllocateLargeSpike");
    kill(app->pid, SIGKILL);
    wait_for_exit(app);
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_contains(outcome->err, "was killed or crashed");
    g_assert_cmpuint(count_findings(outcome), >, 0);
}

static void test_diagnostics_off(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    g_setenv("DOTNET_EnableDiagnostics", "0", true);
    struct process *app = start_waiting(dll, "1", "cache");
    g_unsetenv("DOTNET_EnableDiagnostics");
    const struct outcome *outcome = run_pavcore("-p", format("%d", app->pid), "-r", "GC/Start");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "without DOTNET_EnableDiagnostics=0");
    wait_for_exit(app);
}

static void test_command_from_first_event(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    const struct outcome *outcome = run_pavcore(
        "-r", "Loader/ModuleLoad", "-r", "GC/Start", "-r", "Demo-Orders/OrderPlaced.Id > 0 : stack",
        "--", "sh", "-c", "dotnet \"$0\" 30 1 cache >totals", dll);
    assert_status(outcome, 0);
    JsonObject *first = findings_of(outcome, "Loader/ModuleLoad")->pdata[0];
    assert_contains(text_at(first, "fields", "ModuleILPath"), "System.Private.CoreLib");
    JsonArray *collections = array_at(totals_in(read_file("totals")), "collection_count");
    g_assert_cmpint(findings_of(outcome, "GC/Start")->len, ==,
                    json_array_get_int_element(collections, 0));
    GPtrArray *orders = findings_of(outcome, "Demo-Orders/OrderPlaced");
    g_assert_cmpuint(orders->len, ==, 30);
    assert_contains(stack_of(orders->pdata[0]), "Demo.OrderEvents.OrderPlaced < Demo.Program.Main");
}

static void test_children(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "Demo-Orders/BatchStart", "--", "sh", "-c",
                    "dotnet \"$0\" 1 1 cache & dotnet \"$0\" 2 1 cache; wait", dll);
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "pid"), !=,
                    int_at(finding_at(outcome, 1), "pid"));
}

static void test_child_that_outlives_pavcore(void)
{
    const char *dll = need_workload();
    if (!dll)
        return;
    const char *script = "echo \"$DOTNET_DiagnosticPorts\" >port; "
                         "(until [ -e go ]; do sleep 0.1; done; dotnet \"$0\" 1 1 cache) >late &";
    write_file("late", "");
    run_pavcore("-r", "GC/Start", "--", "sh", "-c", script, dll);
    write_file("go", "");
    wait_for_text("late", "spike_bytes");
    assert_status(run_shell("timeout 60 sh -c 'while [ -e \"$(cat port)\" ]; do sleep 0.1; done'"),
                  0);
}

/* The program writes "ready" before its first batch, and its totals after it. */
static void test_with_kernel_events(void)
{
    const char *dll = need_root() ? need_workload() : NULL;
    if (!dll)
        return;
    const struct outcome *outcome = run_pavcore(
        "-r", "Demo-Orders/Batch*", "-r", "syscalls:sys_enter_write.count == 6", "-r",
        "syscalls:sys_enter_write.count > 100", "--", "dotnet", dll, "3", "1", "cache", "wait");
    assert_status(outcome, 0);
    JsonObject *start = findings_of(outcome, "Demo-Orders/BatchStart")->pdata[0];
    bool before = false;
    bool after = false;
    GPtrArray *writes = findings_of(outcome, "syscalls:sys_enter_write");
    for (guint i = 0; i < writes->len; i++) {
        if (int_at(writes->pdata[i], "tid") != int_at(start, "tid"))
            continue;
        double gap = double_at(writes->pdata[i], "time") - double_at(start, "time");
        bool is_ready = int_at(writes->pdata[i], "value") == strlen("ready\n");
        before |= is_ready && gap < 0;
        after |= !is_ready && gap > 0;
    }
    g_assert_true(before && after);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_setenv("DOTNET_LTTNG", "0", true);
    add_test("/eventpipe/runtime/attach", test_attach);
    add_test("/eventpipe/runtime/by-name-and-detach", test_by_name_and_detach);
    add_test("/eventpipe/runtime/killed-target", test_killed_target);
    add_test("/eventpipe/runtime/diagnostics-off", test_diagnostics_off);
    add_test("/eventpipe/runtime/command-from-first-event", test_command_from_first_event);
    add_test("/eventpipe/runtime/children", test_children);
    add_test("/eventpipe/runtime/child-that-outlives-pavcore", test_child_that_outlives_pavcore);
    add_test("/eventpipe/runtime/with-kernel-events", test_with_kernel_events);
    return g_test_run();
}
