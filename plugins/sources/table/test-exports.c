/* What other programs export, and the mistakes that such files invite. */
#include "harness.h"

#include <unistd.h>

#define run_table(text, ...) run_pavcore("-i", write_file("in.txt", text), __VA_ARGS__)
#define assert_all(outcome, expected, ...)                                                         \
    g_assert_cmpstr(all_at(outcome, __VA_ARGS__), ==, expected)

#define BANNER "Linux 6.1.0-59-amd64 (web1) \t12/27/26 \t_x86_64_\t(2 CPU)\n\n"
#define VMSTAT_HEADER "procs -----memory---- -system--\n r  b   swpd   free   in   cs\n"

static void test_unit_is_stated(void)
{
    const char *log = "{\"took\": \"0.012\"}\n{\"took\": \"1.500\"}\n";
    const struct outcome *outcome = run_table(log, "-r", "row.took > 1s");
    assert_contains(outcome->err, "has no unit");
    outcome = run_table(log, "-r", "row.took > 1s", "--set", "table.unit=took:s");
    assert_lacks(outcome->err, "warning");
    assert_all(outcome, "1.5", "value");
    assert_contains(run_table(log, "-r", "max(row.took, all) > 1s")->err, "has no unit");
    assert_status(run_table(log, "-r", "row", "--set", "table.unit=s"), 2);
}

static void test_units_in_words(void)
{
    const struct outcome *outcome = run_table(
        "took\n950 ms\n1.5 mins\n0\n2 hours\n3 furlongs\n1 week\n800 µs\n", "-r", "row.took > 1s");
    assert_all(outcome, "90000000000 7200000000000 604800000000000", "value");
    assert_contains(outcome->err, "\"3 furlongs\"");
}

static void test_time_columns(void)
{
    for (const char *const *text =
             ARGS("{\"ip\":\"::1\",\"time_local\":\"14/Mar/2024:10:00:00 "
                  "+0000\"}\n{\"ip\":\"::1\",\"time_local\":\"14/Mar/2024:10:05:00 +0000\"}\n",
                  "ip,time_iso8601\na,2024-03-14T10:00:00+00:00\nb,2024-03-14T10:05:00+00:00\n",
                  "ip,msec\na,1710410400.000\nb,1710410700.000\n",
                  "id,created_at\n1,2024-03-14T10:00:00Z\n2,2024-03-14T10:05:00Z\n");
         *text; text++) {
        const struct outcome *outcome = run_table(*text, "-r", "row");
        assert_all(outcome, "0 300", "time");
        assert_all(outcome, "1710410400 1710410700", "unix_time");
    }
}

static void test_mistyped_year(void)
{
    for (int wrong = 0; wrong < 4; wrong++) {
        g_autoptr(GString) csv = g_string_new("time,n\n");
        for (int n = 0; n < 6; n++)
            g_string_append_printf(csv, "%d-03-14 10:0%d:00,%d\n", n == wrong ? 2042 : 2024, n, n);
        const struct outcome *outcome = run_table(csv->str, "-r", "row");
        assert_all(outcome, "0 1 2 3 4 5", "fields", "n");
        assert_contains(outcome->err, format("in.txt:%d: the time is far ahead", wrong + 2));
        g_assert_cmpfloat(double_at(finding_at(outcome, 5), "time") -
                              double_at(finding_at(outcome, 4), "time"),
                          ==, 60);
    }
    const struct outcome *outcome =
        run_table("time,n\n0,a\n1,b\n90000,c\n90001,d\n9000000,e\n", "-r", "row");
    assert_lacks(outcome->err, "warning");
    assert_all(outcome, "0 1 90000 90001 9000000", "time");
    assert_all(outcome, "a b c d e", "fields", "n");
}

static void test_influxdb(void)
{
    const struct outcome *outcome =
        run_table("#group,false,false,true,false,false,true\r\n#default,_result,,,,,\r\n"
                  ",result,table,_start,_time,_value,host\r\n"
                  ",,0,2024-03-14T00:00:00Z,2024-03-14T10:00:00Z,1,a\r\n"
                  ",,0,2024-03-14T00:00:00Z,2024-03-14T10:01:00Z,3,a\r\n\r\n"
                  "#group,false,false,false,false,true\r\n,result,table,_time,_value,disk\r\n"
                  ",,1,2024-03-14T10:00:30Z,2,sda\r\n",
                  "-r", "row > 0");
    assert_lacks(outcome->err, "warning");
    assert_all(outcome, "1 2 3", "value");
    assert_all(outcome, "0 30 60", "time");
}

static void test_sadf(void)
{
    const char *text =
        "# hostname;interval;timestamp;CPU;%user\n"
        "web1;1;2026-12-27 06:10:31 UTC;-1;50.50\nweb1;1;2026-12-27 06:10:32 UTC;-1;49.50\n"
        "# hostname;interval;timestamp;kbmemfree;kbavail;kbdirty\n"
        "web1;1;2026-12-27 06:10:31 UTC;7;8;9\nweb1;1;2026-12-27 06:10:32 UTC;6;8;9\n";
    assert_all(run_table(text, "-r", "row.\"%user\" > 1"), "50.5 49.5", "value");
    assert_all(run_table(text, "-r", "row.kbmemfree > 1"), "0 1", "time");
    g_autoptr(GString) saved = g_string_new(text);
    g_string_replace(saved, "# hostname", "\"# Hostname\"", 0);
    g_string_replace(saved, ";", ", ", 0);
    assert_all(run_table(saved->str, "-r", "row.kbmemfree > 1 where Hostname == web1"), "0 1",
               "time");
}

static void test_sar_over_midnight(void)
{
    const char *text =
        BANNER "11:50:00 PM  CPU  %user\n11:59:00 PM  all  1,50\n12:01:00 AM  all  2,50\n"
               "Average:     all  2,00\n\n11:55:00 PM  LINUX RESTART\t(2 CPU)\n\n"
               "11:50:00 PM  proc/s  cswch/s\n11:59:00 PM  0,00  30,00\n12:01:00 AM  0,00  40,00\n"
               "Moyenne :    0,00  35,00\n";
    const struct outcome *outcome =
        run_table(text, "-r", "row.\"%user\" > 0", "-r", "row.cswch/s > 0");
    assert_lacks(outcome->err, "warning");
    assert_all(outcome, "1.5 30 2.5 40", "value");
    assert_all(outcome, "0 0 120 120", "time");
    g_assert_cmpstr(text_at(finding_at(outcome, 3), "fields", "time"), ==,
                    "2026-12-28 12:01:00 AM");
}

static void test_iostat(void)
{
    const char *text = BANNER
        "12/27/26 06:10:30\navg-cpu:  %user  %idle\n  5.00  95.00\n\nDevice:  tps\nvda  3.00\n\n"
        "12/27/26 06:10:35\navg-cpu:  %user  %idle\n  6.00  94.00\n\nDevice:  tps\nvda  4.00\nvdb  "
        "5.00\n";
    const struct outcome *outcome = run_table(text, "-r", "row.tps > 0 where Device == vda");
    assert_all(outcome, "0 5", "time");
    assert_all(run_table(text, "-r", "row.\"%idle\" > 0"), "95 94", "value");
}

static void test_pidstat(void)
{
    const char *text = BANNER
        "# Time  UID  PID  %CPU  Command\n06:10:31  0  7  1.00  sleep 5  s\n06:10:32  0  8\n";
    const struct outcome *outcome = run_table(text, "-r", "row");
    assert_all(outcome, "sleep 5  s", "fields", "Command");
    assert_contains(outcome->err, "in.txt:5: its cells do not match");
}

static void test_vmstat_from_a_pipe(void)
{
    struct process *pavcore = start_pavcore("-i", "-", "-r", "row.cs > 1000");
    for (const char *const *part =
             ARGS(VMSTAT_HEADER " 1 0 0 9 5 1299\n", VMSTAT_HEADER " 1 0 0 9 5 1300\n");
         *part; part++) {
        g_assert_cmpint(write(pavcore->input, *part, strlen(*part)), >, 0);
        wait_for_text(pavcore->out_path, format("%.4s", *part + strlen(*part) - strlen("1299\n")));
    }
    const struct outcome *outcome = wait_for_exit(pavcore);
    assert_lacks(outcome->err, "warning");
    g_assert_cmpint(int_at(outcome->stats, "events", "row"), ==, 2);
}

static void test_real_programs(void)
{
    static const char *const runs[][2] = {
        {"vmstat -t 1 2", "row.cs"},        {"vmstat -w 1 2", "row.free"},
        {"iostat -t -c 1 2", "row.%idle"},  {"mpstat 1 2", "row.%idle"},
        {"sar -u -r 1 2", "row.kbmemfree"}, {"pidstat -r -u -h -l -p 1 1 2", "row.RSS"},
    };
    if (!need_program("vmstat") || !need_program("sar"))
        return;
    struct process *programs[G_N_ELEMENTS(runs)];
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        programs[i] = start_program(ARGS("sh", "-c", runs[i][0]));
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        const struct outcome *outcome =
            run_table(wait_for_exit(programs[i])->out, "-r", format("%s >= 0", runs[i][1]));
        g_test_message("%s: %s", runs[i][0], outcome->err);
        assert_lacks(outcome->err, "warning");
        g_assert_cmpuint(count_findings(outcome), ==, 2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/exports/unit-is-stated", test_unit_is_stated);
    add_test("/exports/units-in-words", test_units_in_words);
    add_test("/exports/time-columns", test_time_columns);
    add_test("/exports/mistyped-year", test_mistyped_year);
    add_test("/exports/influxdb", test_influxdb);
    add_test("/exports/sadf", test_sadf);
    add_test("/exports/sar-over-midnight", test_sar_over_midnight);
    add_test("/exports/iostat", test_iostat);
    add_test("/exports/pidstat", test_pidstat);
    add_test("/exports/vmstat-from-a-pipe", test_vmstat_from_a_pipe);
    add_test("/exports/real-programs", test_real_programs);
    return g_test_run();
}
