/* Microsoft's sample recordings against an independent decoder, and made-up files for the rest. */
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
    int64_t records = int_at(counters, "other-records") + int_at(expected, "clr_stack_walks");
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

enum { BUFFER_SIZE = 4096, BUFFER_HEADER = 72, N_BUFFERS = 3, EVENTS_LOST = 5, PID = 40 };
enum { ALLOCATION_TICK = 10, STACK_WALK = 82, METHOD_LOAD = 143, CODE = 0x5000 };

struct builder {
    uint8_t bytes[N_BUFFERS * BUFFER_SIZE];
    size_t buffer;
    size_t record;
    size_t size_field;
    size_t at;
};

static void put_at(struct builder *file, size_t at, uint64_t number, size_t size)
{
    memcpy(file->bytes + at, &(uint64_t){GUINT64_TO_LE(number)}, size);
}

static void put(struct builder *file, uint64_t number, size_t size)
{
    put_at(file, file->at, number, size);
    file->at += size;
}

static void put_text(struct builder *file, const char *text, size_t unit)
{
    for (size_t i = 0; i <= strlen(text); i++)
        put(file, (uint8_t)text[i], unit);
}

static void begin_buffer(struct builder *file, size_t number)
{
    file->buffer = number * BUFFER_SIZE;
    file->at = file->buffer + BUFFER_HEADER;
    put_at(file, file->buffer, BUFFER_SIZE, 4);
    put_at(file, file->buffer + 40, number, 1);
}

static void begin_record(struct builder *file, uint8_t form, uint64_t ms)
{
    file->record = file->at;
    put_at(file, file->record + 2, 0xc000 | form, 2);
    put_at(file, file->record + 8, 1, 4);
    put_at(file, file->record + 12, PID, 4);
    put_at(file, file->record + 16, ms, 8);
}

static void begin_kernel_record(struct builder *file, uint8_t group, uint8_t opcode, uint64_t ms)
{
    begin_record(file, 0x01, ms);
    put_at(file, file->record, 3, 2);
    put_at(file, file->record + 6, group << 8 | opcode, 2);
    file->size_field = file->record + 4;
    file->at += 32;
}

static void begin_event(struct builder *file, uint16_t id, uint64_t ms)
{
    begin_record(file, 0x12, ms);
    put_at(file, file->record + 24, UINT64_C(0x4e12ccbce13c0d23), 8);
    put_at(file, file->record + 32, UINT64_C(0xe427ee2eccd91b93), 8);
    put_at(file, file->record + 40, id, 2);
    file->size_field = file->record;
    file->at += 80;
}

static void end_record(struct builder *file)
{
    put_at(file, file->size_field, file->at - file->record, 2);
    file->at += -file->at % 8;
    put_at(file, file->buffer + 48, file->at - file->buffer, 4);
}

static void add_log_header(struct builder *file)
{
    begin_kernel_record(file, 0, 0, 0);
    put_at(file, file->at + 36, N_BUFFERS, 4);
    put_at(file, file->at + 44, 4, 4);
    put_at(file, file->at + 48, EVENTS_LOST, 4);
    put_at(file, file->at + 248, 1000, 8);
    put_at(file, file->at + 264, 1, 4);
    file->at += 272;
    end_record(file);
}

static void add_process(struct builder *file, uint64_t ms, const char *program, const char *line)
{
    begin_kernel_record(file, 3, 1, ms);
    put_at(file, file->at + 4, PID, 4);
    file->at += 28;
    put_text(file, program, 1);
    put_text(file, line, 2);
    end_record(file);
}

static void add_method(struct builder *file, uint64_t ms, const char *name)
{
    begin_event(file, METHOD_LOAD, ms);
    put_at(file, file->at + 16, CODE, 8);
    put_at(file, file->at + 24, 16, 4);
    file->at += 36;
    put_text(file, "Shop", 2);
    put_text(file, name, 2);
    end_record(file);
}

static void add_tick(struct builder *file, uint64_t ms)
{
    begin_event(file, ALLOCATION_TICK, ms);
    put(file, ms, 4);
    file->at += 14;
    put(file, 0xabcd, 4);
    put_text(file, "Cart", 2);
    end_record(file);
}

static void add_walk(struct builder *file, uint64_t ms)
{
    begin_event(file, STACK_WALK, ms);
    put(file, 0, 4);
    put(file, 1000, 4); /* More frames than it has. */
    put(file, CODE + 3, 4);
    end_record(file);
}

/* Two processes have one pid in turn, and two methods one address. A thread moves between
 * processors before its stack is written. */
static const char *write_recording(const char *path, size_t size)
{
    g_autofree struct builder *file = g_new0(struct builder, 1);
    begin_buffer(file, 0);
    add_log_header(file);
    add_process(file, 1, "dotnet.exe", "dotnet.exe C:\\Apps\\Shop.dll");
    begin_buffer(file, 1);
    add_walk(file, 11);
    add_method(file, 15, "Second");
    add_tick(file, 20);
    add_walk(file, 21);
    add_tick(file, 30);
    begin_buffer(file, 2);
    add_method(file, 5, "First");
    add_tick(file, 10);
    add_process(file, 40, "Other.exe", "Other.exe");
    add_tick(file, 50);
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
    assert_contains(outcome->err, "expands to over 200 times its size");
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
