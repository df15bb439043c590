/* Stacks of real programs, live and recorded, and the parts that need no kernel. */
#include <glib/gstdio.h>

#include "harness.h"
#include "stacks/frame-builder.h"
#include "stacks/module.h"
#include "stacks/stack-cache.h"

#define RULE "syscalls:sys_enter_write.count > 64KiB : Print CallStack"
#define JOURNAL "write < emit < store::Journal<int>::append < store::Journal<int>::commit < main"

static JsonObject *only_finding(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    return finding_at(outcome, 0);
}

#define watch(...) only_finding(run_pavcore("-r", RULE, "--", __VA_ARGS__))

static JsonObject *frame_of(JsonObject *finding, const char *function)
{
    JsonArray *stack = json_object_get_array_member(finding, "stack");
    for (guint i = 0; i < json_array_get_length(stack); i++) {
        JsonObject *frame = json_array_get_object_element(stack, i);
        if (g_str_equal(json_object_get_string_member_with_default(frame, "function", ""),
                        function))
            return frame;
    }
    g_error("no %s in %s", function, stack_of(finding));
}

static void assert_at_line(JsonObject *frame, const char *marker)
{
    const char *source = read_file(source_path("plugins/stacks/tests/workloads/frames.cpp"));
    gint64 line = 1;
    for (const char *at = strstr(source, marker); at > source; at--)
        line += *at == '\n';
    g_assert_true(g_str_has_suffix(text_at(frame, "file"), "frames.cpp"));
    g_assert_cmpint(int_at(frame, "line"), ==, line);
}

static void assert_journal(JsonObject *finding)
{
    assert_contains(stack_of(finding), JOURNAL);
    assert_at_line(frame_of(finding, "store::Journal<int>::append"), "the line of append");
    assert_at_line(frame_of(finding, "store::Journal<int>::commit"), "the line of commit");
}

static void test_inlined_and_demangled(void)
{
    if (!need_root())
        return;
    JsonObject *finding = watch(workload("frames"));
    assert_journal(finding);
    g_assert_true(g_str_has_suffix(stack_of(finding), "< _start"));
    g_assert_cmpstr(text_at(frame_of(finding, "emit"), "module"), ==, "frames");
}

static void test_other_ways_to_build(void)
{
    if (!need_root() || !need_program("g++"))
        return;
    const char *const options[] = {"-gdwarf-4 -no-pie -fno-asynchronous-unwind-tables",
                                   "-gsplit-dwarf -gz"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        assert_status(run_shell(format("g++ -O2 -g %s -o built '%s'", options[i],
                                       source_path("plugins/stacks/tests/workloads/frames.cpp"))),
                      0);
        assert_journal(watch("./built"));
    }
}

static void test_kernel_frames(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "sched:sched_process_exec : stack", "--", workload("frames"));
    assert_contains(stack_of(only_finding(outcome)), "bprm_execve < ");
}

static void test_signal_handler(void)
{
    if (!need_root())
        return;
    const char *stack = stack_of(watch(workload("frames"), "signal"));
    assert_contains(stack, "emit < on_signal < ");
    assert_contains(stack, "raise < interrupted < main");
}

static void test_deeper_than_the_copy(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore("-r", RULE, "--", workload("frames"), "deep");
    assert_contains(stack_of(only_finding(outcome)), "emit < nest < nest < nest");
    assert_contains(outcome->out, "deeper than the copy taken of it; raise perf.stack-size");
}

static void test_libraries_at_one_address(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", RULE, "--", workload("frames"), "libraries",
                    workload("libvisitor-first.so"), workload("libvisitor-second.so"));
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    assert_contains(stack_of(finding_at(outcome, 0)), "emit < first < visit < load_in_turn < main");
    assert_contains(stack_of(finding_at(outcome, 1)),
                    "emit < second < visit < load_in_turn < main");
}

static void test_generated_code(void)
{
    if (!need_root())
        return;
    JsonObject *finding = watch(workload("frames"), "generated");
    g_unlink(format("/tmp/perf-%d.map", (int)int_at(finding, "pid")));
    assert_contains(stack_of(finding), "emit < JS:*render app.js:7 < run_generated_code < main");
}

static void test_vdso(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome = run_pavcore("-r", "syscalls:sys_enter_clock_gettime : stack",
                                                "--", workload("frames"), "vdso");
    assert_contains(stack_of(only_finding(outcome)), "clock_gettime < ask_time < main");
    assert_contains(outcome->out, "[vdso]");
}

static void test_debug_file(void)
{
    if (!need_root())
        return;
    assert_status(run_shell(format("cp '%s' app && mkdir .debug && "
                                   "objcopy --only-keep-debug app .debug/app.debug && strip app && "
                                   "objcopy --add-gnu-debuglink=.debug/app.debug app",
                                   workload("frames"))),
                  0);
    assert_journal(watch("./app"));

    assert_status(run_program("cp", workload("frames-framed"), ".debug/app.debug"), 0);
    const char *stack = stack_of(watch("./app"));
    assert_lacks(stack, "commit");
    assert_contains(stack, "__libc_start_main");
}

/* Records ./app into perf.data. */
static bool record(const char *program, const char *options)
{
    if (!need_root() || !need_program("perf"))
        return false;
    assert_status(run_shell(format("cp '%s' app && perf record -N -q %s -o perf.data "
                                   "-e syscalls:sys_enter_write ./app",
                                   workload(program), options)),
                  0);
    return true;
}

static void test_frame_pointers(void)
{
    if (record("frames-framed", "-g"))
        assert_journal(only_finding(run_pavcore("-i", "perf.data", "-r", RULE)));
}

static void test_no_frame_pointers(void)
{
    /* A chain of one frame is what the kernel gives when the register holds no address. */
    if (record("frames", "--call-graph fp,1"))
        assert_contains(run_pavcore("-i", "perf.data", "-r", RULE)->out, "no frame pointers");
}

static void test_another_build(void)
{
    if (!record("frames", "--call-graph dwarf --buildid-all"))
        return;
    assert_journal(only_finding(run_pavcore("-i", "perf.data", "-r", RULE)));

    /* Overwritten in place, so that only the build id tells. */
    assert_status(run_shell(format("mkdir -p \"kept$PWD\" && cp app \"kept$PWD\" && cat '%s' >app",
                                   workload("frames-framed"))),
                  0);
    const struct outcome *outcome = run_pavcore("-i", "perf.data", "-r", RULE);
    assert_lacks(stack_of(only_finding(outcome)), "emit");
    assert_contains(outcome->out, "its build id differs");
    assert_journal(
        only_finding(run_pavcore("-i", "perf.data", "-r", RULE, "--set", "perf-data.symfs=kept")));
}

static void test_replaced_with_no_build_id(void)
{
    if (!record("frames", "--call-graph dwarf --no-buildid"))
        return;
    assert_journal(only_finding(run_pavcore("-i", "perf.data", "-r", RULE)));
    assert_status(run_shell(format("cp '%s' app", workload("frames-framed"))), 0);
    assert_contains(run_pavcore("-i", "perf.data", "-r", RULE)->out, "it has been replaced");
    assert_status(run_shell(format("cp -p '%s' new && mv new app", workload("frames-framed"))), 0);
    assert_lacks(stack_of(only_finding(run_pavcore("-i", "perf.data", "-r", RULE))), "emit");
}

static void test_overlapping_mappings(void)
{
    struct module wide = {0}, narrow = {0};
    struct space *before =
        space_map(space_new(), &(struct region){0x1000, 0x9000, 0x100000, &wide});
    struct space *after =
        space_map(space_ref(before), &(struct region){0x3000, 0x4000, 0, &narrow});
    g_assert_cmphex(space_find(before, 0x3000)->offset, ==, 0x100000);
    g_assert_cmphex(space_find(after, 0x2fff)->end, ==, 0x3000);
    g_assert_cmphex(space_find(after, 0x3000)->offset, ==, 0);
    g_assert_cmphex(space_find(after, 0x4000)->offset, ==, 0x103000);
    g_assert_null(space_find(after, 0x9000));
    g_assert_null(space_find(after, 0xfff));
    space_unref(before);
    g_assert_cmpuint(wide.n_regions, ==, 2);
    space_unref(after);
    g_assert_cmpuint(wide.n_regions + narrow.n_regions, ==, 0);
}

static bool is_cached(struct stack_cache *cache, const struct arch *arch,
                      const struct sample_context *sample)
{
    struct pav_stack *walk = stack_cache_find(cache, arch, sample);
    if (walk)
        walk->release(walk);
    return walk != NULL;
}

static void test_stack_cache(void)
{
    enum { TOP = 0x7000, SAVED_FRAME_POINTER = 0, RETURN_ADDRESS = 1, LOCAL = 2 };
    const struct arch *arch = arch_by_name("x86_64");
    uint64_t registers[ARCH_MAX_REGISTERS], memory[] = {0x7100, 0x1234, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        registers[i] = TOP;
    struct pav_capture capture = {.register_mask = arch_sample_mask(arch),
                                  .registers = registers,
                                  .memory = memory,
                                  .memory_size = sizeof memory};
    struct sample_context sample = {capture, space_new(), space_new()};

    struct cache_key key = {0};
    struct unwinder unwinder;
    g_assert_true(unwinder_init(&unwinder, arch, &capture, &key));
    g_assert_cmpint(unwind_by_frame_pointer(&unwinder), ==, UNWIND_MOVED);
    struct frame_builder builder;
    frame_builder_init(&builder);
    struct pav_stack *walk = frame_builder_finish(&builder, &sample);
    frame_builder_clear(&builder);
    struct stack_cache *cache = stack_cache_new();
    stack_cache_add(cache, arch, &sample, &key, walk);
    walk->release(walk);

    memory[LOCAL]++;
    memory[SAVED_FRAME_POINTER]++; /* It was restored, but never used. */
    g_assert_true(is_cached(cache, arch, &sample));
    memory[RETURN_ADDRESS]++;
    g_assert_false(is_cached(cache, arch, &sample));
    memory[RETURN_ADDRESS]--;
    g_assert_true(is_cached(cache, arch, &sample));
    struct module module = {0};
    sample.user = space_map(sample.user, &(struct region){0x1000, 0x2000, 0, &module});
    g_assert_false(is_cached(cache, arch, &sample));

    stack_cache_free(cache);
    space_unref(sample.user);
    space_unref(sample.kernel);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/symbols/inlined-and-demangled", test_inlined_and_demangled);
    add_test("/symbols/other-ways-to-build", test_other_ways_to_build);
    add_test("/symbols/kernel-frames", test_kernel_frames);
    add_test("/symbols/signal-handler", test_signal_handler);
    add_test("/symbols/deeper-than-the-copy", test_deeper_than_the_copy);
    add_test("/symbols/libraries-at-one-address", test_libraries_at_one_address);
    add_test("/symbols/generated-code", test_generated_code);
    add_test("/symbols/vdso", test_vdso);
    add_test("/symbols/debug-file", test_debug_file);
    add_test("/symbols/frame-pointers", test_frame_pointers);
    add_test("/symbols/no-frame-pointers", test_no_frame_pointers);
    add_test("/symbols/another-build", test_another_build);
    add_test("/symbols/replaced-with-no-build-id", test_replaced_with_no_build_id);
    add_test("/symbols/stack-cache", test_stack_cache);
    add_test("/symbols/overlapping-mappings", test_overlapping_mappings);
    return g_test_run();
}
