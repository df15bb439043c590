#include "harness.h"

#include <unistd.h>

#define run_table(text, ...) run_pavcore("-i", write_file("in.csv", text), __VA_ARGS__)

static void test_spellings(void)
{
    for (const char *const *text = ARGS(
             "time,value\n10,1.5\n12.5,1200\n", "\xef\xbb\xbftime,value\r\n10,1.5\r\n\r\n12.5,1200",
             "time,value\r10,1.5\r12.5,1200\r", "time\tvalue\n10\t1.5\n12.5\t1200\n",
             "# time  value\n  10   1.5\n 12.5  1200\n",
             "Report,\n,\n\"time\", \"value\"\n10, 1.5\n12.5,\"1,200\"\n,\n",
             "Made by me, today\n\ntime,value\n10,1.5\ntime,value\n12.5,1200\n",
             "sep=;\nTime;value\n10;1,5\n12,5;1.200\n", "time_ms|value\n10000|$1.50\n12500|1 200\n",
             "time_ms;value\n900;1,5\n3.400;1.200\n", "time_ms\tvalue\n900\t1.5\n3,400\t1,200\n",
             "time,value\n１０,1.5\n１２．５,1200\n",
             "ts,value\n1700000000000,1.5\n1700000002500,1.2e3\n",
             "when,value\n2024-03-01T23:59:59Z,1.5\n2024-03-02 01:00:01.5+01:00,1200\n",
             "date,time,value\n13/01/2024,23:59:59,1.5\n14/01/2024,00:00:01.5,1200\n",
             "time,value\n23:59:59,1.5\n00:00:01.5,1200\n",
             "{\"time\": 10, \"value\": 1.5}\n\n{\"value\": \"1200\", \"time\": 12.5}\n");
         *text; text++) {
        g_test_message("%s", keep(g_strescape(*text, NULL)));
        const struct outcome *outcome = run_table(*text, "-r", "row.value > 0");
        assert_status(outcome, 0);
        assert_lacks(outcome->err, "warning");
        g_assert_cmpstr(all_at(outcome, "value"), ==, "1.5 1200");
        g_assert_cmpstr(all_at(outcome, "time"), ==, "0 2.5");
    }
}

static void test_no_header_or_time(void)
{
    const struct outcome *outcome = run_table("5\n7\n9\n", "-r", "row.value > 5");
    g_assert_cmpstr(all_at(outcome, "time"), ==, "1 2");
    outcome = run_table("1,20\n2,30\n", "-r", "row.column2 > 20");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "30");
    outcome = run_table("name,2024\na,3\n", "-r", "row.2024 > 1", "--set", "table.header=true");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "3");
    outcome = run_table("time\n9\n2\n8\n1\n", "-r", "row.time > 5");
    g_assert_cmpstr(all_at(outcome, "time"), ==, "0 2");
}

static void test_values(void)
{
    const char *text = "id,big,took,wait_ms,power [W]\n"
                       "007,18446744073709551615,1.5ms,2,300.5 W\n"
                       "7,18446744073709551614,900us,2000,[N/A]\n";
    for (const char *const *rule =
             ARGS("row.id == \"007\"", "row.big > 18446744073709551614", "row.took > 1ms",
                  "row.wait_ms < 1s", "row.\"power [W]\" > 300W");
         *rule; rule++)
        g_assert_cmpstr(all_at(run_table(text, "-r", *rule), "time"), ==, "0");
}

static void test_nested_and_late_keys(void)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 20000; i++)
        g_string_append(text, "{\"a\": 1}\n");
    g_string_append(text, "{\"a\": 2, \"gc\": {\"pause\": 9, \"heaps\": [1, 2]}}\n");
    const struct outcome *outcome = run_table(text->str, "-r", "row.gc.pause > 1");
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "fields", "gc.heaps"), ==, "[1, 2]");
    outcome = run_table(text->str, "-r", "row.gc.puase > 1");
    g_assert_cmpint(outcome->status, !=, 0);
    assert_contains(outcome->err, "did you mean \"gc.pause\"");
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"time,value\n01/02/2024,1\n", "in.csv:2: \"01/02/2024\" in column time"},
        {"name;value\na;1,234\n", "set table.decimal=point or comma"},
        {"name;value\na;1.234\n", "set table.decimal=point or comma"},
        {"\xff\xfev", "UTF-16"},
        {"[{\"value\": 1}]\n", "JSON array"},
        {"Value\n1\n", "did you mean \"Value\""},
        {"value\nlow\nhigh\n", "the field is text"},
        {"\n", "in.csv is empty"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_table(cases[i][0], "-r", "row.value > 0");
        g_assert_cmpint(outcome->status, !=, 0);
        assert_contains(outcome->err, cases[i][1]);
    }
    const struct outcome *outcome =
        run_table("time;value\n01/02/2024;1,234\n02/02/2024;2\n", "-r", "row.value > 0", "--set",
                  "table.decimal=comma", "--set", "table.date-order=day-first");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1.234 2");
    g_assert_cmpstr(all_at(outcome, "time"), ==, "0 86400");
}

static void test_points_that_may_group_digits(void)
{
    static const struct {
        const char *text;
        const char *values;
        const char *message;
    } cases[] = {
        {"name\tvalue\na\t1.200\nb\t3.400\n", "1.2 3.4",
         "in.csv:2: \"1.200\" in column value is read as"},
        {"version;load;value\n1.0;0,5;1.200\n", "", "or a thousands separator"},
        {"time;value\n1.200;5\n", "", "\"1.200\" in column time may have"},
        {"name\tvalue\na\t1.200\nb\t0.400\n", "1.2 0.4"},
        {"load\tvalue\n0.5\t1.200\n", "1.2"},
        {"load\tvalue\n0,5\t1.200\n", "1200"},
        {"other\tvalue\n1.200\t7\n", "7"},
        {"name,value\na,1.200\n", "1.2"},
        {"peer,value\n192.168.100.200,1.200\n", "1.2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const struct outcome *outcome = run_table(cases[i].text, "-r", "row.value > 0");
        g_assert_cmpstr(all_at(outcome, "value"), ==, cases[i].values);
        if (cases[i].message)
            assert_contains(outcome->err, cases[i].message);
        else
            assert_lacks(outcome->err, "decimal=");
        assert_lacks(outcome->err, "in.csv:3");
    }
    const struct outcome *outcome =
        run_table(cases[0].text, "-r", "row.value > 0", "--set", "table.decimal=comma");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1200 3400");
    assert_lacks(outcome->err, "warning");
}

static void test_addresses_are_text(void)
{
    const struct outcome *outcome =
        run_table("peer,value\n192.168.100.200,1\n10.0.0.1,2\n", "-r", "row.value > 0");
    g_assert_cmpstr(all_at(outcome, "fields", "peer"), ==, "192.168.100.200 10.0.0.1");
}

static void test_bad_rows_are_counted(void)
{
    const struct outcome *outcome = run_table(
        "time,value\n1,1\n2,2,2\n3,oops\n5,4\n6,5\n4,6\nTotal,18\n", "-r", "row.value > 0");
    assert_status(outcome, 0);
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 4 5 6");
    g_assert_cmpstr(all_at(outcome, "time"), ==, "0 4 5 5");
    assert_contains(outcome->err, "in.csv:3: it has more cells");
    assert_contains(outcome->err, "in.csv:4: \"oops\" in column value is not a number");
    g_assert_cmpint(int_at(outcome->stats, "sources", "table", "counters", "bad-rows"), ==, 2);
    g_assert_cmpint(int_at(outcome->stats, "sources", "table", "counters", "late-rows"), ==, 1);
}

static void test_truncation(void)
{
    for (const char *const *text = ARGS("{\"value\":1}\n{\"val", "value,b\n1,2\n3,\"x\n4,5\n");
         *text; text++) {
        const struct outcome *outcome = run_table(*text, "-r", "row.value > 0");
        assert_status(outcome, 1);
        assert_contains(outcome->err, "at offset 12");
        g_assert_cmpstr(all_at(outcome, "value"), ==, "1");
    }
}

static void test_files_follow_each_other(void)
{
    const struct outcome *outcome =
        run_table("time,value\n5,1\n7,2\n", "-i", write_file("b.csv", "value;time\n3;0\n4;1\n"),
                  "-r", "row.value > 0");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 2 3 4");
    g_assert_cmpstr(all_at(outcome, "time"), ==, "0 2 2 3");
}

static void test_files_from_a_glob(void)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("a.csv", "value\n1\n"),
                                                write_file("b.csv", "value\n2\n"), "-r", "row > 0");
    g_assert_cmpstr(all_at(outcome, "value"), ==, "1 2");
}

static void send_text(const struct process *process, const char *text)
{
    g_assert_cmpint(write(process->input, text, strlen(text)), ==, strlen(text));
}

static void test_lone_row_arrives(void)
{
    struct process *process = start_pavcore("-i", "-", "-r", "row.value > 5");
    send_text(process, "name,value\n");
    send_text(process, "first,6\nsec");
    wait_for_text(process->out_path, "name=first");
    send_text(process, "ond,7\n");
    wait_for_text(process->audit_path, "second");
    assert_status(wait_for_exit(process), 0);
}

static void test_silent_pipe_is_a_stall(void)
{
    struct process *process =
        start_pavcore("-i", "-", "--set", "table.clock=arrival", "-r", "rate(row, 20ms) < 1");
    send_text(process, "name,value\n");
    wait_for_text(process->out_path, "= 0 /s");
    assert_status(wait_for_exit(process), 0);
}

static void test_a_rule_may_leave_out_the_unit(void)
{
    const struct outcome *outcome = run_table("Took (ms)\n400\n600\n", "-r", "row.Took > 0.5s");
    g_assert_cmpuint(count_findings(outcome), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/table/spellings", test_spellings);
    add_test("/table/no-header-or-time", test_no_header_or_time);
    add_test("/table/values", test_values);
    add_test("/table/nested-and-late-keys", test_nested_and_late_keys);
    add_test("/table/refusals", test_refusals);
    add_test("/table/points-that-may-group-digits", test_points_that_may_group_digits);
    add_test("/table/addresses-are-text", test_addresses_are_text);
    add_test("/table/bad-rows-are-counted", test_bad_rows_are_counted);
    add_test("/table/truncation", test_truncation);
    add_test("/table/files-follow-each-other", test_files_follow_each_other);
    add_test("/table/files-from-a-glob", test_files_from_a_glob);
    add_test("/table/lone-row-arrives", test_lone_row_arrives);
    add_test("/table/silent-pipe-is-a-stall", test_silent_pipe_is_a_stall);
    add_test("/table/a-rule-may-leave-out-the-unit", test_a_rule_may_leave_out_the_unit);
    return g_test_run();
}
