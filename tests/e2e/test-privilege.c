/* What pavcore does with the privilege that it has, and what it keeps from others. */
#include "core.h"

#define WITH_CAPABILITIES "--inh-caps +sys_ptrace,+syslog --ambient-caps +sys_ptrace "
#define UNDER_SUDO "env SUDO_UID=65534 SUDO_GID=65534 "
#define IDENTITY "sh -c 'echo $(id -u) $(id -G) $HOME $USER $LOGNAME'"
#define NONE "0000000000000000"

/* Makes ./pavcore, which any user can reach wherever the checkout is. */
static bool install(void)
{
    if (!need_root())
        return false;
    assert_shell(
        format("chmod 755 . && install %s . && install -D -t plugins %s/catalog %s/exec.so "
               "%s/alert.so %s/threshold.so %s",
               build_path("pavcore"), build_path("plugins"), build_path("plugins"),
               build_path("plugins"), build_path("plugins"), build_path("tests/e2e/numbers.so")));
    write_file("p.yaml", "sources: [numbers]");
    assert_shell("chmod 644 p.yaml");
    return true;
}

static const char *output_of(const char *command)
{
    const struct outcome *outcome = run_shell(command);
    assert_status(outcome, 0);
    return outcome->out;
}

static void test_user(void)
{
    if (!install())
        return;
    const char *nobody = "65534 65534 /nonexistent nobody nobody\n";
    static const char *const commands[] = {
        "setpriv --groups 4,6 ./pavcore -c p.yaml --user nobody -- " IDENTITY,
        "./pavcore -c p.yaml --user 65534 -- " IDENTITY,
        UNDER_SUDO "./pavcore -c p.yaml --user sudo -- " IDENTITY,
        "./pavcore -c p.yaml -c user.yaml",
        "./pavcore -c p.yaml -c user.yaml -- " IDENTITY,
    };
    write_file("user.yaml", "target:\n  user: nobody\n  command: " IDENTITY);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_assert_cmpstr(output_of(commands[i]), ==, nobody);
    g_assert_cmpstr(output_of("./pavcore -c p.yaml -c user.yaml --user root -- id -u"), ==, "0\n");
}

static void test_supplementary_groups(void)
{
    if (!install())
        return;
    write_file("group", "one:x:4001:nobody\ntwo:x:4002:root\nthree:x:4003:daemon,nobody\n");
    g_assert_cmpstr(output_of("unshare --mount sh -c 'mount --bind group /etc/group && "
                              "./pavcore -c p.yaml --user nobody -- id -G'"),
                    ==, "65534 4001 4003\n");
}

static void test_mistaken_user(void)
{
    static const char *const cases[][2] = {
        {"--user no-such-user -- touch ran", "there is no user \"no-such-user\""},
        {"--user sudo -- touch ran", "SUDO_UID names no user"},
        {"--user root -p $$", "it needs a command"},
        {"-c user.yaml", "`user` needs a target that is a `command`"},
    };
    write_file("user.yaml", "target: {machine: true, user: root}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome =
            run_shell(format("env -u SUDO_UID pavcore -r x %s", cases[i][0]));
        assert_status(outcome, 2);
        assert_contains(outcome->err, cases[i][1]);
    }
    g_assert_false(g_file_test("ran", G_FILE_TEST_EXISTS));
}

static void test_user_needs_root(void)
{
    if (!install())
        return;
    const struct outcome *outcome =
        run_shell(RUN_AS_NOBODY "./pavcore -c p.yaml --user daemon -- id");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "only root can change the user");
    g_assert_cmpstr(outcome->out, ==, "");
}

static void test_note_under_sudo(void)
{
    if (!install())
        return;
    const struct outcome *outcome = run_shell(UNDER_SUDO "./pavcore -c p.yaml -- id -u");
    g_assert_cmpstr(outcome->out, ==, "0\n");
    assert_contains(outcome->err, "add --user sudo");
    assert_lacks(run_shell(UNDER_SUDO "./pavcore -c p.yaml --user root -- true")->err, "sudo");
    assert_lacks(run_shell("env -u SUDO_UID ./pavcore -c p.yaml -- true")->err, "sudo");
}

static void test_capabilities_are_not_passed_on(void)
{
    if (!install())
        return;
    const char *show = "grep -E '^Cap(Inh|Prm|Eff|Amb)' /proc/self/status";
    const char *none =
        "CapInh:\t" NONE "\nCapPrm:\t" NONE "\nCapEff:\t" NONE "\nCapAmb:\t" NONE "\n";
    g_assert_cmpstr(output_of(format(RUN_AS_NOBODY WITH_CAPABILITIES "%s", show)), !=, none);
    static const char *const starts[] = {
        RUN_AS_NOBODY WITH_CAPABILITIES "./pavcore",
        RUN_AS_NOBODY WITH_CAPABILITIES "./pavcore --user nobody",
        "setpriv --securebits +no_setuid_fixup " WITH_CAPABILITIES "./pavcore --user nobody",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        g_assert_cmpstr(output_of(format("%s -c p.yaml -- %s", starts[i], show)), ==, none);

    write_file("exec.yaml", "sources: [{plugin: exec, count: 1, command: grep -cE "
                            "'^Cap(Inh|Amb).*" NONE "' /proc/self/status}]");
    assert_shell("chmod 644 exec.yaml");
    assert_status(
        run_shell(RUN_AS_NOBODY WITH_CAPABILITIES "./pavcore -c exec.yaml -r 'exec == 2' --fail"),
        3);
}

static void test_perf_sees_the_first_call(void)
{
    if (!need_root())
        return;
    /* The dynamic loader makes these, before any code of the program. */
    const char *rule = "syscalls:sys_enter_brk";
    guint as_root = count_findings(run_pavcore("-r", rule, "--", "true"));
    const struct outcome *outcome = run_pavcore("-r", rule, "--user", "nobody", "--", "true");
    assert_status(outcome, 0);
    g_assert_cmpuint(as_root, >, 0);
    g_assert_cmpuint(count_findings(outcome), ==, as_root);
}

static void test_spans_of_another_user(void)
{
    if (!need_root())
        return;
    assert_shell(format("chmod 755 . && install %s step && mkdir -m 755 tmp && echo secret >secret",
                        build_path("pavcore-span")));
    const char *pavcore =
        "TMPDIR=$PWD/tmp pavcore -r span --set spans.save=kept.json --user nobody";
    assert_contains(
        run_shell(format("%s -- sh -c 'ln -s $PWD/secret $PAVCORE_SPANS'", pavcore))->err,
        "left no spans");
    g_assert_false(g_file_test("kept.json", G_FILE_TEST_EXISTS));

    assert_contains(
        output_of(format(UNDER_SUDO "%s -- ./step Build -- ./step Link -- true", pavcore)), "Link");
    assert_contains(read_file("kept.json"), "\"Link\"");
    g_assert_cmpstr(output_of("stat -c %u kept.json; ls tmp"), ==, "65534\n");
}

static void test_setuid_is_refused(void)
{
    if (!install())
        return;
    /* As the bits would leave the ids, but on any file system. */
    static const char *const ids[] = {"--ruid 65534", "--rgid 65534 --keep-groups"};
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        const struct outcome *outcome =
            run_shell(format("setpriv %s ./pavcore -c p.yaml -- touch ran", ids[i]));
        assert_contains(outcome->err, "refusing to run setuid or setgid");
        g_assert_cmpint(outcome->status, !=, 0);
    }
    g_assert_false(g_file_test("ran", G_FILE_TEST_EXISTS));
}

static void test_owner_of_a_plugin(void)
{
    if (!install())
        return;
    assert_shell("mkdir -p -m 755 above above/folder && mv plugins/numbers.so above/folder");
    const char *run = "./pavcore --plugin-dir above/folder -c p.yaml";
    static const char *const parts[] = {"above/folder/numbers.so", "above/folder", "above"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        assert_shell(format("chown nobody %s", parts[i]));
        const struct outcome *outcome = run_shell(format("env -u SUDO_UID %s", run));
        assert_status(outcome, 2);
        assert_contains(outcome->err, format("%s belongs to nobody", parts[i]));
        assert_shell(format(UNDER_SUDO "%s", run));
        assert_shell(format("setpriv --reuid 1 %s", run));
        assert_shell(format("chown root %s", parts[i]));
    }
    /* A user's own checkout, with or without sudo. */
    assert_shell(format("chown -R nobody . && env -u SUDO_UID %s -r 'numbers < 0'", run));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/privilege/user", test_user);
    add_test("/privilege/supplementary-groups", test_supplementary_groups);
    add_test("/privilege/mistaken-user", test_mistaken_user);
    add_test("/privilege/user-needs-root", test_user_needs_root);
    add_test("/privilege/note-under-sudo", test_note_under_sudo);
    add_test("/privilege/capabilities-are-not-passed-on", test_capabilities_are_not_passed_on);
    add_test("/privilege/perf-sees-the-first-call", test_perf_sees_the_first_call);
    add_test("/privilege/spans-of-another-user", test_spans_of_another_user);
    add_test("/privilege/setuid-is-refused", test_setuid_is_refused);
    add_test("/privilege/owner-of-a-plugin", test_owner_of_a_plugin);
    return g_test_run();
}
