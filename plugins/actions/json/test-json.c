#include "harness.h"

#include <glib/gstdio.h>
#include <unistd.h>

static void test_line_format(void)
{
    const char *table =
        "time,pid,n,s\n1,1,0,x\n2.25,7,18446744073709551615,\"\"\"\\\033\xff\né\"\n";
    const struct outcome *outcome =
        run_pavcore("-i", write_file("in.csv", table), "-r", "row.n > 1 : json");
    g_assert_cmpstr(outcome->out, ==,
                    "{\"detector\": \"rule-1\", \"rule\": \"row.n > 1 : json\", \"actions\": "
                    "[\"json\"], \"time\": 1.25, \"event\": \"row\", \"field\": \"n\", \"value\": "
                    "18446744073709551615, \"pid\": 7, \"fields\": {\"time\": 2.25, \"pid\": 7, "
                    "\"n\": 18446744073709551615, \"s\": \"\\\"\\\\\\u001b\\ufffd\\né\"}}\n");
}

static void test_plain_events(void)
{
    write_file("out.jsonl", "earlier\n");
    write_file("p.yaml", "actions: [{plugin: json, path: out.jsonl, append: true, events: [row]}]");
    const struct outcome *outcome =
        run_pavcore("-c", "p.yaml", "-i", write_file("in.csv", "v\n0.1\n"));
    assert_contains(outcome->err, "wrote out.jsonl");
    g_assert_cmpstr(read_file("out.jsonl"), ==,
                    "earlier\n{\"time\": 0.0, \"event\": \"row\", \"fields\": {\"v\": 0.1}}\n");
}

static void test_reopen(void)
{
    struct process *process = start_pavcore("-i", "-", "-r", "row.v > 0");
    g_assert_cmpint(write(process->input, "v\n1\n", 4), ==, 4);
    wait_for_text(process->audit_path, "\"value\": 1");
    g_assert_cmpint(g_rename(process->audit_path, "old.jsonl"), ==, 0);
    kill(process->pid, SIGHUP);
    WAIT_WHILE (!g_file_test(process->audit_path, G_FILE_TEST_EXISTS))
        continue;
    g_assert_cmpint(write(process->input, "2\n", 2), ==, 2);
    g_assert_cmpstr(all_at(wait_for_exit(process), "value"), ==, "2");
}

static void test_full_disk_leaves_whole_lines(void)
{
    const struct outcome *outcome =
        run_shell("seq 1000 >in.csv; trap '' XFSZ; ulimit -f 16; "
                  "pavcore -i in.csv -r 'row > 0 : json' --set json.path=out.jsonl");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cannot write out.jsonl");
    assert_lacks(outcome->err, "wrote out.jsonl");
    g_assert_true(g_str_has_suffix(read_file("out.jsonl"), "}}\n"));
}

static void test_missing_folder(void)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", "v\n1\n"), "-r",
                                                "row : json", "--set", "json.path=no/out.jsonl");
    assert_status(outcome, 2);
    assert_contains(outcome->err, "create its folder first");
}

static void test_aggregates(void)
{
    write_file("in.csv", "time,k,v\n0,a,1024\n0.1,a,2047\n0.2,a,4096\n1.5,b,1\n");
    const struct outcome *outcome =
        run_pavcore("-i", "in.csv", "-r", "hist(row.v, 1s) by k, v * 0 show max - min : json");
    g_assert_cmpstr(all_at(outcome, "fields", "k"), ==, "a b");
    g_assert_cmpstr(all_at(outcome, "fields", "v * 0"), ==, "0 0");
    g_assert_cmpstr(all_at(outcome, "fields", "max - min"), ==, "3072 0");
    assert_contains(outcome->out, "}, \"buckets\": [{\"from\": 1024, \"to\": 2048, \"count\": 2}, "
                                  "{\"from\": 4096, \"to\": 8192, \"count\": 1}]}\n");
    assert_contains(outcome->out, "\"count\": 1}], \"partial\": [\"cut\"]}\n");
    g_assert_false(json_object_has_member(
        json_object_get_object_member(finding_at(outcome, 1), "fields"), "buckets"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/json/line-format", test_line_format);
    add_test("/json/plain-events", test_plain_events);
    add_test("/json/reopen", test_reopen);
    add_test("/json/full-disk-leaves-whole-lines", test_full_disk_leaves_whole_lines);
    add_test("/json/missing-folder", test_missing_folder);
    add_test("/json/aggregates", test_aggregates);
    return g_test_run();
}
