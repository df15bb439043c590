/* Microsoft's sample recordings against an independent decoder, and made-up files for the rest. */
#include "builder.h"
#include "xpress.h"

#include "common/dotnet/expectations.h"

#include <archive.h>
#include <archive_entry.h>

/* ---- Real recordings ------------------------------------------------------------------------- */

static const char *need_framework_sample(void)
{
    const char *packed = need_shared("data/public/etl/net.4.5.2.x64.etl.gz");
    if (!packed)
        return NULL;
    assert_status(run_shell(format("gzip -dc '%s' >net.4.5.2.x64.etl", packed)), 0);
    return "net.4.5.2.x64.etl";
}

static void check_process(JsonObject *all, const char *pid, JsonNode *node, void *path)
{
    JsonObject *expected = json_node_get_object(node);
    const struct outcome *outcome =
        run_pavcore("-i", path, "-p", pid, "-r", "GC/AllocationTick : stack, stop");
    check_event(finding_at(outcome, 0), object_at(expected, "first_tick"));
    outcome = run_pavcore("-i", path, "-p", pid);
    g_assert_cmpint(int_at(outcome->stats, "events", "GC/AllocationTick"), ==,
                    int_at(expected, "allocation_ticks"));
    check_rules(path, pid, expected);
}

static void add_count(JsonObject *events, const char *name, JsonNode *count, void *sum)
{
    if (!g_str_equal(name, "GC/Pause"))
        *(int64_t *)sum += json_node_get_int(count);
}

static void check_sample(const char *path)
{
    JsonObject *all = load_expectations(need_shared("data/public/etl/expected.json"));
    JsonObject *expected = object_at(all, keep(g_path_get_basename(path)));
    const struct outcome *outcome = run_pavcore("-i", path);
    assert_status(outcome, 0);
    check_counts(outcome, object_at(expected, "counts"));
    JsonObject *counters = object_at(outcome->stats, "sources", "etl", "counters");
    g_assert_cmpint(int_at(counters, "buffers"), ==, int_at(expected, "buffers"));
    g_assert_cmpint(int_at(counters, "late-events"), ==, 0);
    int64_t records = int_at(counters, "omitted-records") + int_at(expected, "clr_stack_walks");
    json_object_foreach_member(object_at(outcome->stats, "events"), add_count, &records);
    g_assert_cmpint(records, ==, int_at(expected, "records"));
    json_object_foreach_member(object_at(expected, "by_pid"), check_process, (void *)path);
}

static void test_plain_sample(void)
{
    const char *path = need_shared("data/public/etl/gcevents.etl");
    if (path)
        check_sample(path);
}

static void test_compressed_sample(void)
{
    const char *path = need_framework_sample();
    if (!path)
        return;
    check_sample(path);
    const struct outcome *outcome =
        run_pavcore("--processname", "test.x64.exe", "--tracepath", path, "-r",
                    "GC/AllocationTick : stack", "-r", "GC/Pause");
    g_assert_cmpuint(findings_of(outcome, "GC/Pause")->len, ==, 263);
    GPtrArray *ticks = findings_of(outcome, "GC/AllocationTick");
    g_assert_cmpuint(ticks->len, ==, 10371);
    for (guint i = 0; i < ticks->len; i++)
        assert_contains(stack_of(ticks->pdata[i]), "Test.Program.Main");
}

/* ---- Made-up recordings, from a 32-bit machine ----------------------------------------------- */

/* Two processes have one pid in turn, and two methods one address. A thread moves between
 * processors before its stack is written. */
static const char *write_recording(const char *path, size_t size)
{
    g_autofree struct builder *file = g_new0(struct builder, 1);
    builder_begin_buffer(file, 0);
    builder_add_log_header(file);
    builder_add_process(file, 1, "dotnet.exe", "dotnet.exe C:\\Apps\\Shop.dll");
    builder_begin_buffer(file, 1);
    builder_add_walk(file, 11);
    builder_add_method(file, 15, "Second");
    builder_add_tick(file, 20);
    builder_add_walk(file, 21);
    builder_add_tick(file, 30);
    builder_begin_buffer(file, 2);
    builder_add_method(file, 5, "First");
    builder_add_tick(file, 10);
    builder_add_process(file, 40, "Other.exe", "Other.exe");
    builder_add_tick(file, 50);
    g_assert_true(g_file_set_contents(path, (char *)file->bytes,
                                      (gssize)MIN(size, sizeof file->bytes), NULL));
    return path;
}

static void check_recording(const char *path)
{
    const struct outcome *outcome =
        run_pavcore("-i", path, "-p", "Shop", "-r", "GC/AllocationTick : stack");
    assert_status(outcome, 0);
    g_assert_cmpuint(count_findings(outcome), ==, 3);
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, EVENTS_LOST);
    JsonObject *first = finding_at(outcome, 0);
    g_assert_cmpfloat_with_epsilon(double_at(first, "time"), 0.010, 1e-9);
    g_assert_cmpstr(text_at(first, "comm"), ==, "Shop");
    g_assert_cmpstr(text_at(first, "fields", "TypeName"), ==, "Cart");
    g_assert_cmpint(int_at(first, "fields", "TypeID"), ==, 0xabcd);
    g_assert_cmpstr(stack_of(first), ==, "Shop.First");
    g_assert_cmpstr(stack_of(finding_at(outcome, 1)), ==, "Shop.Second");
    g_assert_false(json_object_has_member(finding_at(outcome, 2), "stack"));
}

static void test_32_bit(void)
{
    check_recording(write_recording("a.etl", SIZE_MAX));
    const struct outcome *outcome = run_pavcore("--processname", "Nope", "--tracepath", "a.etl");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "has Shop (pid 40), Other (pid 40)");
    assert_status(run_pavcore("--processname", "Other", "--tracepath", "a.etl"), 0);
}

static void add_to_zip(struct archive *zip, const char *name, const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    g_assert_cmpint(archive_write_header(zip, entry), ==, ARCHIVE_OK);
    archive_write_data(zip, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    archive_entry_free(entry);
}

static const char *write_zip(const char *path, const char *etl)
{
    struct archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    g_assert_cmpint(archive_write_open_filename(zip, path), ==, ARCHIVE_OK);
    add_to_zip(zip, "symbols/app.pdb", build_path("pavcore"));
    add_to_zip(zip, "PerfViewData.etl", etl);
    archive_write_free(zip);
    return path;
}

static void test_archives_and_pipes(void)
{
    check_recording(write_zip("a.etl.zip", write_recording("a.etl", SIZE_MAX)));
    assert_contains(run_shell("cat a.etl | pavcore -i - -r GC/AllocationTick")->err, "4 found");
    assert_contains(run_shell("gzip <a.etl | pavcore -i - -r GC/AllocationTick")->err, "4 found");
}

static void test_zip_bomb(void)
{
    write_recording("a.etl", SIZE_MAX);
    run_shell("gzip a.etl; head -c 8M /dev/zero | gzip >part; "
              "for i in $(seq 33); do cat part; done >>a.etl.gz");
    const struct outcome *outcome = run_capped("pavcore -i a.etl.gz");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "unpacks to over 500 times its size");
}

static void test_truncated(void)
{
    for (size_t size = 2 * BUFFER_SIZE; size < 3 * BUFFER_SIZE; size += BUFFER_SIZE / 2) {
        const struct outcome *outcome =
            run_pavcore("-i", write_recording("cut.etl", size), "-r", "GC/AllocationTick");
        assert_status(outcome, 1);
        assert_contains(outcome->err, "cut.etl: truncated in the buffer at byte 8192");
        g_assert_cmpuint(count_findings(outcome), ==, 2);
    }
}

static void test_etlx(void)
{
    run_shell("printf '\\24\\0\\0\\0!FastSerialization.1\\4\\4\\1 Etlx.TraceLog' >a.etlx");
    const struct outcome *outcome = run_pavcore("--tracepath", "a.etlx");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "give a.etl instead");
}

static void test_xpress(void)
{
    /* "ab", and then that again for 70,000 bytes, which takes the widest form of length. */
    enum { SIZE = 70002 };
    uint8_t packed[] = {0, 0, 0, 0x20, 'a', 'b', 0x0f, 0, 0x0f, 0xff, 0, 0, 0x6d, 0x11, 0x01, 0};
    g_autofree uint8_t *out = g_malloc(SIZE);
    g_assert_true(xpress_expand(cursor_over(packed, sizeof packed), out, SIZE));
    g_assert_cmpmem(out + SIZE - 4, 4, "abab", 4);
    g_assert_false(xpress_expand(cursor_over(packed, sizeof packed), out, SIZE - 1));
    g_assert_false(xpress_expand(cursor_over(packed, sizeof packed - 1), out, SIZE));
    packed[6] = 0x17; /* From before the start. */
    g_assert_false(xpress_expand(cursor_over(packed, sizeof packed), out, SIZE));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/etl/plain-sample", test_plain_sample);
    add_test("/etl/compressed-sample", test_compressed_sample);
    add_test("/etl/32-bit", test_32_bit);
    add_test("/etl/archives-and-pipes", test_archives_and_pipes);
    add_test("/etl/zip-bomb", test_zip_bomb);
    add_test("/etl/truncated", test_truncated);
    add_test("/etl/etlx", test_etlx);
    add_test("/etl/xpress", test_xpress);
    return g_test_run();
}
