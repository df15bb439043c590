/* Plugins that are broken, unsafe or in breach of the contract. */
#include "../e2e/core.h"

#include <signal.h>

#define FAULTY build_path("tests/sdk/faulty.so")
#define use_faulty() run_core("--plugin-dir", "mine", "-r", "numbers isAnomaly faulty : observer")

static void install_faulty(const char *fault)
{
    assert_shell(format("install -D -m 755 %s mine/faulty.so", FAULTY));
    g_setenv("FAULT", fault, TRUE);
}

static void check_refusal(const char *cause)
{
    const struct outcome *outcome = use_faulty();
    assert_contains(outcome->err, cause);
    assert_contains(outcome->err, "faulty.so");
    assert_status(outcome, 2);
    /* This asks every plugin that it has not loaded yet whether it offers the event. */
    assert_status(
        run_pavcore("--plugin-dir", "mine", TEST_PLUGINS, "-r", "numbers > 98 : Print CallStack"),
        0);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"abi", "built for ABI version 99, and this pavcore has version 1"},
        {"no-consume", "lacks the callback `consume`"},
        {"reserved-key", "\"where\" has a name that the core reserves"},
        {"crash-on-load", "it crashed with SIGABRT as it loaded"},
        {"exit-on-load", "it ended the process as it loaded"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        install_faulty(cases[i][0]);
        check_refusal(cases[i][1]);
    }
    assert_shell("echo 'int other;' | cc -shared -fPIC -x c - -o mine/faulty.so");
    check_refusal("does not export the symbol pav_plugin_entry");
    assert_shell(
        "cp mine/faulty.so libgone.so && echo 'int x;' | "
        "cc -shared -fPIC -x c - -Wl,--no-as-needed -L. -lgone -o mine/faulty.so && rm libgone.so");
    check_refusal("libgone.so: cannot open shared object file");
}

static void test_permissions(void)
{
    install_faulty("");
    assert_shell("chmod o+w mine/faulty.so");
    check_refusal("faulty.so is writable by anyone");
    assert_shell("chmod o-w mine/faulty.so && chmod o+w mine");
    check_refusal("mine is writable by anyone");
    assert_shell("chmod +t mine");
    g_assert_cmpuint(count_findings(use_faulty()), ==, 100);
}

static void test_search_path(void)
{
    install_faulty("");
    const char *run =
        format("pavcore --plugin-dir %s -r 'numbers isAnomaly faulty'", build_path("tests/e2e"));
    assert_status(run_shell(format("cd mine && PAVCORE_PLUGIN_PATH=.:: %s", run)), 2);
    assert_status(run_shell(format("PAVCORE_PLUGIN_PATH=$PWD/mine %s", run)), 0);
}

static void test_duplicate_names(void)
{
    install_faulty("");
    assert_shell("cp -r mine theirs");
    const struct outcome *outcome = run_core("--plugin-dir", "mine", "--plugin-dir", "theirs", "-r",
                                             "numbers isAnomaly faulty");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "duplicate name");
    assert_contains(outcome->err, "theirs/faulty.so");

    assert_shell("cp mine/faulty.so mine/threshold.so");
    outcome = run_core("--plugin-dir", "mine", "-r", "numbers > 98");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    assert_contains(outcome->err, "duplicate of the bundled");
}

static void test_crash_names_the_plugin(void)
{
    install_faulty("crash");
    const struct outcome *outcome = use_faulty();
    assert_status(outcome, 128 + SIGABRT);
    assert_contains(outcome->err, "the plugin faulty (");
}

static void test_truncated_file_is_named_as_the_cause(void)
{
    install_faulty("past-end");
    const char *run = format("ASAN_OPTIONS=handle_sigbus=0 pavcore --plugin-dir mine "
                             "--plugin-dir %s -r 'numbers isAnomaly faulty'",
                             build_path("tests/e2e"));
    assert_contains(run_shell(run)->err, "crashed with SIGBUS: a file was cut short");
}

static void test_findings_are_completed_from_their_row(void)
{
    install_faulty("own-value");
    JsonObject *finding =
        finding_at(run_core("--plugin-dir", "mine", "-r", "numbers isAnomaly faulty by parity"), 0);
    g_assert_cmpint(int_at(finding, "value"), ==, -7);
    g_assert_cmpstr(text_at(finding, "severity"), ==, "critical");
    g_assert_cmpstr(text_at(finding, "event"), ==, "numbers");
    g_assert_cmpfloat_with_epsilon(double_at(finding, "time"), 0.099, 0.05);
}

static void test_a_detector_cannot_publish_private_fields(void)
{
    install_faulty("pries");
    JsonObject *fields =
        json_node_get_object(member_at(finding_at(use_faulty(), 0), ARGS("fields")));
    g_assert_true(json_object_has_member(fields, "parity"));
    g_assert_false(json_object_has_member(fields, "data"));
}

static void test_functions(void)
{
    install_faulty("");
    const struct outcome *outcome =
        run_core("--plugin-dir", "mine", "-r", "faulty(numbers, level=2)", "--fail");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "100 events seen, 0 lost, 0 found");

    static const char *const mistakes[][3] = {
        {"", "faulty(numbers, level=high)", "level cannot be \"high\""},
        {"", "faulty(numbers, levl=1)", "did you mean \"level\"?"},
        {"", "faulty(numbers, by=parity)", "unknown key \"by\""},
        {"", "faulty()", "needs an event between its parentheses"},
        {"calls-itself", "faulty(numbers)", "call itself without end"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        install_faulty(mistakes[i][0]);
        outcome = run_core("--plugin-dir", "mine", "-r", mistakes[i][1]);
        assert_contains(outcome->err, mistakes[i][2]);
        assert_status(outcome, 2);
    }
}

static void test_absent_plugin_names_its_package(void)
{
    assert_shell(format("mkdir plugins && cp %s . && cp %s plugins", build_path("pavcore"),
                        build_path("plugins/catalog")));
    const struct outcome *outcome =
        run_program("./pavcore", "-c", write_file("p.yaml", "actions: [influx]"));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "install the package pavcore-influx");

    outcome = run_program("./pavcore", "--list-plugins");
    assert_status(outcome, 0);
    assert_contains(strstr(outcome->out, "actions:"),
                    "influx       Not installed; it is in the package pavcore-influx\n");
    g_assert_cmpstr(outcome->err, ==, "");
}

static void test_checker_names_each_breach(void)
{
    static const char *const cases[][2] = {
        {"abi", "ABI version 99"},
        {"bad-default", "level cannot be \"high\""},
        {"silent-error", "`create` returned PAV_ERROR without giving host->fail a reason"},
        {"bad-function", "`create` returned PAV_ERROR without"},
        {"odd-status", "`create` returned 42"},
        {"undeclared-option", "the option \"undeclared\", which it does not declare"},
        {"late-subscription", "host->subscribe in `consume`"},
        {"no-size", "struct pav_finding whose `size` is 0"},
        {"leak", "still held rows"},
        {"skips-first", "change with the size of the batches"},
        {"backwards", "out of time order"},
        {"unterminated", "no NUL"},
        {"crash", "crashed with SIGABRT"},
        {"exit", "ended the process"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("FAULT", cases[i][0], TRUE);
        const struct outcome *outcome = run_program(build_path("pavcore"), "--test-plugin", FAULTY);
        assert_contains(outcome->out, cases[i][1]);
        assert_status(outcome, 1);
    }
    g_unsetenv("FAULT");
    assert_status(run_program(build_path("pavcore"), "--test-plugin", FAULTY), 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/loader/refusals", test_refusals);
    add_test("/loader/permissions", test_permissions);
    add_test("/loader/search-path", test_search_path);
    add_test("/loader/duplicate-names", test_duplicate_names);
    add_test("/loader/crash-names-the-plugin", test_crash_names_the_plugin);
    add_test("/loader/truncated-file-is-named-as-the-cause",
             test_truncated_file_is_named_as_the_cause);
    add_test("/loader/findings-are-completed-from-their-row",
             test_findings_are_completed_from_their_row);
    add_test("/loader/a-detector-cannot-publish-private-fields",
             test_a_detector_cannot_publish_private_fields);
    add_test("/loader/functions", test_functions);
    add_test("/loader/absent-plugin-names-its-package", test_absent_plugin_names_its_package);
    add_test("/loader/checker-names-each-breach", test_checker_names_each_breach);
    return g_test_run();
}
