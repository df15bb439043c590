/* Pipeline files and the command line. */
#include "core.h"

static void test_whole_pipeline(void)
{
    const struct outcome *outcome =
        run_pipeline("version: 1\n"
                     "sources:\n"
                     "  - &base {plugin: numbers, name: a, count: 10}\n"
                     "  - {<<: *base, name: b}\n"
                     "detectors:\n"
                     "  - plugin: threshold\n"
                     "    name: long-form\n"
                     "    event: a\n"
                     "    field: wait [ms]\n"
                     "    op: '>'\n"
                     "    value: 2ms\n"
                     "    where: parity = even\n"
                     "    actions: [watcher]\n"
                     "actions:\n"
                     "  - {plugin: observer, name: watcher, events: [b]}\n"
                     "rules:\n"
                     "  - b.n > 8 : Print Alert, watcher\n"
                     "  - {name: off, rule: \"a\", enabled: false}\n"
                     "  - b.n < 3\n");
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "long-form", "findings"), ==, 2);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, 1);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-2", "findings"), ==, 3);
    g_assert_cmpint(int_at(outcome->stats, "actions", "watcher", "counters", "findings"), ==, 3);
    g_assert_cmpint(int_at(outcome->stats, "actions", "watcher", "counters", "rows"), ==, 10);
    g_assert_cmpuint(count_findings(outcome), ==, 6);
}

static void test_mistakes(void)
{
    static const char *const cases[][2] = {
        {"version: 1\nrulez: []",
         "p.yaml:2: unknown key \"rulez\" in the pipeline; did you mean \"rules\"?"},
        {"target: {command: ls | wc}\nrules: [x]", "p.yaml:1: command: no shell is run"},
        {"version: 2", "p.yaml:1: this pavcore reads only"},
        {"rules: []\nrules: []", "p.yaml:2: the key \"rules\" is repeated (first at p.yaml:1)"},
        {"sources:\n- plugin: numbrs",
         "p.yaml:2: unknown source \"numbrs\"; did you mean \"numbers\"?"},
        {"sources:\n- plugn: numbers",
         "p.yaml:2: this entry needs the key \"plugin\"; is \"plugn\""},
        {"sources:\n- plugin: numbers\n  cuont: 1",
         "p.yaml:3: unknown key \"cuont\" in the numbers source; did you mean \"count\"?"},
        {"sources:\n- plugin: numbers\n  count: many", "p.yaml:3: count cannot be \"many\""},
        {"sources:\n- plugin: numbers\n  count: 1.5", "whole number"},
        {"sources:\n- plugin: numbers\n  count: [1]", "p.yaml:3: count: expected a single value"},
        {"sources:\n- plugin: numbers\n  batch: 2000", "the most is 1024"},
        {"sources:\n- plugin: numbers\n  step: 100", "needs a unit of time"},
        {"sources:\n- plugin: numbers\n  mode: lat", "did you mean \"late\"?"},
        {"sources:\n- plugin: numbers\n  count: ${PAVCORE_UNSET}",
         "p.yaml:3: the environment variable PAVCORE_UNSET"},
        {"sources:\n- numbers\n- numbers", "p.yaml:3: the name \"numbers\" is repeated"},
        {"sources:\n  plugin: numbers", "p.yaml:1: sources: expected a list"},
        {"sources:\n\t- numbers", "not tabs"},
        {"sources: [numbers]\nrules:\n- numbers\n- numbers.m > 1 : alert",
         "p.yaml:4: rule `numbers.m > 1 : alert`: "},
        {"detectors:\n- plugin: threshold", "needs the key \"event\""},
        {"detectors:\n- plugin: threshold\n  event: numbers\n  field: sise",
         "p.yaml:4: threshold: numbers has no field"},
        {"detectors:\n- plugin: threshold\n  event: numbers\n  actions: [alrt]",
         "p.yaml:4: threshold: unknown action"},
        {"actions:\n- plugin: observer\n  events: [nothing]", "p.yaml:3: observer: unknown event"},
        {"target: {pid: 1, command: x}\nrules: [numbers]", "one of the keys"},
        {"target: {comand: x}", "did you mean \"command\"?"},
        {"rules: []\n---\nrules: []", "second document"},
        {"- numbers > 1", "--rules"},
        {"", "nothing to do"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_pipeline(cases[i][0]);
        assert_contains(outcome->err, cases[i][1]);
        assert_status(outcome, 2);
    }
}

static void test_command_line_mistakes(void)
{
    const struct {
        const char *const *arguments;
        const char *message;
    } cases[] = {
        {ARGS("--duraton", "1s"), "did you mean --duration?"},
        {ARGS("--duration", "30"), "needs a unit of time"},
        {ARGS("-r"), "needs a value"},
        {ARGS("--dur=1s"), "unknown option --dur=1s; did you mean --duration?"},
        {ARGS("-r", "x", "./program"), "a command goes after --"},
        {ARGS("-c", "profil"), "no bundled pipeline is called \"profil\""},
        {ARGS("-c", "absent.yaml"), "absent.yaml: cannot read it"},
        {ARGS("-i", "absent.data"), "absent.data: cannot open it"},
        {ARGS("-i", "."), "this folder holds nothing"},
        {ARGS("-r", "x", "--", "/etc/passwd"), "it is not executable"},
        {ARGS("--list-events", "absent*"), "no event matches \"absent*\""},
        {ARGS("-a", "-p", "1"), "there is one target"},
        {ARGS("-r", "x", "--", "./absent"), "cannot run \"./absent\""},
        {ARGS("-r", "x", "-p", "2147483646"), "no such process"},
        {ARGS("-r", "x", "-p", "no-process-of-this-name"), "no running process is called"},
        {ARGS(TEST_PLUGINS, "-r", "numbers", "--set", "alert.enabled=no"), "applies to one rule"},
        {ARGS("--set", "count=1"), "NAME.KEY=VALUE"},
        {ARGS(TEST_PLUGINS, "-r", "numbers", "--set", "numbrs.count=1"),
         "did you mean \"numbers\"?"},
        {ARGS(TEST_PLUGINS, "-r", "numbers", "--set", "numbers.cont=1"),
         "--set numbers.cont: unknown key"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = wait_for_exit(start_pavcore_with(cases[i].arguments));
        assert_contains(outcome->err, cases[i].message);
        assert_status(outcome, 2);
    }
}

static void test_later_files_and_set_override(void)
{
    write_file("base.yaml", "sources: [{plugin: numbers, count: 5, step: 1s}]\nrules: [numbers]");
    write_file("more.yaml", "sources: [{name: numbers, count: 7}]\nrules: [numbers > 5]");
    const struct outcome *outcome = run_core("-c", "base.yaml", "-c", "more.yaml");
    g_assert_cmpuint(count_findings(outcome), ==, 8);
    g_assert_cmpfloat(double_at(finding_at(outcome, 7), "time"), ==, 6);
    outcome = run_core("--set", "numbers.count=2", "-c", "base.yaml", "-c", "more.yaml");
    g_assert_cmpuint(count_findings(outcome), ==, 2);

    outcome = run_core("-r", "numbers > 0", "-r", "numbers > 0", "--set", "rule-1.value=97",
                       "--set", "threshold.value=98");
    g_assert_cmpstr(all_at(outcome, "detector"), ==, "rule-1 rule-1 rule-2");
    outcome = run_pipeline("sources: [{plugin: numbers, count: null}]\nrules: [numbers]");
    g_assert_cmpuint(count_findings(outcome), ==, 100);
}

static void test_environment(void)
{
    g_setenv("PAVCORE_COUNT", "3", TRUE);
    const struct outcome *outcome =
        run_pipeline("sources: [{plugin: numbers, count: '${PAVCORE_COUNT}'}]\n"
                     "target: {command: [echo, '$${HOME} $PATH']}\n"
                     "rules: ['numbers : observer']");
    g_assert_cmpuint(count_findings(outcome), ==, 3);
    g_assert_cmpstr(outcome->out, ==, "${HOME} $PATH\n");
}

static void test_check(void)
{
    const char *pipeline =
        "sources: [{plugin: numbers, token: hunter2}]\nrules: [numbers > 1, numbers < 0]";
    const struct outcome *outcome = run_pipeline(pipeline, "--check", "--", "touch", "started");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "filter of 2 clauses");
    assert_lacks(outcome->out, "hunter2");
    g_assert_false(g_file_test("started", G_FILE_TEST_EXISTS));
    outcome = run_pipeline(pipeline, "--check", "-r", "numbers > 5 : observer", "--set",
                           "observer.history=3");
    assert_contains(outcome->out, "no filter: rule-3 needs every event, for the history");
}

static void test_discovery(void)
{
    assert_contains(run_core("--list-plugins")->out, "numbers      Counts");
    assert_contains(run_core("--help-plugin", "numbers")->out,
                    "batch (integer, at least 1, at most 1024; default 1024)");
    assert_contains(run_core("--help-plugin", "CallStack")->out, "stack (action)");
    assert_contains(run_pipeline("sources: [numbers]", "--list-events", "num*")->out, "uint, B");
    assert_status(run_shell("pavcore --help >/dev/full"), 1);
    assert_contains(run_core("--help")->out, "--list-events [GLOB]");
}

static void test_limits(void)
{
    g_autoptr(GString) bomb = g_string_new("a0: &a0 [x, x]\n");
    for (int i = 1; i < 60; i++)
        g_string_append_printf(bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_contains(run_pipeline(bomb->str)->err, "counting those that aliases repeat");
    assert_contains(run_pipeline(keep(g_strnfill(1 << 20, '[')))->err, "levels deep");
    assert_contains(run_core("-c", "/dev/zero")->err, "it is over 4 MiB");
    assert_contains(run_core("-r", keep(g_strnfill(70000, 'a')))->err, "longer than 65536");
}

static void test_pasted_text(void)
{
    assert_contains(
        run_pipeline("rules:\n  // Slow ones\n  - numbers > 1\n  - rule: numbers\n")->err,
        "a comment starts with #");
    assert_contains(run_pipeline("version:\u00a01\nrules: [numbers]")->err, "no-break spaces");
}

static void test_messages_are_harmless(void)
{
    const struct outcome *outcome = run_pipeline("\"\\e[31m\": 1");
    assert_contains(outcome->err, "\\x1b[31m");
    assert_lacks(outcome->err, "\033");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/pipelines/whole-pipeline", test_whole_pipeline);
    add_test("/pipelines/mistakes", test_mistakes);
    add_test("/pipelines/command-line-mistakes", test_command_line_mistakes);
    add_test("/pipelines/later-files-and-set-override", test_later_files_and_set_override);
    add_test("/pipelines/environment", test_environment);
    add_test("/pipelines/check", test_check);
    add_test("/pipelines/discovery", test_discovery);
    add_test("/pipelines/limits", test_limits);
    add_test("/pipelines/pasted-text", test_pasted_text);
    add_test("/pipelines/messages-are-harmless", test_messages_are_harmless);
    return g_test_run();
}
