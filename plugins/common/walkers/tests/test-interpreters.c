/* The frames of real interpreters, against those that they report of themselves. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

#define LARGE_WRITES "syscalls:sys_enter_write.count > 100000 : stack"
#define DEBIAN_PYTHON "/usr/bin/python3"
#define PYTHON_SCRIPT source_path("plugins/common/walkers/tests/writers.py")
#define NODE_SCRIPT source_path("plugins/common/walkers/tests/writers.cjs")
#define PYTHON(program) ARGS(program, PYTHON_SCRIPT)
#define NODE(program) ARGS(program, NODE_SCRIPT)

static bool need_walkers(void)
{
#ifndef __x86_64__
    g_test_skip("needs x86-64");
    return false;
#endif
    return need_root();
}

static struct process *start_target(const char *const *argv)
{
    g_test_message("with %s", argv[0]);
    struct process *target = start_program(argv);
    wait_for_text(target->out_path, "ready");
    return target;
}

static void play(const struct process *target, const char *scene)
{
    const char *line = format("%s\n", scene);
    g_assert_cmpint(write(target->input, line, strlen(line)), ==, strlen(line));
}

static const char *pid_of(const struct process *process)
{
    return format("%d", process->pid);
}

static struct process *watching(struct process *pavcore)
{
    wait_for_text(pavcore->err_path, "watching");
    return pavcore;
}

static const struct outcome *end(struct process *process, int signal)
{
    kill(process->pid, signal);
    return wait_for_exit(process);
}

static void wait_until(const char *condition)
{
    assert_status(run_program("timeout", "180", "sh", "-c",
                              format("until %s; do sleep 0.1; done", condition)),
                  0);
}

static JsonArray *frames_of(JsonObject *finding)
{
    return json_node_get_array(member_at(finding, ARGS("stack")));
}

static const char *text_or_empty(JsonObject *object, const char *key)
{
    return json_object_get_string_member_with_default(object, key, "");
}

/* As the workloads print them: all of Python's, and those of JavaScript that are in the script. */
static const char *script_frames(JsonObject *finding)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < json_array_get_length(frames_of(finding)); i++) {
        JsonObject *frame = json_array_get_object_element(frames_of(finding), i);
        if (g_str_equal(text_or_empty(frame, "module"), "[python]") ||
            g_str_has_suffix(text_or_empty(frame, "file"), "writers.cjs"))
            g_string_append_printf(text, "%s%s %s:%d", text->len ? " < " : "",
                                   text_or_empty(frame, "function"), text_or_empty(frame, "file"),
                                   (int)json_object_get_int_member_with_default(frame, "line", 0));
    }
    return keep(g_string_free(text, FALSE));
}

/* Those that the workload has printed for a write of this size. */
static const char *announced(const char *output, int64_t size)
{
    const char *start = format("\n%d ", (int)size);
    assert_contains(output, start);
    const char *frames = strstr(output, start) + strlen(start);
    return keep(g_strndup(frames, strcspn(frames, "\n")));
}

static guint count_announced(const char *output)
{
    guint count = 0;
    for (const char *at = output; (at = strchr(at, '\n')); at++)
        count += g_ascii_isdigit(at[1]);
    return count;
}

/* Returns all of the stacks, a line for each. */
static const char *check_findings(const struct outcome *outcome, const char *output)
{
    g_assert_cmpuint(count_findings(outcome), ==, count_announced(output));
    GString *stacks = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        const char *expected = announced(output, int_at(finding, "fields", "count"));
        /* V8 discards a loop's first optimised code as the loop ends. */
        bool is_excused =
            strstr(expected, " < hot ") &&
            g_str_has_prefix(text_or_empty(finding, "stack_note"), "inlined functions");
        if (!is_excused && !g_str_equal(script_frames(finding), expected))
            g_error("%s\nis not\n%s\nin %s\n%s", script_frames(finding), expected,
                    stack_of(finding), text_or_empty(finding, "stack_note"));
        g_string_append_printf(stacks, "%s\n", stack_of(finding));
    }
    return keep(g_string_free(stacks, FALSE));
}

/* The target outlives pavcore, as a service would. */
static const struct outcome *watch_everything(const char *const *argv, const char **stacks)
{
    struct process *target = start_target(argv);
    struct process *pavcore = watching(start_pavcore("-r", LARGE_WRITES, "-p", pid_of(target)));
    play(target, "everything");
    wait_for_text(target->out_path, "done");
    const struct outcome *outcome = end(pavcore, SIGINT);
    const struct outcome *played = wait_for_exit(target);
    assert_status(played, 0);
    *stacks = check_findings(outcome, played->out);
    return outcome;
}

/* ---- Each version ---------------------------------------------------------------------------- */

static void check_python(const char *const *argv)
{
    const char *stacks;
    watch_everything(argv, &stacks);
    assert_lacks(stacks, "_PyEval_EvalFrame");
    assert_lacks(stacks, "PyObject_Vectorcall");
    /* C that calls back is in its place. */
    g_assert_true(g_regex_match_simple("flush < compare < .*qsort.* < ffi_call.* < through_c < ",
                                       stacks, 0, 0));
    assert_contains(stacks, " < everything < <module> < __libc_start");
}

static void test_python(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON))
        return;
    check_python(PYTHON(DEBIAN_PYTHON));
    for (const char *const *folder = runtime_folders("python-*"); *folder; folder++)
        check_python(PYTHON(format("%s/bin/python", *folder)));
}

static void test_libpython(void)
{
    if (!need_walkers())
        return;
    for (const char *const *folder = runtime_folders("python-*"); *folder; folder++) {
        const char *library = format("%s/lib/libpython%s.so", *folder, strrchr(*folder, '-') + 1);
        const char *stacks;
        watch_everything(ARGS("env", format("PYTHONHOME=%s", *folder), workload("embedder"),
                              library, PYTHON_SCRIPT),
                         &stacks);
        assert_contains(stacks, " < everything < <module> < __libc_start");
    }
}

static bool has_inlined(const struct outcome *outcome, const char *function)
{
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonArray *frames = frames_of(finding_at(outcome, i));
        for (guint j = 0; j < json_array_get_length(frames); j++) {
            JsonObject *frame = json_array_get_object_element(frames, j);
            if (g_str_equal(text_or_empty(frame, "function"), function) &&
                json_object_has_member(frame, "inlined"))
                return true;
        }
    }
    return false;
}

static void check_node(const char *program)
{
    const char *stacks;
    /* These only make sure that the hot code is fully optimised by the time of its writes. */
    const char *top_tier = strstr(program, "node-24") ? "--no-maglev" : "--opt";
    const struct outcome *outcome = watch_everything(
        ARGS(program, "--no-concurrent-recompilation", top_tier, NODE_SCRIPT), &stacks);
    g_assert_true(has_inlined(outcome, "middle") || has_inlined(outcome, "inner"));
    assert_lacks(stacks, "Builtins_");
    assert_contains(stacks, "writeSync < flush < (anonymous) < forEach < everything < ");
    g_assert_true(g_regex_match_simple("uv_fs_write < .* < flush < .* < uv_run < ", stacks, 0, 0));
}

static void test_node(void)
{
    if (!need_walkers() || !need_program("node"))
        return;
    check_node("node");
    for (const char *const *folder = runtime_folders("node-*"); *folder; folder++)
        check_node(format("%s/bin/node", *folder));
}

/* ---- Each way to a stack --------------------------------------------------------------------- */

/* False if the machine was held up between the sample and its walk, as an emulated one often is. */
static bool check_rule(const char *rule)
{
    struct process *target = start_target(PYTHON(DEBIAN_PYTHON));
    struct process *pavcore = watching(start_pavcore("-r", rule, "-p", pid_of(target)));
    play(target, "flush");
    const char *output = wait_for_exit(target)->out;
    const struct outcome *outcome = wait_for_exit(pavcore);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    if (strstr(text_or_empty(finding_at(outcome, 0), "stack_note"), "held up"))
        return false;
    g_assert_cmpstr(script_frames(finding_at(outcome, 0)), ==, announced(output, 100001));
    return true;
}

static void test_events(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON))
        return;
    static const char *const rules[] = {
        "latency(syscalls:write) > 1ns where count > 100000 : stack",
        "func:write.arg2 > 100000 : stack",
    };
    enum { MAX_TRIES = 5 };
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        for (int tries = 1; !check_rule(rules[i]); tries++)
            g_assert_cmpint(tries, <, MAX_TRIES);
}

static void test_command(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON))
        return;
    const struct outcome *outcome = run_pavcore("-r", LARGE_WRITES, "--set", "perf.plumbing=true",
                                                "--", DEBIAN_PYTHON, PYTHON_SCRIPT, "flush");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    g_assert_cmpstr(script_frames(finding_at(outcome, 0)), ==, announced(outcome->out, 100001));
    assert_contains(stack_of(finding_at(outcome, 0)),
                    "flush < <module> < _PyEval_EvalFrameDefault");
}

static void check_samples(const char *const *argv)
{
    enum { WANTED = 100 };
    struct process *target = start_target(argv);
    play(target, "spin");
    struct process *pavcore = start_pavcore("-r", "profile:on-cpu : stack", "-p", pid_of(target));
    watching(pavcore);
    wait_until(format("[ $(grep -c call_ '%s') -ge %d ]", pavcore->audit_path, WANTED));
    const struct outcome *outcome = end(pavcore, SIGINT);
    end(target, SIGKILL);
    guint n_odd = 0, n_even = 0;
    for (guint i = 0; i < count_findings(outcome); i++) {
        const char *frames = script_frames(finding_at(outcome, i));
        bool is_odd = strstr(frames, "odd "), is_even = strstr(frames, "even ");
        g_assert_false(is_odd && is_even);
        n_odd += is_odd;
        n_even += is_even;
    }
    g_assert_cmpuint(n_odd, >, 0);
    g_assert_cmpuint(n_even, >, 0);
}

static void test_profile(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON) || !need_program("node"))
        return;
    check_samples(PYTHON(DEBIAN_PYTHON));
    check_samples(NODE("node"));
}

static void check_hung(const char *const *argv)
{
    struct process *target = start_target(argv);
    play(target, "hang");
    wait_until(format("grep -q '^0 .* 0x1092 ' /proc/%d/task/*/syscall", target->pid));
    const struct outcome *outcome =
        run_pavcore("-r", "pending(syscalls:read) > 1ms where count == 4242 : stack, stop", "--set",
                    "perf.bpf=off", "-p", pid_of(target));
    g_assert_cmpstr(script_frames(finding_at(outcome, 0)), ==,
                    announced(end(target, SIGKILL)->out, 100001));
}

/* This takes no BPF. */
static void test_hung(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON) || !need_program("node"))
        return;
    g_assert_no_errno(mkfifo("pipe", 0600));
    check_hung(PYTHON(DEBIAN_PYTHON));
    check_hung(NODE("node"));
    for (const char *const *folder = runtime_folders("python-*"); *folder; folder++)
        check_hung(PYTHON(format("%s/bin/python", *folder)));
}

/* The wait is longer than a walk stays in the backlog. */
static void test_why(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON))
        return;
    struct process *target = start_target(PYTHON(DEBIAN_PYTHON));
    struct process *pavcore = watching(start_pavcore(
        "-r", "latency(syscalls:clock_nanosleep) > 100ms : why, stop", "-p", pid_of(target)));
    play(target, "nap");
    assert_contains(wait_for_exit(pavcore)->out, "blocked in nap on a sleep");
    wait_for_exit(target);
}

/* ---- Without frames -------------------------------------------------------------------------- */

static JsonObject *first_write(const char *const *argv, const char *setting)
{
    struct process *target = start_target(argv);
    struct process *pavcore =
        watching(start_pavcore("-r", LARGE_WRITES, "--set", setting, "-p", pid_of(target)));
    play(target, "flush");
    wait_for_exit(target);
    return finding_at(wait_for_exit(pavcore), 0);
}

static void test_no_bpf(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON))
        return;
    JsonObject *finding = first_write(PYTHON(DEBIAN_PYTHON), "perf.bpf=off");
    g_assert_cmpstr(script_frames(finding), ==, "");
    assert_contains(stack_of(finding), "_PyEval_EvalFrameDefault");
    assert_contains(text_at(finding, "stack_note"), "Python frames are missing: ");
    assert_contains(text_at(finding, "stack_note"), "BPF");
}

/* A copy of the interpreter that claims to be 3.99. */
static void test_unknown_version(void)
{
    if (!need_walkers() || !need_program(DEBIAN_PYTHON))
        return;
    assert_status(
        run_program(DEBIAN_PYTHON, "-c",
                    "import ctypes, sys\n"
                    "at = ctypes.addressof(ctypes.c_ulong.in_dll(ctypes.pythonapi, 'Py_Version'))\n"
                    "image = bytearray(open(sys.executable, 'rb').read())\n"
                    "for line in open('/proc/self/maps'):\n"
                    "    start, end = (int(x, 16) for x in line.split()[0].split('-'))\n"
                    "    if start <= at < end:\n"
                    "        image[at - start + int(line.split()[2], 16) + 2] = 99\n"
                    "open('python', 'wb').write(image)\n"),
        0);
    g_assert_no_errno(chmod("python", 0700));
    JsonObject *finding = first_write(PYTHON("./python"), "perf.bpf=on");
    g_assert_cmpstr(script_frames(finding), ==, "");
    assert_contains(text_at(finding, "stack_note"), "Python 3.99 is not known; use 3.9 to 3.14");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/interpreters/python", test_python);
    add_test("/interpreters/libpython", test_libpython);
    add_test("/interpreters/node", test_node);
    add_test("/interpreters/events", test_events);
    add_test("/interpreters/command", test_command);
    add_test("/interpreters/profile", test_profile);
    add_test("/interpreters/hung", test_hung);
    add_test("/interpreters/why", test_why);
    add_test("/interpreters/no-bpf", test_no_bpf);
    add_test("/interpreters/unknown-version", test_unknown_version);
    return g_test_run();
}
