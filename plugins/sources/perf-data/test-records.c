/* The perf-data source on recordings made record by record, for what perf cannot be made to write
 * at will. They have the format of `-o -`, one thread, and times in microseconds. */
#include <linux/perf_event.h>

#include "harness.h"

#define PAIRS "latency(minor-faults, major-faults) > 1ms"
#define LARGEST "9.22337203685478e+18" /* INT64_MAX, as all_at gives it */

enum { BEGIN = PERF_COUNT_SW_PAGE_FAULTS_MIN, END = PERF_COUNT_SW_PAGE_FAULTS_MAJ };
enum { ATTR_RECORD = 64, ROUND_RECORD = 68 };
enum { MANY = 5000 }; /* Samples that take several batches and releases. */

static const guint64 TASK = G_GUINT64_CONSTANT(7) << 32 | 7;

/* Returns its offset. */
static guint add_record(GByteArray *file, guint32 type, const void *body, size_t size)
{
    struct perf_event_header header = {type, PERF_RECORD_MISC_KERNEL, sizeof header + size};
    g_byte_array_append(file, (const guint8 *)&header, sizeof header);
    g_byte_array_append(file, body, size);
    return file->len - header.size;
}

#define add_words(file, type, ...)                                                                 \
    add_record(file, type, (guint64[]){__VA_ARGS__}, sizeof((guint64[]){__VA_ARGS__}))

static GByteArray *start_recording(void)
{
    GByteArray *file = g_byte_array_new();
    guint64 header_size = 16;
    g_byte_array_append(file, (const guint8 *)"PERFILE2", 8);
    g_byte_array_append(file, (const guint8 *)&header_size, sizeof header_size);
    for (guint64 event = BEGIN; event <= END; event++) {
        struct {
            struct perf_event_attr attr;
            guint64 id;
        } body = {{.type = PERF_TYPE_SOFTWARE,
                   .size = sizeof body.attr,
                   .config = event,
                   .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                  PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
                   .sample_id_all = true,
                   .context_switch = true},
                  event};
        add_record(file, ATTR_RECORD, &body, sizeof body);
    }
    return file;
}

static guint add_sample(GByteArray *file, guint64 event, guint64 time, guint64 cpu, guint64 period)
{
    return add_words(file, PERF_RECORD_SAMPLE, event, TASK, time * 1000, cpu, period, 0);
}

static void end_round(GByteArray *file)
{
    add_record(file, ROUND_RECORD, "", 0);
}

/* Short pairs, a few to a round. Returns the time after them. */
static guint64 add_many(GByteArray *file, guint64 time, guint64 cpu)
{
    for (int i = 0; i < MANY; i++) {
        add_sample(file, i % 2 ? END : BEGIN, time++, cpu, 10);
        if (i % 7 == 0)
            end_round(file);
    }
    return time;
}

static const struct outcome *replay(const GByteArray *file, const char *rule)
{
    g_assert_true(g_file_set_contents_full("made", (const char *)file->data, file->len,
                                           G_FILE_SET_CONTENTS_CONSISTENT, 0644, NULL));
    return run_pavcore("-i", "made", "-r", rule);
}

/* CPU 0 drops the end of one call and the beginning of the next, which ends on CPU 1. Long after
 * that comes a call that does take 2 ms. */
static GByteArray *record_loss_and_move(guint64 *time)
{
    GByteArray *file = start_recording();
    add_sample(file, BEGIN, add_many(file, 1, 0), 0, 1);
    end_round(file);
    add_sample(file, END, 20000, 1, 1);
    *time = add_many(file, 20001, 1);
    add_sample(file, BEGIN, *time, 1, 1);
    add_sample(file, END, *time + 2000, 1, 1);
    *time = add_many(file, *time + 2001, 1);
    return file;
}

static void assert_only_true_pair(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "2000000");
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 2);
}

static void test_loss_told_late(void)
{
    guint64 time;
    g_autoptr(GByteArray) file = record_loss_and_move(&time);
    g_assert_cmpuint(count_findings(replay(file, PAIRS)), ==, 2);
    add_words(file, PERF_RECORD_LOST, BEGIN, 2, TASK, time * 1000, 0, BEGIN);
    assert_only_true_pair(replay(file, PAIRS));
}

static void test_loss_told_in_total(void)
{
    guint64 time;
    g_autoptr(GByteArray) file = record_loss_and_move(&time);
    add_words(file, PERF_RECORD_LOST_SAMPLES, 2, 0, 0, 0, BEGIN);
    assert_only_true_pair(replay(file, PAIRS));
}

/* CPU 0 drops two records while CPU 1 drops them for much longer. As in the kernel, word of the
 * loss is written before the sample that it comes with, and stamped after it. */
static void test_short_loss_within_long(void)
{
    g_autoptr(GByteArray) file = start_recording();
    add_sample(file, END, 100, 1, 1);
    add_sample(file, BEGIN, 1000, 0, 1);
    add_words(file, PERF_RECORD_LOST, END, 2, TASK, 1005300, 0, END);
    add_sample(file, END, 1005, 0, 1);
    add_words(file, PERF_RECORD_LOST, END, 50, TASK, 5000000, 1, END);
    add_sample(file, BEGIN, 6000, 0, 1);
    add_sample(file, END, 6007, 0, 1);
    const struct outcome *outcome = replay(file, "latency(minor-faults, major-faults)");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "7000");
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 52);
}

/* Each size ends just where a later record starts, so the records that follow look sound. */
static void test_size_that_hides_records(void)
{
    for (int in_round = 0; in_round <= 1; in_round++) {
        g_autoptr(GByteArray) file = start_recording();
        guint64 time = add_many(file, 1, 0);
        guint place = file->len;
        if (in_round)
            end_round(file);
        else
            add_sample(file, BEGIN, time, 0, 1);
        add_sample(file, BEGIN, time, 0, 99);
        guint16 size = file->len - place;
        memcpy(file->data + place + offsetof(struct perf_event_header, size), &size, sizeof size);
        add_many(file, time, 0);

        const struct outcome *outcome = replay(file, "minor-faults > 10");
        assert_status(outcome, 1);
        assert_contains(outcome->err, format("the record at offset %u is damaged", place));
        g_assert_cmpstr(all_at(outcome, "value"), ==, "99");
    }
}

static void test_rows_that_nobody_wants(void)
{
    static const struct {
        const char *test, *values;
    } cases[] = {
        {"> 11", "12 " LARGEST},
        {">= 11", "11 12 " LARGEST},
        {"< 9", "8"},
        {"<= 9", "8 9"},
        {"== 12", "12"},
        {"> 11.5", "12 " LARGEST},
        {"> 9223372036854775806", LARGEST},
        {"!= 10 where cpu == 1", "9 11 " LARGEST},
    };
    static const guint64 periods[] = {8, 9, 11, 12, G_MAXINT64};
    g_autoptr(GByteArray) file = start_recording();
    guint64 time = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(periods); i++) {
        for (int usual = 0; usual < MANY; usual++)
            add_sample(file, BEGIN, time++, 0, 10);
        add_sample(file, BEGIN, time++, periods[i] % 2, periods[i]);
        time = add_many(file, time, 0);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = replay(file, format("minor-faults %s", cases[i].test));
        g_assert_cmpstr(all_at(outcome, "value"), ==, cases[i].values);
        g_assert_cmpint(int_at(outcome->stats, "events", "minor-faults"), ==,
                        G_N_ELEMENTS(periods) * (MANY + 1 + MANY / 2));
    }
}

/* Selecting the process makes the source pass on every row. */
static void test_time_passes_without_rows(void)
{
    const char *rule = "count(minor-faults, 1ms) < 1 where period == 1";
    g_autoptr(GByteArray) file = start_recording();
    add_sample(file, BEGIN, 1, 0, 1);
    guint64 time = 2;
    for (int i = 0; i < 4; i++)
        time = add_many(file, time, 0);
    add_sample(file, END, 2 * time, 0, 1);
    const struct outcome *outcome = replay(file, rule);
    g_assert_cmpuint(count_findings(outcome), >, 15);
    g_assert_cmpstr(all_at(outcome, "time"), ==,
                    all_at(run_pavcore("-i", "made", "-r", rule, "-p", "7"), "time"));
}

/* Where samples do not name their CPU, only time going back shows where a buffer ends. */
static void test_older_buffer_comes_last(void)
{
    g_autoptr(GByteArray) file = start_recording();
    guint64 time = 1;
    for (int i = 0; i < 4; i++)
        time = add_many(file, time, 0);
    add_sample(file, BEGIN, 2 * time, 0, 10);
    add_sample(file, BEGIN, time, 0, 10);
    g_assert_cmpuint(count_findings(replay(file, "count(minor-faults, 1ms) < 1 where period == 1")),
                     ==, 40);
}

/* The event of the rule stops after 1 ms, while the other goes on for 10. */
static void test_clock_of_recording(void)
{
    const char *rule = "count(minor-faults, 1ms) < 1";
    g_autoptr(GByteArray) file = start_recording();
    add_sample(file, END, 1000, 0, 1);
    add_sample(file, BEGIN, 1500, 0, 1);
    for (guint64 time = 1600; time <= 11100; time += 100)
        add_sample(file, END, time, 0, 1);
    const struct outcome *alone = replay(file, rule);
    g_assert_cmpuint(count_findings(alone), ==, 9);
    g_assert_cmpstr(
        all_at(alone, "time"), ==,
        all_at(run_pavcore("-i", "made", "-r", rule, "-r", "major-faults > 1"), "time"));
}

static void test_throttled(void)
{
    g_autoptr(GByteArray) file = start_recording();
    add_sample(file, BEGIN, 1, 0, 1);
    for (guint64 time = 2000; time <= 4000; time += 1000)
        add_words(file, PERF_RECORD_THROTTLE, time, BEGIN, BEGIN, TASK, time, 0, BEGIN);
    const struct outcome *outcome = replay(file, "minor-faults");
    assert_contains(outcome->err, "the kernel throttled minor-faults");
    g_assert_cmpint(int_at(outcome->stats, "sources", "perf-data", "counters", "throttles"), ==, 3);
    assert_lacks(replay(file, "major-faults")->err, "throttled");
}

static void test_deferred_chain(void)
{
    enum { DEFERRED_RECORD = 22, USER_DEFERRED = -640, COOKIE = 1 };
    g_autoptr(GByteArray) file = start_recording();
    add_words(file, PERF_RECORD_SAMPLE, BEGIN, TASK, 1000, 0, 1, 4, PERF_CONTEXT_KERNEL,
              0xffffffff81000000, USER_DEFERRED, COOKIE);
    add_words(file, DEFERRED_RECORD, COOKIE, 1, 0x401000, TASK, 2000, 0, BEGIN);
    const struct outcome *outcome = replay(file, "minor-faults : stack");
    assert_status(outcome, 0);
    assert_contains(outcome->out, "deferred call chains are not read");
}

static void test_sample_inside_wait(void)
{
    g_autoptr(GByteArray) file = start_recording();
    add_sample(file, BEGIN, 50, 0, 1);
    guint out = add_words(file, PERF_RECORD_SWITCH, TASK, 100000, 0, BEGIN);
    guint16 misc = PERF_RECORD_MISC_SWITCH_OUT;
    memcpy(file->data + out + offsetof(struct perf_event_header, misc), &misc, sizeof misc);
    add_sample(file, BEGIN, 101, 0, 1);
    add_words(file, PERF_RECORD_SWITCH, TASK, 1100000, 0, BEGIN);
    g_assert_cmpstr(all_at(replay(file, "profile:off-cpu"), "value"), ==, "1000000");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/perf-data/records/loss-told-late", test_loss_told_late);
    add_test("/perf-data/records/loss-told-in-total", test_loss_told_in_total);
    add_test("/perf-data/records/short-loss-within-long", test_short_loss_within_long);
    add_test("/perf-data/records/size-that-hides-records", test_size_that_hides_records);
    add_test("/perf-data/records/rows-that-nobody-wants", test_rows_that_nobody_wants);
    add_test("/perf-data/records/time-passes-without-rows", test_time_passes_without_rows);
    add_test("/perf-data/records/older-buffer-comes-last", test_older_buffer_comes_last);
    add_test("/perf-data/records/clock-of-recording", test_clock_of_recording);
    add_test("/perf-data/records/throttled", test_throttled);
    add_test("/perf-data/records/deferred-chain", test_deferred_chain);
    add_test("/perf-data/records/sample-inside-wait", test_sample_inside_wait);
    return g_test_run();
}
