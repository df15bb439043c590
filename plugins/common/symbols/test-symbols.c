/* Stacks of real programs, live and recorded, and the parts that need no kernel. */
#include <glib/gstdio.h>

#include "common/symbols/binary.h"
#include "common/symbols/space.h"
#include "common/symbols/walks.h"
#include "harness.h"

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
    const char *source = read_file(source_path("plugins/common/symbols/workloads/frames.cpp"));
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
                                       source_path("plugins/common/symbols/workloads/frames.cpp"))),
                      0);
        assert_journal(watch("./built"));
    }
}

static void test_kernel_frames(void)
{
    if (!need_root())
        return;
    const struct outcome *outcome =
        run_pavcore("-r", "sched:sched_process_exit : stack", "--", workload("frames"));
    assert_contains(stack_of(only_finding(outcome)), "do_exit < ");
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

static void test_names(void)
{
    const char *const cases[][2] = {
        {"_ZN4shop4Cart3addEi", "shop::Cart::add"},
        {"_ZN4shop5labelB5cxx11Ev.isra.0.cold", "shop::label"},
        {"_ZN3std2io5stdio6_print17h0123456789abcdefE", "std::io::stdio::_print"},
        {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
         "core::ptr::drop_in_place<u8>"},
        {"_RNvNtCs1234_7mycrate5cache6lookup", "mycrate::cache::lookup"},
        {"pthread_create@@GLIBC_2.34", "pthread_create"},
        {"parse.constprop.0", "parse"},
        {"net/http.(*conn).serve", "net/http.(*conn).serve"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(keep(symbol_name(cases[i][0], false)), ==, cases[i][1]);
}

static void test_overlapping_mappings(void)
{
    struct space *before = space_map(space_new(), &(struct region){0x1000, 0x9000, 0x100000});
    struct space *after = space_map(space_ref(before), &(struct region){0x3000, 0x4000, 0});
    g_assert_cmphex(space_find(before, 0x3000)->offset, ==, 0x100000);
    g_assert_cmphex(space_find(after, 0x2fff)->end, ==, 0x3000);
    g_assert_cmphex(space_find(after, 0x3000)->offset, ==, 0);
    g_assert_cmphex(space_find(after, 0x4000)->offset, ==, 0x103000);
    g_assert_null(space_find(after, 0x9000));
    g_assert_null(space_find(after, 0xfff));
    space_unref(before);
    space_unref(after);
}

static bool is_remembered(struct walks *walks, const struct arch *arch, const struct scene *scene)
{
    struct pav_stack *walk = walks_find(walks, arch, scene);
    if (walk)
        walk->release(walk);
    return walk != NULL;
}

static void test_remembered_walks(void)
{
    enum { TOP = 0x7000, SAVED_FRAME_POINTER = 0, RETURN_ADDRESS = 1, LOCAL = 2 };
    const struct arch *arch = arch_by_name("x86_64");
    uint64_t registers[ARCH_MAX_REGISTERS], memory[] = {0x7100, 0x1234, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(registers); i++)
        registers[i] = TOP;
    struct capture capture = {.register_mask = arch_sample_mask(arch),
                              .registers = registers,
                              .memory = memory,
                              .memory_size = sizeof memory};
    struct scene scene = {capture, space_new(), space_new()};

    struct trail trail = {0};
    struct unwinder unwinder;
    g_assert_true(unwinder_init(&unwinder, arch, &capture, &trail));
    g_assert_cmpint(unwind_by_frame_pointer(&unwinder), ==, UNWIND_MOVED);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GArray) own = g_array_new(FALSE, FALSE, sizeof(struct pav_frame));
    struct pav_stack *walk = walk_new(&(struct draft){frames, own}, 0, NULL);
    struct walks *walks = walks_new();
    walks_add(walks, arch, &scene, &trail, walk);
    walk->release(walk);

    memory[LOCAL]++;
    memory[SAVED_FRAME_POINTER]++; /* It was restored, but never used. */
    g_assert_true(is_remembered(walks, arch, &scene));
    memory[RETURN_ADDRESS]++;
    g_assert_false(is_remembered(walks, arch, &scene));
    memory[RETURN_ADDRESS]--;
    g_assert_true(is_remembered(walks, arch, &scene));
    scene.user = space_map(scene.user, &(struct region){0x1000, 0x2000});
    g_assert_false(is_remembered(walks, arch, &scene));

    walks_free(walks);
    space_unref(scene.user);
    space_unref(scene.kernel);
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
    add_test("/symbols/remembered-walks", test_remembered_walks);
    add_test("/symbols/names", test_names);
    add_test("/symbols/overlapping-mappings", test_overlapping_mappings);
    return g_test_run();
}
