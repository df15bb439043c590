/* .nettrace files, against the results of an independent decoder. */
#include "fixtures.h"

#include "common/dotnet/eventpipe/nettrace.h"

#include "common/dotnet/process.h"

static const char *const samples[] = {
    "net10-mixed.nettrace",    "net8-mixed.nettrace",         "net10-live-stream.nettrace",
    "net10-counters.nettrace", "net10-live-rundown.nettrace", "net10-killed.nettrace",
    "net10-dropped.nettrace",
};

#define MIXED fixture("net10-mixed.nettrace")

static const char *write_bytes(const char *path, const GByteArray *bytes, size_t size)
{
    g_assert_true(g_file_set_contents(path, (const char *)bytes->data, (gssize)size, NULL));
    return path;
}

/* ---- The container --------------------------------------------------------------------------- */

struct tally {
    struct nettrace_header header;
    int64_t blocks, metadata, events, lost, steps_back;
    uint64_t ticks;
};

static void tally_header(void *context, const struct nettrace_header *header)
{
    ((struct tally *)context)->header = *header;
}

static void tally_metadata(void *context, struct metadata *metadata)
{
    ((struct tally *)context)->metadata++;
}

static bool tally_block(void *context)
{
    ((struct tally *)context)->blocks++;
    return true;
}

static void tally_event(void *context, const struct nettrace_record *record)
{
    struct tally *tally = context;
    tally->events++;
    tally->steps_back += record->ticks < tally->ticks;
    tally->ticks = record->ticks;
}

static void tally_loss(void *context, uint64_t ticks, uint64_t events)
{
    ((struct tally *)context)->lost += (int64_t)events;
}

static void ignore_order(void *context, uint64_t ticks)
{
}

static enum nettrace_state tally_bytes(struct tally *tally, const uint8_t *data, size_t size,
                                       size_t piece)
{
    static const struct nettrace_handlers handlers = {tally_header, tally_metadata, tally_block,
                                                      tally_event,  tally_loss,     ignore_order};
    struct nettrace reader;
    nettrace_init(&reader, &handlers, tally);
    for (size_t at = 0; at < size; at += piece) {
        memcpy(nettrace_space(&reader), data + at, MIN(piece, size - at));
        nettrace_feed(&reader, MIN(piece, size - at));
    }
    nettrace_clear(&reader);
    return reader.state;
}

static void test_container(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        JsonObject *expected = expected_of(samples[i]);
        JsonObject *objects = object_at(expected, "objects");
        GByteArray *bytes = fixture_bytes(samples[i]);
        struct tally tally = {0};
        enum nettrace_state state = tally_bytes(&tally, bytes->data, bytes->len, 1 + 5 * i);
        g_assert_cmpint(state, ==,
                        int_at(expected, "complete") ? NETTRACE_COMPLETE : NETTRACE_READING);
        g_assert_cmpint(tally.header.pid, ==, int_at(expected, "pid"));
        g_assert_cmpint(tally.header.start_ticks, ==, int_at(expected, "sync_ticks"));
        g_assert_cmpint(tally.header.ticks_per_second, ==, int_at(expected, "ticks_per_second"));
        g_assert_cmpint(tally.blocks, ==,
                        int_at(objects, "EventBlock") + int_at(objects, "StackBlock") +
                            json_object_get_int_member_with_default(objects, "SPBlock", 0));
        g_assert_cmpint(tally.metadata, ==, int_at(expected, "metadata_records"));
        g_assert_cmpint(tally.events, ==, int_at(expected, "events"));
        g_assert_cmpint(tally.lost, ==, int_at(expected, "lost_events"));
        g_assert_cmpint(tally.steps_back, ==,
                        int_at(expected, "backward_time_steps_in_file_order"));
    }
}

static void test_any_truncation(void)
{
    GByteArray *bytes = fixture_bytes("net10-counters.nettrace");
    int64_t events = 0;
    for (size_t size = 0; size < bytes->len; size += size < 256 ? 1 : 29) {
        struct tally tally = {0};
        g_assert_cmpint(tally_bytes(&tally, bytes->data, size, NETTRACE_CHUNK), ==,
                        NETTRACE_READING);
        g_assert_cmpint(tally.events, >=, events);
        events = tally.events;
    }
}

/* ---- Events ---------------------------------------------------------------------------------- */

static void check_first_event(JsonObject *all, const char *name, JsonNode *first, void *outcome)
{
    check_event(findings_of(outcome, name)->pdata[0], json_node_get_object(first));
}

static void test_events(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
        JsonObject *expected = expected_of(samples[i]);
        const struct outcome *outcome = run_pavcore("-i", fixture(samples[i]), "-r", "*/* : stack");
        assert_status(outcome, int_at(expected, "complete") ? 0 : 1);
        check_counts(outcome, object_at(expected, "counts"));
        g_assert_cmpint(count_findings(outcome) - findings_of(outcome, "GC/Pause")->len, ==,
                        int_at(expected, "events"));
        g_assert_cmpint(int_at(outcome->stats, "lost"), ==, int_at(expected, "lost_events"));
        g_assert_cmpint(int_at(outcome->stats, "sources", "eventpipe", "counters", "late-events"),
                        ==, 0);
        if (json_object_has_member(expected, "stacks_resolved_with"))
            continue; /* Its stacks need a second session; see test-mock.c. */
        json_object_foreach_member(object_at(expected, "first_event"), check_first_event,
                                   (void *)outcome);
        if (!json_object_has_member(expected, "ticks_of_1000000_or_more"))
            continue;
        GPtrArray *ticks = findings_of(outcome, "GC/AllocationTick");
        JsonArray *large = array_at(expected, "ticks_of_1000000_or_more");
        for (guint j = 0; j < json_array_get_length(large); j++) {
            JsonObject *tick = json_array_get_object_element(large, j);
            check_event(ticks->pdata[int_at(tick, "tick_index")], tick);
        }
    }
}

static void test_rules(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        if (json_object_has_member(expected_of(samples[i]), "threshold_matches"))
            check_rules(fixture(samples[i]), NULL, expected_of(samples[i]));
}

static void test_pauses(void)
{
    JsonObject *expected = expected_of("net10-mixed.nettrace");
    const struct outcome *outcome = run_pavcore("-i", MIXED, "-r", "GC/Pause.duration > 0");
    JsonArray *collections = array_at(expected, "program_output", "collection_count");
    for (guint generation = 0; generation < 3; generation++) {
        int64_t count = 0;
        for (guint i = 0; i < count_findings(outcome); i++)
            count += int_at(finding_at(outcome, i), "fields", "Depth") >= generation;
        g_assert_cmpint(count, ==, json_array_get_int_element(collections, generation));
    }
    double ms = double_at(expected, "first_event", "GC/RestartEEStop", "ms") -
                double_at(expected, "first_event", "GC/SuspendEEStart", "ms");
    g_assert_cmpfloat_with_epsilon(double_at(finding_at(outcome, 0), "value"), ms * 1e6, 2);
}

static void test_computed_fields(void)
{
    const struct outcome *outcome =
        run_pavcore("-i", MIXED, "-r", "GC/HeapStats.TotalHeapSize > 0");
    g_assert_cmpint(int_at(finding_at(outcome, 0), "value"), ==, 560 + 308592 + 8184);
    g_assert_cmpint(int_at(finding_at(outcome, 0), "fields", "TotalPromoted"), ==, 304928);
}

static void test_both_kinds_of_counter(void)
{
    const struct outcome *outcome =
        run_pavcore("-i", fixture("net10-counters.nettrace"), "-r",
                    "System.Runtime/EventCounters.value > 0 where Name == working-set", "-r",
                    "System.Runtime/EventCounters.Increment > 0 where Name == alloc-rate");
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-1", "findings"), ==, 7);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "rule-2", "findings"), ==, 7);
}

/* ---- Use ------------------------------------------------------------------------------------- */

static void test_default_rules(void)
{
    const struct outcome *outcome =
        run_pavcore("--processname", "AllocDemo.exe", "--tracepath", MIXED);
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "allocation-spike", "findings"), ==, 26);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "large-allocation", "findings"), ==, 4);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "long-gc-pause", "findings"), ==, 0);
    g_assert_cmpint(int_at(outcome->stats, "detectors", "thread-pool-starvation", "findings"), >,
                    0);
    assert_contains(outcome->out, "AllocDemo!Demo.Program.AllocateLargeSpike");

    outcome = run_pavcore("--tracepath", fixture("net10-counters.nettrace"));
    assert_status(outcome, 0);
    assert_lacks(outcome->err, "warning");
}

static void test_perf_avore_rule_files(void)
{
    const char *folder = need_shared("data/public/rules");
    if (!folder)
        return;
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));) {
        if (!g_str_has_suffix(name, ".json"))
            continue;
        const struct outcome *outcome =
            run_pavcore("--processname", "AllocDemo", "--tracepath", MIXED, "--rulespath",
                        format("%s/%s", folder, name));
        assert_status(outcome, 0);
        g_assert_cmpuint(count_findings(outcome), >, 0);
    }
}

static void test_selection(void)
{
    const char *names[] = {"AllocDemo", "AllocDemo.dll", "24679"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        check_large_allocations(run_pavcore("-i", fixture("net8-mixed.nettrace"), "-i", MIXED, "-p",
                                            names[i], "-r", LARGE_ALLOCATIONS),
                                g_ascii_isdigit(*names[i]) ? 4 : 8);
    const struct outcome *outcome = run_pavcore("-i", MIXED, "-p", "Other", "-r", "GC/Start");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "the recording has AllocDemo (pid 24679)");
}

static void test_process_names(void)
{
    static const char *const cases[][2] = {
        {"/usr/bin/dotnet /srv/My.App.dll --port 80", "My.App"},
        {"dotnet exec --roll-forward Major App.dll", "App"},
        {"/srv/my apps/App /srv/my apps/App.dll", "App"},
        {"\"C:\\Program Files\\dotnet\\dotnet.exe\" \"C:\\My Apps\\Big App.DLL\"", "Big App"},
        {"C:\\Tools\\Linter.exe Other.dll", "Linter"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct dotnet_process *process = dotnet_process_new(1, NULL);
        dotnet_process_set_command(process, NULL, cases[i][0]);
        g_assert_cmpstr(process->name, ==, cases[i][1]);
        dotnet_process_free(process);
    }
}

static void test_pipe(void)
{
    const struct outcome *outcome =
        run_shell(format("cat '%s' | pavcore -i - -r '" LARGE_ALLOCATIONS "'", MIXED));
    assert_status(outcome, 0);
    assert_contains(outcome->out, "AllocDemo!Demo.Program.AllocateLargeSpike");
    outcome =
        run_shell(format("cat '%s' | pavcore -i - -r 'Demo-Orders/OrderPlaced.Id > 30'", MIXED));
    assert_status(outcome, 0);
    assert_contains(outcome->err, "10 found");
}

static void test_names(void)
{
    const struct outcome *outcome = run_pavcore("-i", MIXED, "-r", "GC/AllocTick.Address > 1");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "knows no .NET event GC/AllocTick");
    outcome = run_pavcore("-i", MIXED, "-r", "Exceptions/Start");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "did you mean Exception/Start?");
    outcome = run_pavcore("-i", MIXED, "-r", "GCEnd.PauseTimeMSec >= 300");
    assert_contains(outcome->err, "write GC/Pause.duration");
    outcome = run_pavcore("-i", MIXED, "-r", "DB/Start");
    assert_status(outcome, 0);
    assert_contains(outcome->err, "no event \"DB/Start\" ever appeared");
    outcome = run_pavcore("-i", MIXED, "-r", "Microsoft-Windows-DotNETRuntime/Exception/Start");
    g_assert_cmpuint(count_findings(outcome), ==, 3);

    outcome = run_pavcore("-i", fixture("net10-counters.nettrace"), "--list-events");
    assert_contains(outcome->out, "System.Runtime/EventCounters");
    assert_lacks(outcome->out, "GC/Start");
}

/* ---- Faults ---------------------------------------------------------------------------------- */

static void test_truncated(void)
{
    GByteArray *bytes = fixture_bytes("net10-mixed.nettrace");
    const struct outcome *outcome =
        run_pavcore("-i", write_bytes("cut", bytes, 400001), "-p", "AllocDemo", "-r", "GC/Start");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cut: truncated at byte 400001");
    g_assert_cmpuint(count_findings(outcome), ==, 26);
}

/* The file was written from the format's specification. It has two processes with a method each at
 * one address, every new type of field, both kinds of header, and two gaps. */
static void test_version_6(void)
{
    const char *path = source_path("tests/fuzz/corpus/nettrace/version-6.nettrace");
    const struct outcome *outcome =
        run_pavcore("-i", path, "-r", "GC/Start : stack", "-r", "Shop/Order");
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "fields", "pid"), ==, "100 200 100");
    g_assert_cmpstr(all_at(outcome, "fields", "tid"), ==, "101 202 101");
    g_assert_cmpstr(stack_of(finding_at(outcome, 0)), ==, "App.First");
    g_assert_cmpstr(stack_of(finding_at(outcome, 1)), ==, "App.Second");
    assert_contains(outcome->out,
                    "Delta=-3  Id=300  Paid=true  Name=Größe  Pair=[-1,2]  Box.Width=9  "
                    "Box.Label=x  Near=[7,8]  Far=far");
    assert_contains(outcome->err, " 3 lost");
    g_assert_cmpstr(
        all_at(run_pavcore("-i", path, "-p", "200", "-r", "GC/Start"), "fields", "Count"), ==, "2");
}

/* That was once the only name of some. */
static void test_numbered_names(void)
{
    const char *numbered = "Microsoft-Windows-DotNETRuntime/Event154";
    guint count = count_findings(run_pavcore("-i", MIXED, "-r", "Loader/AssemblyLoad"));
    g_assert_cmpuint(count, >, 0);
    g_assert_cmpuint(count_findings(run_pavcore("-i", MIXED, "-r", numbered)), ==, count);
}

static void test_unknown_versions(void)
{
    enum { AT_SERIALIZER = 8, AT_OLDEST_READER = 39 };
    GByteArray *bytes = fixture_bytes("net10-counters.nettrace");
    bytes->data[AT_OLDEST_READER] = 5;
    assert_contains(run_pavcore("-i", write_bytes("five", bytes, bytes->len))->err,
                    "five: nettrace format version 5 is not supported");
    memcpy(bytes->data + AT_SERIALIZER, (uint8_t[]){0, 0, 0, 0, 7, 0, 0, 0}, 8);
    assert_contains(run_pavcore("-i", write_bytes("seven", bytes, bytes->len))->err,
                    "seven: nettrace format version 7 is not supported");
}

static void test_damage(void)
{
    enum { ROUNDS = 24, CHANGES = 12, HEADER_SIZE = 102 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        GByteArray *bytes =
            fixture_bytes(round % 4 ? "net10-counters.nettrace" : "net10-killed.nettrace");
        for (int i = 0; i < CHANGES; i++)
            bytes->data[g_rand_int_range(random, HEADER_SIZE, (int)bytes->len)] =
                g_rand_int(random);
        write_bytes("damaged", bytes, bytes->len);
        g_assert_cmpint(run_shell("pavcore -i damaged -r '*/* : stack'")->status, <=, 1);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/eventpipe/container", test_container);
    add_test("/eventpipe/any-truncation", test_any_truncation);
    add_test("/eventpipe/events", test_events);
    add_test("/eventpipe/rules", test_rules);
    add_test("/eventpipe/pauses", test_pauses);
    add_test("/eventpipe/computed-fields", test_computed_fields);
    add_test("/eventpipe/both-kinds-of-counter", test_both_kinds_of_counter);
    add_test("/eventpipe/default-rules", test_default_rules);
    add_test("/eventpipe/perf-avore-rule-files", test_perf_avore_rule_files);
    add_test("/eventpipe/selection", test_selection);
    add_test("/eventpipe/process-names", test_process_names);
    add_test("/eventpipe/pipe", test_pipe);
    add_test("/eventpipe/names", test_names);
    add_test("/eventpipe/truncated", test_truncated);
    add_test("/eventpipe/version-6", test_version_6);
    add_test("/eventpipe/numbered-names", test_numbered_names);
    add_test("/eventpipe/unknown-versions", test_unknown_versions);
    add_test("/eventpipe/damage", test_damage);
    return g_test_run();
}
