/* The JVM's own stack trace is the oracle. */
#include "driver.h"

/* As Paths prints them, outside the frames of the library's `write`. Counts the inlined ones. */
static const char *own_frames(JsonObject *finding, unsigned *n_inlined)
{
    JsonArray *stack = json_object_get_array_member(finding, "stack");
    GString *text = g_string_new(NULL);
    *n_inlined = 0;
    for (guint i = 0; i < json_array_get_length(stack); i++) {
        JsonObject *frame = json_array_get_object_element(stack, i);
        const char *function = json_object_get_string_member_with_default(frame, "function", "");
        if (!g_str_has_prefix(function, "Paths"))
            continue;
        g_assert_cmpstr(text_at(frame, "module"), ==, "[java]");
        g_string_append_printf(text, "at %s %s:%d\n", function, text_at(frame, "file"),
                               (int)int_at(frame, "line"));
        *n_inlined += json_object_has_member(frame, "inlined");
    }
    return keep(g_string_free(text, FALSE));
}

/* Returns how many frames were inlined. */
static unsigned check_write(const struct process *jvm)
{
    const char *printed;
    unsigned n_inlined;
    JsonObject *finding = catch_write(jvm, &printed);
    const char *expected = keep(g_strndup(printed, strstr(printed, "done ") - printed));
    g_assert_cmpstr(own_frames(finding, &n_inlined), ==, expected);
    assert_contains(stack_of(finding), " < Java_java_io_FileOutputStream_writeBytes < "
                                       "java.io.FileOutputStream.writeBytes < "
                                       "java.io.FileOutputStream.write < Paths.größe < ");
    assert_contains(stack_of(finding), " < JavaMain < ");
    assert_lacks(stack_of(finding), "JavaCalls::");
    g_assert_false(json_object_has_member(finding, "stack_truncated"));
    return n_inlined;
}

static void test_interpreted(void)
{
    if (!need_root())
        return;
    for (const char *const *jdk = runtime_folders("java-*"); *jdk; jdk++) {
        struct process *jvm = start_java(*jdk, "-Xint");
        g_assert_cmpuint(check_write(jvm), ==, 0);
        assert_status(wait_for_exit(jvm), 0);
    }
}

static void test_compiled(void)
{
    if (!need_root())
        return;
    for (const char *const *jdk = runtime_folders("java-*"); *jdk; jdk++) {
        struct process *jvm = start_java(*jdk, "-Xbatch -XX:-TieredCompilation");
        tell(jvm, "warm 12000");
        g_assert_cmpuint(check_write(jvm), >=, 2);
        assert_status(wait_for_exit(jvm), 0);
    }
}

static void test_unloaded_classes(void)
{
    if (!need_root())
        return;
    for (const char *const *jdk = runtime_folders("java-*"); *jdk; jdk++) {
        struct process *jvm = start_java(*jdk, "-Xint -XX:+UseSerialGC");
        struct process *pavcore =
            attach(jvm, "-r", "syscalls:sys_enter_write.count > 500000 : stack");
        for (int digit = 1; digit <= 4; digit++) {
            tell(jvm, format("visit %d", digit));
            wait_for_text(pavcore->audit_path, format("Paths$Visitor%d.run", digit));
        }
        g_assert_cmpuint(count_findings(detach(pavcore)), ==, 4);
        assert_status(wait_for_exit(jvm), 0);
    }
}

static void test_profile(void)
{
    if (!need_root())
        return;
    for (const char *const *jdk = runtime_folders("java-*"); *jdk; jdk++) {
        struct process *jvm = start_java(*jdk, "");
        tell(jvm, "work 10000");
        check_profile(jvm, "work 80000");
        assert_status(wait_for_exit(jvm), 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/hotspot/interpreted", test_interpreted);
    add_test("/hotspot/compiled", test_compiled);
    add_test("/hotspot/unloaded-classes", test_unloaded_classes);
    add_test("/hotspot/profile", test_profile);
    return g_test_run();
}
