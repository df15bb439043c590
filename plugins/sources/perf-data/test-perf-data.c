/* The perf-data source on other people's recordings, and on fresh ones of the `writer` workload. */
#include <glib/gstdio.h>

#include "harness.h"

#define WRITE "syscalls:sys_enter_write"
#define LARGE_WRITE WRITE ".count > 64KiB : Print CallStack"
/* Large enough that perf itself loses nothing. */
#define RECORD "perf record -q -N -m 8M -e " WRITE " "
#define DWARF "--call-graph dwarf,4096 "

static bool need_perf(void)
{
    return need_root() && need_program("perf");
}

static void record(const char *options, const char *mode)
{
    assert_status(run_shell(format(RECORD "%s -- '%s' %s", options, workload("writer"), mode)), 0);
}

static const struct outcome *run_on_pipe(const char *producer, const char *rule)
{
    return run_shell(format("%s | pavcore -i - -r '%s'", producer, rule));
}

static void test_public_recordings(void)
{
    const char *expected = need_shared("data/public/traces/expected.json");
    if (!expected)
        return;
    JsonArray *files = json_node_get_array(parse_json(read_file(expected)));
    guint n_read = 0;
    for (guint i = 0; i < json_array_get_length(files); i++) {
        JsonObject *file = json_array_get_object_element(files, i);
        if (!g_str_has_prefix(text_at(file, "format"), "perf.data"))
            continue;
        const char *path = need_shared(format("data/public/traces/%s", text_at(file, "file")));
        const struct outcome *outcome = run_pavcore("-i", path);
        assert_status(outcome, 0);
        g_assert_true(json_node_equal(member_at(outcome->stats, ARGS("events")),
                                      member_at(file, ARGS("counts"))));

        outcome = run_pavcore("-i", path, "-r", "cycles : stack");
        assert_status(outcome, 0);
        g_assert_cmpuint(count_findings(outcome), >, 0);
        assert_contains(run_shell(format("cat '%s' | pavcore -i -", path))->err,
                        format(" %d events seen", (int)int_at(file, "total")));
        n_read++;
    }
    g_assert_cmpuint(n_read, >, 0);
}

static void test_every_container(void)
{
    static const char *const containers[] = {"-o x", "-z -o x", "--threads -o x", "-o - >x",
                                             "-z -o - >x"};
    for (size_t i = 0; i < G_N_ELEMENTS(containers) && need_perf(); i++) {
        run_shell("rm -rf x");
        record(format(DWARF "%s", containers[i]), "large");
        const struct outcome *outcome = run_pavcore("-r", LARGE_WRITE, "-i", "x");
        assert_status(outcome, 0);
        /* perf now and then writes a sample twice. */
        g_assert_cmpint(int_at(outcome->stats, "events", WRITE), >=, 1001);
        assert_contains(stack_of(finding_at(outcome, 0)),
                        "write < flush_log < handle_request < main");
        assert_lacks(outcome->out, "secret");
        if (!g_file_test("x", G_FILE_TEST_IS_DIR))
            assert_contains(run_on_pipe("cat x", LARGE_WRITE)->out, "writer!flush_log");
    }
}

/* A sample whose size is not that of its parts would count as damage. */
static void test_every_part_of_a_sample(void)
{
    static const char *const parts[] = {
        "-d -W --phys-data --data-page-size --code-page-size --all-cgroups --transaction",
        "--intr-regs", "--user-regs -g", "-s --running-time -e '{cpu-clock,page-faults}:S'"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && need_perf(); i++) {
        record(parts[i], "large");
        const struct outcome *outcome =
            run_pavcore("-r", WRITE ".count > 64KiB", "-i", "perf.data");
        assert_status(outcome, 0);
        g_assert_cmpuint(count_findings(outcome), ==, 1);
    }
}

static void test_straight_from_perf(void)
{
    if (!need_perf())
        return;
    const char *producer = format("perf record -N -m 8M -e " WRITE " " DWARF "-o - -- '%s' large "
                                  "2>/dev/null; echo '[ perf record: Woken up 1 times ]'",
                                  workload("writer"));
    const struct outcome *outcome = run_on_pipe(format("(%s)", producer), LARGE_WRITE);
    assert_status(outcome, 0);
    assert_contains(outcome->out, "writer!flush_log");
}

static void test_frame_pointer_chains(void)
{
    if (!need_perf())
        return;
    assert_status(run_shell(format("perf record -q -N -g -e sched:sched_switch -- '%s' reads 1 1",
                                   workload("writer"))),
                  0);
    const struct outcome *outcome =
        run_pavcore("-r", "sched:sched_switch : stack", "-i", "perf.data");
    assert_contains(outcome->out, "[kernel]!");
    assert_contains(outcome->out, "read");
}

static void test_same_as_live(void)
{
    if (!need_perf())
        return;
    const char *rule = WRITE ".count > 995 where comm != perf and comm != perf-exec : stack";
    const struct outcome *live =
        run_pavcore("-r", rule, "--", "sh", "-c",
                    format("exec " RECORD DWARF "-- '%s' family", workload("writer")));
    const struct outcome *replayed = run_pavcore("-r", rule, "-i", "perf.data");
    g_assert_cmpuint(count_findings(live), ==, 3 + 5);
    g_assert_cmpuint(count_findings(replayed), ==, count_findings(live));
    for (guint i = 0; i < count_findings(live); i++)
        for (const char *const *key = ARGS("event", "value", "comm", "tid", "fields", "stack");
             *key; key++)
            g_assert_true(json_node_equal(member_at(finding_at(live, i), ARGS(*key)),
                                          member_at(finding_at(replayed, i), ARGS(*key))));
}

/* The workload's writes grow by one byte each, while it is moved from CPU to CPU. */
static void test_order_across_cpus(void)
{
    if (!need_perf())
        return;
    write_file("hop.sh", format("'%s' writes 20000 & while taskset -cp 0 $! && "
                                "! grep -q zombie /proc/$!/status; do taskset -cp 1 $!; done; wait",
                                workload("writer")));
    assert_status(run_shell("perf record -q -N -m 64K -e " WRITE " -- sh hop.sh"), 0);
    const struct outcome *outcome =
        run_pavcore("-r", WRITE ".count > 0", "-i", "perf.data", "-p", "writer");
    g_assert_cmpuint(count_findings(outcome), >, 100);
    for (guint i = 1; i < count_findings(outcome); i++)
        g_assert_cmpint(int_at(finding_at(outcome, i), "value"), >=,
                        int_at(finding_at(outcome, i - 1), "value"));
}

static void test_select_process(void)
{
    if (!need_perf())
        return;
    record("", "family");
    const char *rule = WRITE ".count > 64KiB";
    const struct outcome *all = run_pavcore("-r", rule, "-i", "perf.data");
    g_assert_cmpuint(count_findings(all), ==, 3);
    const char *pid = format("%d", (int)int_at(finding_at(all, 1), "pid"));
    g_assert_cmpuint(count_findings(run_pavcore("-r", rule, "-i", "perf.data", "-p", pid)), ==, 1);
    g_assert_cmpuint(count_findings(run_pavcore("-r", rule, "-i", "perf.data", "-p", "exe")), ==,
                     1);

    const struct outcome *none = run_pavcore("-r", rule, "-i", "perf.data", "-p", "nobody");
    assert_status(none, 1);
    assert_contains(none->err, "no events of the process \"nobody\"");
}

static void test_several_recordings(void)
{
    if (!need_perf())
        return;
    record("-o earlier", "large");
    record("-o later", "large");
    const struct outcome *outcome = run_pavcore("-r", LARGE_WRITE, "-i", "later", "-i", "earlier");
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    g_assert_cmpfloat(double_at(finding_at(outcome, 1), "time"), >,
                      double_at(finding_at(outcome, 0), "time"));
    assert_contains(outcome->err, "--call-graph dwarf");
}

static void test_symfs_and_build_id(void)
{
    if (!need_perf())
        return;
    assert_status(run_shell(format("cp '%s' app && " RECORD DWARF "-- ./app large && "
                                   "mkdir -p \"root$PWD\" && mv app \"root$PWD\" && cp '%s' app",
                                   workload("writer"), build_path("pavcore"))),
                  0);
    const char *stack = stack_of(finding_at(run_pavcore("-r", LARGE_WRITE, "-i", "perf.data"), 0));
    assert_lacks(stack, "flush_log");
    const struct outcome *outcome =
        run_pavcore("-r", LARGE_WRITE, "-i", "perf.data", "--set", "perf-data.symfs=root");
    assert_contains(stack_of(finding_at(outcome, 0)), "flush_log < handle_request");
}

static GBytes *read_bytes(const char *path)
{
    char *bytes;
    gsize size;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

static const struct outcome *run_on_bytes(const char *rule, const char *bytes, gsize size)
{
    g_assert_true(g_file_set_contents_full("bad", bytes, (gssize)size,
                                           G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL));
    return run_pavcore("-r", rule, "-i", "bad");
}

static void test_truncated(void)
{
    static const char *const containers[] = {"-o x", "-o - >x"};
    for (size_t i = 0; i < G_N_ELEMENTS(containers) && need_perf(); i++) {
        record(containers[i], "writes 10000");
        g_autoptr(GBytes) file = read_bytes("x");
        gsize size = g_bytes_get_size(file) / 2 | 1;
        const struct outcome *outcome =
            run_on_bytes(WRITE ".count == 1000", g_bytes_get_data(file, NULL), size);
        assert_status(outcome, 1);
        assert_contains(outcome->err, "truncated");
        assert_contains(outcome->err, i == 0 ? format("offset %zu", size) : "at offset ");
        g_assert_cmpint(int_at(outcome->stats, "events", WRITE), >, 1000);
    }
}

static void test_damaged(void)
{
    enum { DAMAGE_SIZE = 1000 };
    if (!need_perf())
        return;
    record("", "writes 10000");
    gsize size;
    g_autofree char *bytes = g_bytes_unref_to_data(read_bytes("perf.data"), &size);
    gsize start = size / 2 - size / 2 % sizeof(guint64);
    for (int filler = 0; filler <= 0xff; filler += 0x55) {
        memset(bytes + start, filler, DAMAGE_SIZE);
        const struct outcome *outcome = run_on_bytes(WRITE ".count == 10000", bytes, size);
        assert_status(outcome, 1);
        const char *place = strstr(outcome->err, "the record at offset ");
        g_assert_nonnull(place);
        gsize offset = strtoul(place + strlen("the record at offset "), NULL, 10);
        g_assert_cmpuint(offset - start, <, DAMAGE_SIZE);
        g_assert_cmpint(int_at(outcome->stats, "events", WRITE), >, 9980);
        g_assert_cmpuint(count_findings(outcome), >=, 1);
    }
}

static void test_no_bytes_crash_it(void)
{
    static const char *const containers[] = {"-o x", "-z -o - >x"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(containers) && need_perf(); i++) {
        record(containers[i], "writes 20");
        gsize size;
        g_autofree char *bytes = g_bytes_unref_to_data(read_bytes("x"), &size);
        for (gsize cut = 8; cut < size; cut *= 3)
            g_assert_cmpint(run_on_bytes(WRITE, bytes, cut)->status, <=, 2);
        for (int round = 0; round < 8; round++) {
            g_autofree char *copy = g_memdup2(bytes, size);
            for (int flip = 0; flip < 8; flip++)
                copy[g_rand_int_range(random, 8, (gint32)size)] = (char)g_rand_int(random);
            g_assert_cmpint(run_on_bytes(WRITE, copy, size)->status, <=, 2);
        }
    }
}

static void test_other_byte_order(void)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("swapped", "2ELIFREP........"));
    assert_status(outcome, 2);
    assert_contains(outcome->err, "byte order");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/perf-data/public-recordings", test_public_recordings);
    add_test("/perf-data/every-container", test_every_container);
    add_test("/perf-data/every-part-of-a-sample", test_every_part_of_a_sample);
    add_test("/perf-data/straight-from-perf", test_straight_from_perf);
    add_test("/perf-data/frame-pointer-chains", test_frame_pointer_chains);
    add_test("/perf-data/same-as-live", test_same_as_live);
    add_test("/perf-data/order-across-cpus", test_order_across_cpus);
    add_test("/perf-data/select-process", test_select_process);
    add_test("/perf-data/several-recordings", test_several_recordings);
    add_test("/perf-data/symfs-and-build-id", test_symfs_and_build_id);
    add_test("/perf-data/truncated", test_truncated);
    add_test("/perf-data/damaged", test_damaged);
    add_test("/perf-data/no-bytes-crash-it", test_no_bytes_crash_it);
    add_test("/perf-data/other-byte-order", test_other_byte_order);
    return g_test_run();
}
