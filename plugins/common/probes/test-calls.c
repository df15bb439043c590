/* Each call counts once, however it begins and ends, and whatever process makes it. */
#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "harness.h"

/* Fails unless the program's output is what it is alone. */
static const struct outcome *watch_shapes(const char *rule, const char *mode)
{
    const struct outcome *outcome = run_pavcore("-r", rule, "--", workload("shapes"), mode);
    assert_status(outcome, 0);
    assert_contains(outcome->out, run_program(workload("shapes"), mode)->out);
    return outcome;
}

static void test_coroutines(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch_shapes("latency(func:dispatch) >= 0ns", "coroutines");
    g_assert_cmpuint(count_findings(outcome), ==, 40);
    assert_contains(outcome->err, "counts as over at the jump");
}

/* The last call comes through a pointer, so its result is out of sight. */
static void test_longjmp(void)
{
    if (!need_root())
        return;
    g_assert_cmpuint(count_findings(watch_shapes("return:dispatch", "jumps")), ==, 4);
    g_assert_cmpstr(all_at(watch_shapes("return:dispatch.ret >= 0", "jumps"), "value"), ==,
                    "0 2 4");
}

/* If the return were seen before the entry, each call would last until the next one. */
static void test_one_instruction(void)
{
    if (!need_root())
        return;
    const char *const names[] = {"nothing", "dispatch"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *rule = format("latency(func:%s) >= 0ns", names[i]);
        g_assert_cmpuint(count_findings(watch_shapes(rule, "short")), ==, 20);
    }
}

static void test_trampoline_on_request(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "latency(func:dispatch).ret = 2", "--set", "perf.returns=trampoline",
                    "--", workload("shapes"), "short");
    g_assert_cmpuint(count_findings(outcome), ==, 20);
}

static void test_pieces(void)
{
    if (!need_root())
        return;
    const char *const names[] = {"jumping", "calling"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct outcome *outcome = watch_shapes(format("func:%s", names[i]), "pieces");
        g_assert_cmpstr(all_at(outcome, "fields", "arg0"), ==, "-1 2 3");
        assert_contains(outcome->err, "calls that end early there are not seen");
        outcome = watch_shapes(format("return:%s", names[i]), "pieces");
        g_assert_cmpstr(all_at(outcome, "fields", "ret"), ==, i == 0 ? "0 2 5" : "0 8 10");
    }
}

static void test_inlined(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch_shapes("func:copied", "pieces");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_contains(outcome->err, "`copied` has copies inlined into callers");
    assert_lacks(watch_shapes("func:nothing", "short")->err, "inlined");
}

#ifdef __x86_64__
static void test_unsafe_instructions(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = watch_shapes("func:first_*", "instructions");
    g_assert_cmpstr(all_at(outcome, "fields", "function"), ==, "first_unlocked");
    assert_contains(outcome->err, "`first_locked` starts with an instruction");
    g_assert_cmpuint(count_findings(watch_shapes("return:first_*", "instructions")), ==, 2);

    outcome = run_pavcore("-r", "func:first_locked", "--", workload("shapes"), "instructions");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "its calls cannot be seen");

    /* Whether this one takes a probe depends on the kernel. The program's result must not. */
    outcome = watch_shapes("func:*_unlocked", "instructions");
    bool is_refused = strstr(outcome->err, "`vector_unlocked` starts with an instruction");
    g_assert_cmpuint(count_findings(outcome), ==,
                     !is_refused && __builtin_cpu_supports("avx") ? 2 : 1);
}
#endif

static void assert_calls(const struct outcome *outcome, int calls)
{
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "events", "func:work"), ==, calls);
}

static const struct outcome *attach_to_family(const char *mode, bool stopped)
{
    struct process *family = start_program(ARGS(workload("family"), mode, "wait"));
    wait_for_text(family->out_path, "ready");
    struct process *pavcore = start_pavcore("-r", "func:work", "-p", format("%d", family->pid));
    wait_for_text(pavcore->err_path, "watching");
    if (stopped) {
        kill(pavcore->pid, SIGSTOP);
        wait_for_text(format("/proc/%d/status", pavcore->pid), "(stopped)");
        /* A fork within 20 ms of the attach may have inherited nothing, and draws a warning. */
        g_usleep(30 * G_TIME_SPAN_MILLISECOND);
    }
    assert_status(wait_for_exit(family), 0);
    kill(pavcore->pid, SIGCONT);
    return wait_for_exit(pavcore);
}

static void test_families(void)
{
    if (!need_root())
        return;
    const char *const modes[] = {"fork", "vfork", "exec", "threads"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        assert_calls(run_pavcore("-r", "func:work", "--", workload("family"), modes[i]), 600);
        assert_calls(attach_to_family(modes[i], false), 600);
    }
}

/* Its members fork and exit before pavcore can have seen them. */
static void test_hasty_family(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = attach_to_family("hasty", true);
    struct utsname system;
    uname(&system);
    if (strverscmp(system.release, "6.12") < 0) {
        assert_contains(outcome->err, "may have been missed");
        return;
    }
    assert_calls(outcome, 600);
    assert_lacks(outcome->err, "may have been missed");
}

static void test_main_thread_exited(void)
{
    if (need_root())
        assert_calls(attach_to_family("orphan", false), 300);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/calls/coroutines", test_coroutines);
    add_test("/calls/longjmp", test_longjmp);
    add_test("/calls/one-instruction", test_one_instruction);
    add_test("/calls/trampoline-on-request", test_trampoline_on_request);
    add_test("/calls/pieces", test_pieces);
    add_test("/calls/inlined", test_inlined);
#ifdef __x86_64__
    add_test("/calls/unsafe-instructions", test_unsafe_instructions);
#endif
    add_test("/calls/families", test_families);
    add_test("/calls/hasty-family", test_hasty_family);
    add_test("/calls/main-thread-exited", test_main_thread_exited);
    return g_test_run();
}
