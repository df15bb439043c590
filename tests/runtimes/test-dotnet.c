/* .NET frames in the kernel's stacks. Those of the runtime's own events are tested with eventpipe.
 */
#include "driver.h"

#include <signal.h>

static void check_write(const struct process *program)
{
    JsonObject *finding = catch_write(program, NULL);
    const char *stack = stack_of(finding);
    assert_contains(stack, " < System.IO.RandomAccess.WriteAtOffset < ");
    assert_contains(stack, " < Paths.Größe < Paths.Frameless < Paths+Writer.Compare < "
                           "System.Array.BinarySearch < ");
    assert_contains(stack, " < Paths.Save < Paths.Obey < Paths.Main < ");
    g_assert_false(json_object_has_member(finding, "stack_truncated"));
}

static void test_write(void)
{
    if (!need_root())
        return;
    for (const char *const *sdk = runtime_folders("dotnet-*"); *sdk; sdk++) {
        struct process *program = start_dotnet(*sdk, "");
        const char *files = run_shell("ls tmp")->out;
        check_write(program); /* Its methods are new, */
        check_write(program); /* and now they are in the rundown. */
        g_assert_cmpstr(run_shell("ls tmp")->out, ==, files);
        assert_status(wait_for_exit(program), 0);
    }
}

static void test_profile(void)
{
    if (!need_root())
        return;
    for (const char *const *sdk = runtime_folders("dotnet-*"); *sdk; sdk++) {
        struct process *program = start_dotnet(*sdk, "");
        tell(program, "work 1000");
        check_profile(program, "work 150000");
        assert_status(wait_for_exit(program), 0);
    }
}

static void test_diagnostics_off(void)
{
    const char *const *sdks = need_root() ? runtime_folders("dotnet-*") : NULL;
    if (!sdks || !*sdks)
        return;
    struct process *program = start_dotnet(*sdks, "DOTNET_EnableDiagnostics=0");
    JsonObject *finding = catch_write(program, NULL);
    assert_lacks(stack_of(finding), "Paths");
    assert_contains(text_at(finding, "stack_note"),
                    "restart it without DOTNET_EnableDiagnostics=0");
    assert_status(wait_for_exit(program), 0);
}

/* The annotator holds a stack of the first source until the run ends. */
static void test_reload_ends_the_session(void)
{
    const char *const *sdks = need_root() ? runtime_folders("dotnet-*") : NULL;
    if (!sdks || !*sdks)
        return;
    const char *rules = "actions: [{plugin: annotator, hold: 9, limit: 1ms}]\nrules:\n"
                        "- 'syscalls:sys_enter_pwrite64.count > 500000 : annotator, stack'\n"
                        "- 'syscalls:sys_enter_write.count > 500000 : annotator, stack'\n";
    struct process *program = start_dotnet(*sdks, "");
    struct process *pavcore =
        attach(program, "--plugin-dir", build_path("tests/e2e"), "-c", write_file("p.yaml", rules));
    tell(program, "write 1000000");
    wait_for_text(pavcore->out_path, "Paths.Save");
    const char *listener =
        run_shell(
            format("grep -lx dotnet-methods /proc/%d/task/*/comm | tr -d '\\n'", pavcore->pid))
            ->out;
    assert_contains(listener, "/comm");
    write_file("p.yaml", format("%s- syscalls:sys_enter_sync\n", rules));
    kill(pavcore->pid, SIGHUP);
    wait_for_text(pavcore->err_path, "reloaded:");
    assert_shell(format("timeout 60 sh -c 'while [ -e %s ]; do sleep 0.02; done'", listener));
    detach(pavcore);
    assert_status(wait_for_exit(program), 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/dotnet-stacks/write", test_write);
    add_test("/dotnet-stacks/profile", test_profile);
    add_test("/dotnet-stacks/diagnostics-off", test_diagnostics_off);
    add_test("/dotnet-stacks/reload-ends-the-session", test_reload_ends_the_session);
    return g_test_run();
}
