/* Go programs, as the oldest and the newest toolchains build them. */
#include "harness.h"

#define SOURCE "plugins/stacks/tests/workloads/gopher.go"
#define STRIPPED "-ldflags='-s -w'"

static const char *toolchain; /* The `go` of the test that is running. */

static void build(const char *flags)
{
    assert_shell(format("CC=cc CGO_ENABLED=%d GOCACHE='%s' '%s' build %s -o gopher '%s'",
                        strstr(flags, "external") != NULL, build_path("tests/go-cache"), toolchain,
                        flags, source_path(SOURCE)));
}

static const struct outcome *watch(const char *rule, const char *mode)
{
    const struct outcome *outcome = run_pavcore("-r", rule, "--", "./gopher", mode);
    assert_status(outcome, 0);
    return outcome;
}

/* Those fields of the only finding. */
static const char *fields_of(const char *rule, const char *names)
{
    const struct outcome *outcome = watch(rule, "values");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    GString *text = g_string_new(NULL);
    g_auto(GStrv) each = g_strsplit(names, " ", 0);
    for (char **name = each; *name; name++)
        g_string_append_printf(text, " %s", all_at(outcome, "fields", *name));
    return keep(g_string_free(text, FALSE)) + 1;
}

static int64_t line_of(const char *marker)
{
    const char *text = read_file(source_path(SOURCE));
    int64_t line = 1;
    for (const char *at = strstr(text, format("LINE: %s", marker)); at > text; at--)
        line += *at == '\n';
    return line;
}

static JsonObject *frame_of(JsonObject *finding, const char *function)
{
    JsonArray *frames = json_object_get_array_member(finding, "stack");
    for (guint i = 0; i < json_array_get_length(frames); i++)
        if (g_strcmp0(text_at(json_array_get_object_element(frames, i), "function"), function) == 0)
            return json_array_get_object_element(frames, i);
    g_error("%s is not in %s", function, stack_of(finding));
}

static void check_stack(const char *flags)
{
    build(flags);
    const struct outcome *outcome = watch("syscalls:sys_enter_write.count > 64KiB : stack", "save");
    if (!need_user_frames(outcome))
        return;
    JsonObject *finding = finding_at(outcome, 0);
    assert_contains(stack_of(finding), "os.(*File).Write < main.put < main.save < main.main < "
                                       "runtime.main < runtime.goexit");
    assert_lacks(outcome->out, "missing");
    g_assert_true(json_object_has_member(frame_of(finding, "main.put"), "inlined"));
    g_assert_cmpint(int_at(frame_of(finding, "main.put"), "line"), ==, line_of("put"));
    g_assert_cmpint(int_at(frame_of(finding, "main.save"), "line"), ==, line_of("save"));
    assert_contains(text_at(frame_of(finding, "main.save"), "file"), "gopher.go");
}

static void check_stacks(void)
{
    check_stack("");
    check_stack(STRIPPED);
    check_stack("-buildmode=pie " STRIPPED);
}

static void check_values(void)
{
    build("");
    g_assert_cmpstr(
        fields_of("func:main.mixed", "name_len at_x at_y delta buf_len buf_cap arg1 arg4"), ==,
        "5 3 -4 -7 8 9 5 -7");
    g_assert_cmpstr(fields_of("return:main.mixed", "ret ret1"), ==, "17 0");
    g_assert_cmpstr(fields_of("func:main.many", "a i j arg9"), ==, "1 9 10 10");
    g_assert_cmpstr(fields_of("func:main.larger", "a b arg2"), ==, "2 42 42");
    g_assert_cmpstr(fields_of("func:main.(*cell).Use where c->uses == 5", "value times"), ==,
                    "6 7");

    build(STRIPPED);
    g_assert_cmpstr(fields_of("func:main.mixed", "arg1 arg2 arg6 arg7"), ==, "5 3 8 9");
    g_assert_cmpstr(fields_of("func:main.many", "arg0 arg8"), ==, "1 9");
    g_assert_cmpstr(fields_of("return:main.many", "ret ret1"), ==, "11 -2");
    g_assert_cmpstr(fields_of("func:main.larger", "arg1 arg2"), ==, "2 42");
    g_assert_cmpstr(all_at(watch("return:main.pick", "values"), "fields", "ret"), ==,
                    "13 11 17 5 23 2 31 7");

    const struct outcome *outcome = watch("func:main.pick", "trace");
    assert_contains(outcome->out,
                    format("goroutine %s [running]", all_at(outcome, "fields", "goroutine")));
}

/* Of the ten calls in each goroutine, the one at depth N returns the sum up to N. */
static void check_pairing(void)
{
    build(STRIPPED);
    g_assert_cmpuint(count_findings(watch("func:main.descend", "descend")), ==, 80);
    const struct outcome *outcome = watch("latency(func:main.descend) >= 20ms", "descend");
    g_assert_cmpuint(count_findings(outcome), ==, 80);
    for (guint i = 0; i < count_findings(outcome); i++) {
        int64_t depth = int_at(finding_at(outcome, i), "fields", "arg0");
        g_assert_cmpint(int_at(finding_at(outcome, i), "fields", "ret"), ==,
                        depth * (depth + 1) / 2);
    }
    g_assert_cmpuint(count_findings(watch("pending(func:main.descend)", "descend")), ==, 0);
    g_assert_cmpuint(count_findings(watch("latency(func:main.(*boxed).Add) >= 1ms", "wrapper")), ==,
                     8);
}

static void with_each_toolchain(void (*check)(void))
{
    if (!need_root() || !(toolchain = need_program("go")))
        return;
    check();
    for (const char *const *folder = runtime_folders("go-*"); *folder; folder++) {
        toolchain = format("%s/bin/go", *folder);
        check();
    }
}

static void test_stacks(void)
{
    with_each_toolchain(check_stacks);
}

/* Go's table then has no section of its own, and its code does not start with .text. */
static void test_linked_by_cc(void)
{
    if (need_root() && (toolchain = need_program("go")))
        check_stack("-buildmode=pie -ldflags='-s -w -linkmode=external'");
}

static void test_values(void)
{
    with_each_toolchain(check_values);
}

static void test_pairing(void)
{
    with_each_toolchain(check_pairing);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/go/stacks", test_stacks);
    add_test("/go/linked-by-cc", test_linked_by_cc);
    add_test("/go/values", test_values);
    add_test("/go/pairing", test_pairing);
    return g_test_run();
}
