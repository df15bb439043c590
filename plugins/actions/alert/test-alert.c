#include "actions/stack/framed.h"
#include "common/output/printout.h"

static void test_layout(void)
{
    const char *table =
        "time,comm,pid,tid,size_bytes,path\n1,x,1,1,1,x\n2.25,server,7,8,131072,a b\n";
    const struct outcome *outcome =
        run_pavcore("-i", write_file("in.csv", table), "-r", "row.size_bytes > 64KiB");
    g_assert_cmpstr(outcome->out, ==,
                    "[1.250000 s] rule-1  row.size_bytes > 64KiB\n"
                    "  row.size_bytes = 128 KiB (131072) in server (pid 7, tid 8)\n"
                    "  time=2.25  path=\"a b\"\n"
                    "\n");
}

static void test_rare_finding_is_not_buried(void)
{
    const struct outcome *outcome = run_shell(
        "seq 5000 >in.csv; pavcore -i in.csv -r 'row > 0' -r 'row == 4999' --stats stats.json "
        "--set alert.repeats=2 --set alert.interval=1h");
    assert_contains(outcome->out, "rule-2  row == 4999");
    assert_contains(outcome->out, "4998 more from rule-1");
    JsonObject *stats = json_node_get_object(parse_json(read_file("stats.json")));
    g_assert_cmpint(int_at(stats, "actions", "alert", "counters", "printed"), ==, 3);
    g_assert_cmpint(int_at(stats, "actions", "alert", "counters", "suppressed"), ==, 4998);
}

static void test_escapes_are_harmless(void)
{
    const char *table = "v,comm,\033[31m\n1,\033]0;x\a,\xc2\x9b\xff\n";
    const struct outcome *outcome =
        run_pavcore("-i", write_file("in.csv", table), "-r", "row.v > 0");
    assert_contains(outcome->out, "in \\x1b]0;x\\x07");
    assert_contains(outcome->out, "\\x1b[31m=\\xc2\\x9b\\xff");
}

static void test_colour_on_a_terminal(void)
{
    if (!need_program("script"))
        return;
    write_file("in.csv", "v\n1\n");
    const char *command = "script -qec 'pavcore -i in.csv -r row 2>/dev/null' /dev/null";
    assert_contains(run_shell(format("NO_COLOR= TERM=xterm %s", command))->out, "\033[1;33mrule-1");
    assert_contains(run_shell(format("NO_COLOR=1 TERM=xterm %s", command))->out, "] rule-1  row");
}

static void test_failure_spares_other_actions(void)
{
    const struct outcome *outcome =
        run_shell("seq 100 >in.csv; pavcore -i in.csv -r row --audit audit.jsonl >/dev/full");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "cannot write standard output: No space left");
    assert_contains(read_file("audit.jsonl"), "\"value\": 100");
}

static void test_table(void)
{
    const struct pav_value values[] = {pav_text("日本"), pav_int(1500000), pav_text("abcde"),
                                       pav_none()};
    const struct pav_table table = {.title = "Slow files",
                                    .n_columns = 2,
                                    .columns = ARGS("file", "time"),
                                    .units = (const char *const[]){NULL, "ns"},
                                    .values = values,
                                    .n_rows = 2};
    g_autoptr(GString) text = g_string_new(NULL);
    printout_put_table(&(struct printout){.text = text}, &table);
    g_assert_cmpstr(text->str, ==,
                    "Slow files\n"
                    "  file     time\n"
                    "  日本   1.5 ms\n"
                    "  abcde       -\n");
}

static void test_wrapping(void)
{
    g_autoptr(GString) text = g_string_new(NULL);
    printout_put_paragraphs(&(struct printout){.text = text, .width = 10}, STYLE_PLAIN, "  ",
                            "one two three\n\nunbreakable x");
    g_assert_cmpstr(text->str, ==, "  one two\n  three\n\n  unbreakable\n  x\n");
}

static void test_histogram(void)
{
    write_file("in.csv", "time,size_bytes\n0,1024\n1,1536\n2,1536\n3,6144\n");
    g_assert_cmpstr(
        run_pavcore("-i", "in.csv", "-r", "hist(row.size_bytes)")->out, ==,
        "[3.000000 s] rule-1  hist(row.size_bytes)\n"
        "  hist(row.size_bytes)\n"
        "  count=4  mean=2.5 KiB  min=1 KiB  max=6 KiB  p50=1.5 KiB  p90=6 KiB  p99=6 KiB\n"
        "  [1 KiB, 2 KiB)  3   75.0%  ████████████████████████████████████████\n"
        "  [2 KiB, 4 KiB)  0\n"
        "  [4 KiB, 8 KiB)  1   25.0%  █████████████▍\n\n");
    assert_contains(run_pavcore("-i", "in.csv", "-r", "hist(row.size_bytes)", "--oneline")->out,
                    "p99=6 KiB  buckets=\"[1 KiB, 2 KiB)=3 [4 KiB, 8 KiB)=1\"\n");
}

static void test_histograms_are_not_held_back(void)
{
    const char *command = "seq 200 >in.csv; pavcore -i in.csv -r 'hist(row, 1s)' | grep -c █";
    g_assert_cmpstr(run_shell(command)->out, ==, "200\n");
}

static void test_keys_and_shown_values(void)
{
    write_file("in.csv", "time,a,b,k,note\n0,6,3,x y,\n");
    const char *out =
        run_pavcore("-i", "in.csv", "-r", "row.a / row.b > 1 by k, b show a + 1, note")->out;
    assert_contains(out,
                    "\n  row.a / row.b = 2\n  k=\"x y\"  b=3  (a + 1)=7  note=-  time=0  a=6\n");
}

static void test_decoded(void)
{
    const struct outcome *outcome = run_pavcore(FRAMED, "-r", "open.ret != 0");
    assert_contains(outcome->out, "open.ret = -ENOENT\n  peer=127.0.0.1\n");
    assert_contains(outcome->out, "open.ret = 3\n");
    g_assert_cmpstr(all_at(outcome, "fields", "ret"), ==, "-2 3");
    g_assert_cmpstr(all_at(outcome, "fields", "peer"), ==, "7f000001 7f000001");
}

static void test_pending(void)
{
    const char *out = run_pavcore(FRAMED, "-r", "pending(call.n, open.ret) > 98500us")->out;
    assert_contains(out, ", still open\n");
}

static void test_oneline(void)
{
    const struct outcome *outcome = run_shell(
        "(echo time,v,s; seq 999 | sed 's/.*/0,&,x/'; printf '1,1000,\"a\\nb\"\\n') >in.csv;"
        "pavcore -i in.csv -r 'row.v > 0' --oneline >out; wc -l <out; tail -1 out");
    g_assert_cmpstr(outcome->out, ==, "1000\n[1.000000 s] rule-1  row.v = 1000  time=1  s=a\\nb\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/alert/layout", test_layout);
    add_test("/alert/rare-finding-is-not-buried", test_rare_finding_is_not_buried);
    add_test("/alert/escapes-are-harmless", test_escapes_are_harmless);
    add_test("/alert/colour-on-a-terminal", test_colour_on_a_terminal);
    add_test("/alert/failure-spares-other-actions", test_failure_spares_other_actions);
    add_test("/alert/table", test_table);
    add_test("/alert/wrapping", test_wrapping);
    add_test("/alert/histogram", test_histogram);
    add_test("/alert/histograms-are-not-held-back", test_histograms_are_not_held_back);
    add_test("/alert/keys-and-shown-values", test_keys_and_shown_values);
    add_test("/alert/decoded", test_decoded);
    add_test("/alert/pending", test_pending);
    add_test("/alert/oneline", test_oneline);
    return g_test_run();
}
