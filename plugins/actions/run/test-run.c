#include "harness.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#define counter(outcome, name) int_at((outcome)->stats, "actions", "run-1", "counters", name)

static void write_script(const char *script)
{
    g_assert_no_errno(chmod(write_file("script", format("#!/bin/sh\n%s\n", script)), 0755));
}

static const struct outcome *run_on(const char *table, const char *rule)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", table), "-r", rule);
    assert_status(outcome, 0);
    return outcome;
}

static bool is_running(const char *pid_file)
{
    return kill(atoi(read_file(pid_file)), 0) == 0;
}

static void test_a_field_stays_one_argument(void)
{
    write_script("printf '[%s]' \"$@\"; cat >input");
    const struct outcome *outcome = run_on(
        "v,name\n9,\"a b; $(touch x) '{v}' \033[2J\"\n",
        "row.v > 5 : run(command=\"./script {name} v={value},{v} {detector} {{v}} {} ${v}\")");
    g_assert_cmpstr(outcome->out, ==,
                    "[a b; $(touch x) '{v}' \\x1b[2J][v=9,9][rule-1][{v}][{}][${v}]\n");
    g_assert_cmpint(int_at(json_node_get_object(parse_json(read_file("input"))), "fields", "v"), ==,
                    9);
}

static void test_a_value_is_never_code(void)
{
    const char *const *shells =
        ARGS("sh -c", "bash -Eeuc", "sh -c --", "sh -c -e -", "bash +c", "bash -euo pipefail -c",
             "bash -coO pipefail extglob +x", "sh -c '$@' - env sh -c");
    for (; *shells; shells++) {
        const struct outcome *outcome =
            run_on("v,name\n9,$(touch x)\n9,plain\n",
                   format("row.v > 5 : run(command=\"%s 'echo {name}'\")", *shells));
        assert_contains(outcome->err, "the shell would take the text of {name} for code");
        g_assert_cmpint(counter(outcome, "started"), ==, 1);
    }
    const struct outcome *outcome = run_on(
        "v,name\n9,$(touch x)\n", "row.v > 5 : run(command=\"bash -Eeuc -- 'echo $1' - {name}\")");
    g_assert_cmpstr(outcome->out, ==, "$(touch x)\n");
    g_assert_false(g_file_test("x", G_FILE_TEST_EXISTS));
    assert_status(run_pavcore("-i", "in.csv", "-r", "row.v > 5 : run(command={name})"), 2);
}

static void test_failures(void)
{
    const struct outcome *outcome = run_on("v\n9\n", "row.v > 5 : run(command=\"echo {pid}\")");
    assert_contains(outcome->err, "echo was not run: the finding has no {pid}");
    g_assert_cmpint(counter(outcome, "started"), ==, 0);
    write_script("echo oops >&2; exit 3");
    outcome = run_on("v\n9\n", "row.v > 5 : run(command=./script)");
    assert_contains(outcome->err, "./script exited with status 3: oops");
    g_assert_cmpint(counter(outcome, "failed"), ==, 1);
    assert_status(run_pavcore("-i", "in.csv", "-r", "row.v > 5 : run(command=./missing)"), 2);
    assert_status(run_pavcore("-i", "in.csv", "-r", "row.v > 5 : run(command=\"\")"), 2);
}

static void test_limits(void)
{
    write_script("mkdir lock || echo overlap; sleep 0.05; rmdir lock; echo $1");
    const struct outcome *outcome =
        run_on("v\n1\n2\n3\n4\n5\n",
               "row.v > 0 : run(command=\"./script {v}\", max-copies=1, max-runs=3, interval=1h)");
    g_assert_cmpstr(outcome->out, ==, "1\n2\n3\n");
    g_assert_cmpint(counter(outcome, "suppressed"), ==, 2);

    outcome = run_on("v\n1\n", "row.v > 0 : run(command=\"seq 200000\")");
    g_assert_cmpuint(strlen(outcome->out), <, 70000);
    g_assert_cmpint(counter(outcome, "failed"), ==, 0);
}

static void test_states(void)
{
    const char *rule = "row.v > 5 for 0s : run(command=\"echo {state}\", max-copies=1";
    g_assert_cmpstr(run_on("v\n9\n9\n1\n", format("%s)", rule))->out, ==, "firing\n");
    g_assert_cmpstr(run_on("v\n9\n9\n1\n", format("%s, resolved=true)", rule))->out, ==,
                    "firing\nresolved\n");
}

#define DAEMON                                                                                     \
    "(setsid sh -c 'echo $$ >daemon; exec sleep 600' &); until [ -s daemon ]; do sleep 0.01; "     \
    "done\n"

static void test_no_orphans(void)
{
    write_script(DAEMON "sleep 600 & echo $! >background");
    run_on("v\n1\n", "row.v > 0 : run(command=./script, timeout=3min)");
    g_assert_false(is_running("daemon"));
    g_assert_false(is_running("background"));

    write_script("trap '' TERM; sleep 600");
    assert_contains(run_on("v\n1\n", "row.v > 0 : run(command=./script, timeout=200ms)")->err,
                    "took longer than `timeout`");
}

static void test_no_orphans_after_sigkill(void)
{
    write_script(DAEMON "echo ready >>log; sleep 600");
    write_file("log", "");
    struct process *pavcore = start_pavcore("-i", write_file("in.csv", "v\n1\n"), "-r",
                                            "row.v > 0 : run(command=./script, timeout=1h)");
    wait_for_text("log", "ready");
    kill(pavcore->pid, SIGKILL);
    wait_for_exit(pavcore);
    assert_shell("timeout 180 sh -c 'while kill -0 $(cat daemon); do sleep 0.05; done'");
}

static void test_user(void)
{
    if (!need_root())
        return;
    g_setenv("HOOK_TOKEN", "s3cr3t", TRUE);
    const struct outcome *outcome = run_on(
        "v\n1\n",
        "row.v > 0 : run(command=\"cat /proc/self/status /proc/self/environ -\", user=nobody)");
    assert_contains(outcome->out, "Uid:\\t65534\\t65534");
    assert_contains(outcome->out, "CapEff:\\t0000000000000000");
    assert_contains(outcome->out, "SigBlk:\\t0000000000000000");
    assert_contains(outcome->out, "\"detector\": \"rule-1\"");
    assert_lacks(outcome->out, "s3cr3t");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/run/a-field-stays-one-argument", test_a_field_stays_one_argument);
    add_test("/run/a-value-is-never-code", test_a_value_is_never_code);
    add_test("/run/failures", test_failures);
    add_test("/run/limits", test_limits);
    add_test("/run/states", test_states);
    add_test("/run/no-orphans", test_no_orphans);
    add_test("/run/no-orphans-after-sigkill", test_no_orphans_after_sigkill);
    add_test("/run/user", test_user);
    return g_test_run();
}
