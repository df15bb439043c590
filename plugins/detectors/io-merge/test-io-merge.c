#include "sources/libiotrace/test-support.h"

/* ---- The captures, against expected.json ----------------------------------------------------- */

#define FOR_EACH_OBJECT(object, array)                                                             \
    for (guint at = 0; at < json_array_get_length(array) &&                                        \
                       ((object) = json_array_get_object_element(array, at));                      \
         at++)

static JsonObject *fields_of(JsonObject *finding)
{
    return json_object_get_object_member(finding, "fields");
}

static gint64 number_or(JsonObject *object, const char *key, gint64 fallback)
{
    return json_object_get_int_member_with_default(object, key, fallback);
}

static bool is_pair(JsonObject *finding)
{
    return g_strcmp0(json_object_get_string_member(finding, "event"), "io:pair") == 0;
}

/* Whether the finding is an event of the file, and none that the MPI library made. */
static bool is_about(JsonObject *finding, const char *file)
{
    enum { NESTED = 1 << 13 };
    JsonObject *fields = fields_of(finding);
    return strcmp(text_at(finding, "detector"), "rule-1") == 0 &&
           json_object_has_member(fields, "access") && strcmp(text_at(fields, "file"), file) == 0 &&
           !(number_or(fields, "effects", 0) & NESTED);
}

static void check_pairs(JsonArray *events, const char *file, JsonObject *expected)
{
    gint64 counts[4] = {0};
    JsonObject *event;
    FOR_EACH_OBJECT(event, events)
    if (is_pair(event) && is_about(event, file))
        counts[int_at(event, "fields", "category")]++;
    JsonArray *wanted = json_object_get_array_member(expected, "pairs_by_category");
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
        g_assert_cmpint(counts[i], ==, json_array_get_int_element(wanted, i));
}

static void check_calls(JsonArray *events, const char *file, JsonObject *expected)
{
    enum { READS = 1, WRITES = 2 };
    gint64 read = 0, written = 0;
    g_autoptr(JsonObject) calls = json_object_new();
    JsonObject *event;
    FOR_EACH_OBJECT(event, events)
    {
        if (is_pair(event) || !is_about(event, file))
            continue;
        JsonObject *fields = fields_of(event);
        const char *function = text_at(fields, "function");
        json_object_set_int_member(calls, function, number_or(calls, function, 0) + 1);
        read += int_at(fields, "effects") & READS ? int_at(fields, "bytes") : 0;
        written += int_at(fields, "effects") & WRITES ? int_at(fields, "bytes") : 0;
    }
    g_assert_cmpint(read, ==, number_or(expected, "bytes_read", read));
    g_assert_cmpint(written, ==, number_or(expected, "bytes_written", written));
    if (!json_object_has_member(expected, "calls"))
        return;
    JsonObject *wanted = json_object_get_object_member(expected, "calls");
    g_autoptr(GList) functions = json_object_get_members(wanted);
    for (GList *function = functions; function; function = function->next)
        g_assert_cmpint(int_at(calls, function->data), ==, int_at(wanted, function->data));
}

/* Accesses are numbered in order of opening. */
static void check_final_offsets(JsonArray *events, const char *file, JsonObject *expected)
{
    enum { MOST_ACCESSES = 100, UNUSED = -2, UNKNOWN = -1 };
    if (!json_object_has_member(expected, "final_offsets"))
        return;
    gint64 cursors[MOST_ACCESSES];
    for (guint i = 0; i < MOST_ACCESSES; i++)
        cursors[i] = UNUSED;
    JsonObject *event;
    FOR_EACH_OBJECT(event, events)
    if (!is_pair(event) && is_about(event, file))
        cursors[int_at(event, "fields", "access")] = number_or(fields_of(event), "cursor", UNKNOWN);

    JsonArray *wanted = json_object_get_array_member(expected, "final_offsets");
    guint n_known = 0, n_unknown = 0;
    for (guint i = 0; i < MOST_ACCESSES; i++) {
        if (cursors[i] >= 0)
            g_assert_cmpint(cursors[i], ==,
                            json_array_get_int_element(wanted, n_known + n_unknown));
        n_known += cursors[i] >= 0;
        n_unknown += cursors[i] == UNKNOWN;
    }
    JsonNode *appending = json_object_get_member(expected, "append_accesses");
    g_assert_cmpuint(n_known + n_unknown, ==, json_array_get_length(wanted));
    g_assert_cmpuint(n_unknown, ==,
                     appending ? json_array_get_length(json_node_get_array(appending)) : 0);
}

static void check_named_pair(JsonArray *events, JsonObject *named)
{
    gint64 category = -1;
    JsonObject *event;
    FOR_EACH_OBJECT(event, events)
    if (is_pair(event) &&
        int_at(event, "fields", "first_start") == int_at(named, "first", "time_start") &&
        int_at(event, "fields", "second_start") == int_at(named, "second", "time_start"))
        category = int_at(event, "fields", "category");
    g_test_message("%s", text_at(named, "name"));
    g_assert_cmpint(category, ==,
                    json_object_get_null_member(named, "category") ? -1
                                                                   : int_at(named, "category"));
}

static void check_capture(JsonObject *expected, const char *kind)
{
    if (!json_object_has_member(expected, kind))
        return;
    bool is_log = strcmp(kind, "log") == 0;
    g_test_message("%s", text_at(expected, kind));
    const struct outcome *outcome =
        run_pavcore("-c", "small-io", "--set", "io-merge.max-size=0", "-r", "io:*", "-i",
                    fixture(text_at(expected, kind)));
    assert_status(outcome, 0);

    JsonObject *files = json_object_get_object_member(expected, "files");
    g_autoptr(GList) names = json_object_get_members(files);
    for (GList *name = names; name; name = name->next) {
        JsonObject *file = json_object_get_object_member(files, name->data);
        check_calls(outcome->findings, name->data, file);
        if (is_log || !json_object_has_member(file, "append_accesses")) {
            check_pairs(outcome->findings, name->data, file);
            check_final_offsets(outcome->findings, name->data, file);
        }
    }
    if (json_object_has_member(expected, "unnamed"))
        check_pairs(outcome->findings, "<descriptor 5>",
                    json_object_get_object_member(expected, "unnamed"));
    if (is_log && json_object_has_member(expected, "named_pairs")) {
        JsonArray *pairs = json_object_get_array_member(expected, "named_pairs");
        JsonObject *named;
        FOR_EACH_OBJECT(named, pairs)
        check_named_pair(outcome->findings, named);
    }
}

static void test_captures(void)
{
    JsonObject *all = json_node_get_object(parse_json(read_file(fixture("expected.json"))));
    g_autoptr(GList) captures = json_object_get_values(all);
    for (GList *capture = captures; capture; capture = capture->next) {
        check_capture(json_node_get_object(capture->data), "log");
        check_capture(json_node_get_object(capture->data), "line_protocol");
    }
}

static void test_findings_are_runs(void)
{
    const struct outcome *outcome = run_pavcore("-c", "small-io", "-i", fixture("dd_iotrace.log"));
    g_assert_cmpuint(count_findings(outcome), ==, 2);
    JsonObject *writes = finding_at(outcome, 1);
    g_assert_cmpstr(text_at(writes, "fields", "file"), ==, "out.txt");
    g_assert_cmpint(int_at(writes, "details", "calls_saved"), ==, 99);
    g_assert_cmpint(int_at(writes, "details", "total_bytes"), ==, 1600);
    g_assert_cmpint(int_at(writes, "details", "time_saved"), >, 0);
    g_assert_cmpint(int_at(writes, "details", "time_saved"), <,
                    int_at(writes, "details", "total_duration"));
    assert_contains(outcome->out, "file=out.txt");
    assert_lacks(outcome->out, "file_id");
    g_assert_true(json_object_has_member(fields_of(writes), "file_id"));
    g_autoptr(GList) details =
        json_object_get_members(json_object_get_object_member(writes, "details"));
    for (GList *detail = details; detail; detail = detail->next)
        g_assert_false(json_object_has_member(fields_of(writes), detail->data));
}

static void test_tables(void)
{
    const char *out = run_pavcore("-c", "small-io", "-i", fixture("posix_iotrace.log"), "-i",
                                  fixture("stdio_iotrace.log"))
                          ->out;
    const char *table = strstr(out, "Small I/O: what merging would save");
    g_assert_nonnull(table);
    g_assert_true(g_regex_match_simple("seq.dat +61 .*dup.dat +3 .*the same bytes.*"
                                       "Small stdio calls.*text.txt +34 ",
                                       table, G_REGEX_DOTALL, 0));
}

static void test_max_size(void)
{
    const char *log = fixture("dd_iotrace.log");
    g_assert_cmpstr(
        categories_of(run_pavcore("-c", "small-io", "-i", log, "--set", "io-merge.max-size=16")),
        ==, "0 198 0 0");
    g_assert_cmpstr(
        categories_of(run_pavcore("-c", "small-io", "-i", log, "--set", "io-merge.max-size=15")),
        ==, "0 0 0 0");
}

/* ---- What no capture has --------------------------------------------------------------------- */

/* A call that lasts `length` microseconds. */
static const char *call(int start, int length, const char *function, int fd, const char *data)
{
    return format("{\"hostname\":\"h\",\"pid\":1,\"tid\":1,\"function_name\":\"%s\","
                  "\"time_start\":%d000,\"time_end\":%d000,\"return_state\":\"ok\","
                  "\"file_type\":{\"descriptor\":%d},\"function_data\":{%s}}\n",
                  function, start, start + length, fd, data);
}

static const char *opening(int start, int fd, const char *status)
{
    return call(
        start, 1, "open", fd,
        format("\"status\":[%s],\"file_name\":\"f\",\"id\":{\"device_id\":1,\"inode_nr\":1}",
               status));
}

/* Descriptor 3 writes bytes 0 to 10 from 20 to 30 us, and 10 to 20 from 50 to 60 us. */
static const char *two_writes(const char *status, const char *other)
{
    const char *ten = "\"written_bytes\":10";
    return write_file("log",
                      format("%s%s%s%s%s", opening(1, 3, status), opening(3, 4, ""),
                             call(20, 10, "write", 3, ten), other, call(50, 10, "write", 3, ten)));
}

static const char *judge(const char *status, const char *other)
{
    return categories_of(run_pavcore("-c", "small-io", "-i", two_writes(status, other)));
}

static void test_overlapping_times(void)
{
    const char *inside = "\"written_bytes\":1,\"position\":15";
    g_assert_cmpstr(judge("", call(35, 5, "pwrite", 4, inside)), ==, "1 0 0 0");
    g_assert_cmpstr(judge("", call(25, 10, "pwrite", 4, inside)), ==, "0 0 0 1");
    g_assert_cmpstr(judge("", call(45, 10, "pwrite", 4, inside)), ==, "0 0 0 1");
    g_assert_cmpstr(judge("", call(10, 30, "pwrite", 4, inside)), ==, "0 0 0 1");
    g_assert_cmpstr(judge("", call(10, 5, "pwrite", 4, inside)), ==, "0 1 0 0");
    g_assert_cmpstr(judge("", call(25, 30, "pwrite", 4, "\"written_bytes\":1,\"position\":20")), ==,
                    "0 0 1 0");
}

static void test_other_calls(void)
{
    g_assert_cmpstr(judge("\"dsync\"", ""), ==, "0 0 0 0");
    g_assert_cmpstr(judge("", call(35, 1, "fcntl", 3, "\"cmd\":\"setlk\"")), ==, "0 0 0 0");
    g_assert_cmpstr(judge("", call(35, 1, "mmap", 4, "")), ==, "0 0 0 1");
    g_assert_cmpstr(judge("", call(35, 1, "read", 4, "\"read_bytes\":0")), ==, "0 0 1 0");
    g_assert_cmpstr(judge("", call(35, 1, "write", 9, "\"written_bytes\":5")), ==, "0 1 0 0");
    g_assert_cmpstr(judge("", call(10, 1, "fstat", 3, "\"type\":\"named_pipe\"")), ==, "0 0 0 0");
}

static void test_pair_is_stamped_midway(void)
{
    const struct outcome *outcome = run_pavcore("-r", "io:pair", "-i", two_writes("", ""));
    g_assert_cmpuint(count_findings(outcome), ==, 1);
    g_assert_cmpfloat_with_epsilon(double_at(finding_at(outcome, 0), "time"), 34e-6, 1e-12);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/io-merge/captures", test_captures);
    add_test("/io-merge/findings-are-runs", test_findings_are_runs);
    add_test("/io-merge/tables", test_tables);
    add_test("/io-merge/max-size", test_max_size);
    add_test("/io-merge/overlapping-times", test_overlapping_times);
    add_test("/io-merge/other-calls", test_other_calls);
    add_test("/io-merge/pair-is-stamped-midway", test_pair_is_stamped_midway);
    return g_test_run();
}
