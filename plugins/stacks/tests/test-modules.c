/* Stacks while the files behind them are overwritten, deleted or out of reach. */
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#include "harness.h"

#define RULE "syscalls:sys_enter_getppid where comm == app : stack"
#define FIRST "ask < first < run_errands < main"
#define SECOND "ask < second < run_errands < main"
/* Another user, with the capabilities of the service but for those that open map_files. */
#define CAPABILITIES "+perfmon,+dac_read_search,+sys_ptrace"
#define AS_SERVICE                                                                                 \
    "setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=" CAPABILITIES                  \
    " --ambient-caps=" CAPABILITIES

static bool need_perfmon(void)
{
    bool suffices =
        g_ascii_strtoll(read_file("/proc/sys/kernel/perf_event_paranoid"), NULL, 10) <= 2;
    if (!suffices)
        g_test_skip("needs perf_event_paranoid to be 2 or less");
    return suffices;
}

static void wait_for_file(const char *path)
{
    wait_for_text(path, "");
}

static void shell(const char *command)
{
    assert_status(run_shell(command), 0);
}

/* Leaves the two builds in the folder, under their names. */
static bool prepare(void)
{
    if (!need_root())
        return false;
    shell(format("cp '%s' first && cp '%s' second && cp '%s' lib.so", workload("errands-first"),
                 workload("errands-second"), workload("libvisitor-first.so")));
    return true;
}

/* Runs a command in the shell that pavcore watches, and waits for it. */
static void tell(const struct process *pavcore, const char *command)
{
    g_unlink("done");
    const char *line = format("%s\necho $? >done\n", command);
    g_assert_cmpint(write(pavcore->input, line, strlen(line)), ==, strlen(line));
    wait_for_text("done", "\n");
    g_assert_cmpstr(read_file("done"), ==, "0\n");
}

static struct process *watch_shell(const char *source)
{
    write_file("pipeline.yaml", format("sources: [{plugin: %s}]\n", source));
    struct process *pavcore = start_pavcore("-c", "pipeline.yaml", "-r", RULE, "--", "sh");
    tell(pavcore, "true");
    return pavcore;
}

static void wait_for_findings(const struct process *pavcore, unsigned count)
{
    WAIT_WHILE (run_shell(format("[ $(wc -l <'%s') -ge %u ]", pavcore->audit_path, count))->status)
        continue;
}

static const struct outcome *finish(struct process *pavcore, guint n_findings)
{
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, n_findings);
    return outcome;
}

static const char *stack_at(const struct outcome *outcome, guint index)
{
    return stack_of(finding_at(outcome, index));
}

/* ---- Files that are written to --------------------------------------------------------------- */

static void test_overwritten_in_place(void)
{
    const char *const sources[] = {"perf", "tracefs"};
    for (size_t i = 0; i < G_N_ELEMENTS(sources) && prepare(); i++) {
        struct process *pavcore = watch_shell(sources[i]);
        tell(pavcore, "cp first app && ./app call");
        wait_for_findings(pavcore, 1);
        tell(pavcore, "cp second app && ./app call");
        wait_for_findings(pavcore, 2);
        tell(pavcore, "cp -p first app && ./app call");
        const struct outcome *outcome = finish(pavcore, 3);
        if (!need_user_frames(outcome))
            return;
        assert_contains(stack_at(outcome, 0), FIRST);
        assert_contains(stack_at(outcome, 1), SECOND);
        assert_contains(stack_at(outcome, 2), FIRST);
    }
}

static void test_overwritten_before_it_is_read(void)
{
    if (!prepare())
        return;
    struct process *pavcore = watch_shell("perf");
    kill(pavcore->pid, SIGSTOP);
    tell(pavcore, "cp first app && ./app call && sleep .02 && cp -p second app && ./app call");
    kill(pavcore->pid, SIGCONT);
    const struct outcome *outcome = finish(pavcore, 2);
    assert_lacks(stack_at(outcome, 0), "run_errands");
    assert_contains(text_at(finding_at(outcome, 0), "stack_note"), "has been overwritten since");
    assert_contains(stack_at(outcome, 1), SECOND);
}

static void test_truncated_after_it_is_read(void)
{
    if (!prepare())
        return;
    struct process *pavcore = watch_shell("perf");
    tell(pavcore, "cp first app && { ./app call wait=go other & }");
    wait_for_findings(pavcore, 1);
    kill(pavcore->pid, SIGSTOP);
    tell(pavcore, "touch go && wait && : >app");
    kill(pavcore->pid, SIGCONT);
    assert_contains(stack_at(finish(pavcore, 2), 1), "ask < other_place < run_errands < main");
}

static void test_truncated_debug_files(void)
{
    if (!prepare() || !need_program("gcc"))
        return;
    const char *const builds[][2] = {
        {"objcopy --only-keep-debug first app.debug && strip first -o app && "
         "objcopy --add-gnu-debuglink=app.debug app",
         ": >app.debug"},
        {format("gcc -O2 -g -gsplit-dwarf -DNAME=first -c -o app.o '%s' && gcc -o app app.o",
                source_path("plugins/stacks/tests/workloads/errands.c")),
         ": >app.dwo"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        shell(builds[i][0]);
        struct process *pavcore = watch_shell("perf");
        tell(pavcore, "./app call");
        wait_for_findings(pavcore, 1);
        tell(pavcore, format("%s && ./app other", builds[i][1]));
        const struct outcome *outcome = finish(pavcore, 2);
        assert_contains(stack_at(outcome, 1), "ask < other_place < run_errands < main");
        JsonArray *stack = json_object_get_array_member(finding_at(outcome, 1), "stack");
        assert_contains(text_at(json_array_get_object_element(stack, 2), "file"), "errands.c");
    }
}

/* ---- Files that are deleted ------------------------------------------------------------------ */

enum { DEPLOYS = 100, MOST_OPEN = 64 };

/* One file may have several descriptors and mappings, so this counts paths. */
static gint64 count_deleted_but_open(const struct process *pavcore, const char *name)
{
    const struct outcome *counted = run_shell(format("{ ls -l /proc/%d/fd; cat /proc/%d/maps; } | "
                                                     "grep -o '/.*/%s (deleted)' | sort -u | wc -l",
                                                     pavcore->pid, pavcore->pid, name));
    return g_ascii_strtoll(counted->out, NULL, 10);
}

static void wait_until_closed(const struct process *pavcore, const char *name)
{
    WAIT_WHILE (count_deleted_but_open(pavcore, name) > MOST_OPEN)
        continue;
}

static void test_deleted_binaries_are_closed(void)
{
    if (!prepare())
        return;
    struct process *pavcore = watch_shell("perf");
    tell(pavcore, "mkdir daemon && cp second daemon/app && { daemon/app call wait=go other & }");
    wait_for_findings(pavcore, 1);
    /* None is deleted until all have been named, so that each is sure to have been read. */
    tell(pavcore,
         format("for i in $(seq %d); do mkdir v$i && cp first v$i/app && v$i/app call; done",
                DEPLOYS));
    wait_for_findings(pavcore, 1 + DEPLOYS);
    shell("rm -r v[0-9]* daemon");
    wait_until_closed(pavcore, "app");
    tell(pavcore, "touch go && wait");
    const struct outcome *outcome = finish(pavcore, DEPLOYS + 2);
    for (guint i = 1; i <= DEPLOYS; i++)
        assert_contains(stack_at(outcome, i), FIRST);
    assert_contains(stack_at(outcome, DEPLOYS + 1), "ask < other_place < run_errands < main");
}

static void test_unloaded_libraries_are_closed(void)
{
    if (!prepare())
        return;
    struct process *pavcore = watch_shell("perf");
    tell(pavcore,
         format("cp first app && for i in $(seq %d); do mkdir v$i && cp lib.so v$i; done && "
                "{ ./app $(printf 'load=./%%s visit unload ' v*/lib.so) load=./lib.so call "
                "wait=go visit & }",
                DEPLOYS));
    wait_for_findings(pavcore, DEPLOYS + 1);
    shell("rm -r v[0-9]* lib.so");
    wait_until_closed(pavcore, "lib.so");
    /* The one that was still loaded can be named even if the process has gone by then. */
    kill(pavcore->pid, SIGSTOP);
    tell(pavcore, "touch go && wait");
    kill(pavcore->pid, SIGCONT);
    assert_contains(stack_at(finish(pavcore, DEPLOYS + 2), DEPLOYS + 1), "ask < first < visit");
}

static void test_no_files_without_stacks(void)
{
    if (!prepare())
        return;
    struct process *pavcore =
        start_pavcore("-r", "syscalls:sys_enter_getppid where comm == app", "--", "sh");
    tell(pavcore, "cp first app && { ./app call wait=go & }");
    wait_for_findings(pavcore, 1);
    assert_lacks(run_shell(format("ls -l /proc/%d/fd", pavcore->pid))->out, "/app");
    tell(pavcore, "touch go && wait");
    finish(pavcore, 1);
}

static void test_container_outlives_first_process(void)
{
    if (!prepare() || !need_program("unshare"))
        return;
    struct process *pavcore = watch_shell("perf");
    /* By the time pavcore learns of the mappings, only the child can reach the file. */
    kill(pavcore->pid, SIGSTOP);
    tell(pavcore, "mkdir box && unshare -m sh -c 'mount -t tmpfs none box && cp first box/app && "
                  "box/app call && box/app call daemon other wait=go'");
    wait_for_file("go.waiting");
    kill(pavcore->pid, SIGCONT);
    wait_for_findings(pavcore, 3);
    write_file("go", "");
    assert_contains(stack_at(finish(pavcore, 3), 2), "ask < other_place < run_errands < main");
}

/* Watches `./app ERRANDS... wait=end` as the service would, from its `wait=go` on. */
static const char *watch_as_service(const char *const *argv, const char *before_attaching,
                                    const char *after_attaching)
{
    struct process *app = start_program(argv);
    wait_for_file("go.waiting");
    shell(format("chmod 777 . && %s", before_attaching));
    struct process *pavcore = start_program(
        ARGS("sh", "-c",
             format("exec " AS_SERVICE " '%s' -p %d -r '" RULE ", stop' --audit found.json",
                    build_path("pavcore"), app->pid)));
    wait_for_text(pavcore->err_path, "watching");
    shell(format("%s && touch go", after_attaching));
    assert_status(wait_for_exit(pavcore), 0);
    write_file("end", "");
    assert_status(wait_for_exit(app), 0);
    g_unlink(format("/tmp/perf-%d.map", app->pid));
    return read_file("found.json");
}

static const char *stack_in(const char *finding)
{
    return stack_of(json_node_get_object(parse_json(finding)));
}

#define VISIT ARGS("./app", "load=./lib.so", "wait=go", "visit", "wait=end")

static void test_upgraded_before_attaching(void)
{
    if (!need_perfmon() || !prepare())
        return;
    shell("cp first app");
    const char *finding = watch_as_service(VISIT, "rm app lib.so && cp second app", "true");
    assert_contains(stack_in(finding), "ask < ? < visit < run_errands < main");
    assert_contains(finding, "only exported names for lib.so");
    assert_contains(finding, "CAP_CHECKPOINT_RESTORE");
}

static void test_upgraded_after_attaching(void)
{
    if (!need_perfmon() || !prepare())
        return;
    shell("cp first app");
    assert_contains(stack_in(watch_as_service(VISIT, "true", "rm app lib.so")),
                    "ask < first < visit < run_errands < main");
}

static void test_main_thread_exited(void)
{
    if (!need_perfmon() || !prepare())
        return;
    shell("cp first app");
    const char *finding =
        watch_as_service(ARGS("./app", "thread", "wait=go", "write=late", "generated", "wait=end"),
                         "rm app", "true");
    assert_contains(stack_in(finding), "ask < late < run_errands");
}

/* The two programs have their code at the same addresses. */
static void test_exec_before_maps_are_read(void)
{
    if (!prepare())
        return;
    shell("cp first app && mkdir new && cp second new/app");
    struct process *app =
        start_program(ARGS("./app", "wait=go", "call", "exec=new/app", "call", "wait=end"));
    wait_for_file("go.waiting");
    write_file("pipeline.yaml", "sources: [{plugin: tracefs}]\n");
    struct process *pavcore =
        start_pavcore("-c", "pipeline.yaml", "-r", RULE, "-p", format("%d", app->pid));
    wait_for_text(pavcore->err_path, "watching");
    kill(pavcore->pid, SIGSTOP);
    write_file("go", "");
    wait_for_file("end.waiting");
    kill(pavcore->pid, SIGCONT);
    wait_for_findings(pavcore, 2);
    write_file("end", "");
    assert_status(wait_for_exit(app), 0);
    const struct outcome *outcome = finish(pavcore, 2);
    if (!need_user_frames(outcome))
        return;
    assert_contains(stack_at(outcome, 0), FIRST);
    assert_contains(stack_at(outcome, 1), SECOND);
}

/* ---- Generated code -------------------------------------------------------------------------- */

static void test_private_tmp(void)
{
    if (!need_perfmon() || !prepare() || !need_program("unshare"))
        return;
    /* The working folder stays in reach, though it may be under the /tmp that is hidden. */
    const char *script = "cp first app && umask 077 && mount -t tmpfs none /tmp && "
                         "exec ./app write=private wait=go generated wait=end";
    const char *finding =
        watch_as_service(ARGS("unshare", "-m", "sh", "-c", script), "true", "true");
    assert_contains(stack_in(finding), "ask < private < run_errands < main");
}

static void test_perf_map_changes(void)
{
    if (!prepare())
        return;
    struct process *pavcore = watch_shell("perf");
    tell(pavcore, "cp first app && { ./app write=one generated wait=1 append=two generated wait=2 "
                  "write=a_longer_name_than_both_lines_were generated wait=3 generated & }");
    for (unsigned step = 1; step <= 3; step++) {
        wait_for_findings(pavcore, step);
        tell(pavcore, format("%s touch %u", step == 3 ? ": >/tmp/perf-$!.map &&" : "", step));
    }
    wait_for_findings(pavcore, 4);
    tell(pavcore, "wait; rm /tmp/perf-$!.map");
    const struct outcome *outcome = finish(pavcore, 4);
    assert_contains(stack_at(outcome, 0), "ask < one < run_errands");
    assert_contains(stack_at(outcome, 1), "ask < two < run_errands");
    assert_contains(stack_at(outcome, 2), "ask < a_longer_name_than_both_lines_were < run_errands");
    assert_contains(stack_at(outcome, 3), "ask < ? < run_errands");
}

static void test_reused_pid(void)
{
    if (!prepare())
        return;
    struct process *pavcore = watch_shell("perf");
    /* The pause outlasts the tick of the clock that stamps files. */
    tell(pavcore, "cp first app; true & pid=$!; wait; run() { sleep .03; ./app pid=$pid \"$@\"; }");
    const char *const runs[] = {"run write=old generated", "run generated",
                                "run write=new generated"};
    for (unsigned i = 0; i < G_N_ELEMENTS(runs); i++) {
        tell(pavcore, runs[i]);
        wait_for_findings(pavcore, i + 1);
    }
    kill(pavcore->pid, SIGSTOP);
    tell(pavcore, "run write=early generated && run write=later generated wait=end &");
    wait_for_file("end.waiting");
    kill(pavcore->pid, SIGCONT);
    wait_for_findings(pavcore, 5);
    tell(pavcore, "touch end; wait; rm /tmp/perf-$pid.map");
    const struct outcome *outcome = finish(pavcore, 5);
    const char *const names[] = {"old", "?", "new", "?", "later"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        assert_contains(stack_at(outcome, i), format("ask < %s < run_errands", names[i]));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/modules/overwritten-in-place", test_overwritten_in_place);
    add_test("/modules/overwritten-before-it-is-read", test_overwritten_before_it_is_read);
    add_test("/modules/truncated-after-it-is-read", test_truncated_after_it_is_read);
    add_test("/modules/truncated-debug-files", test_truncated_debug_files);
    add_test("/modules/deleted-binaries-are-closed", test_deleted_binaries_are_closed);
    add_test("/modules/unloaded-libraries-are-closed", test_unloaded_libraries_are_closed);
    add_test("/modules/no-files-without-stacks", test_no_files_without_stacks);
    add_test("/modules/container-outlives-first-process", test_container_outlives_first_process);
    add_test("/modules/upgraded-before-attaching", test_upgraded_before_attaching);
    add_test("/modules/upgraded-after-attaching", test_upgraded_after_attaching);
    add_test("/modules/main-thread-exited", test_main_thread_exited);
    add_test("/modules/exec-before-maps-are-read", test_exec_before_maps_are_read);
    add_test("/modules/private-tmp", test_private_tmp);
    add_test("/modules/perf-map-changes", test_perf_map_changes);
    add_test("/modules/reused-pid", test_reused_pid);
    return g_test_run();
}
