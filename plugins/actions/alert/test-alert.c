#include "common/output/page.h"
#include "harness.h"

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
    page_put_table(&(struct page){.text = text}, &table);
    g_assert_cmpstr(text->str, ==,
                    "Slow files\n"
                    "  file     time\n"
                    "  日本   1.5 ms\n"
                    "  abcde       -\n");
}

static void test_wrapping(void)
{
    g_autoptr(GString) text = g_string_new(NULL);
    page_put_paragraphs(&(struct page){.text = text, .width = 10}, PAGE_PLAIN, "  ",
                        "one two three\n\nunbreakable x");
    g_assert_cmpstr(text->str, ==, "  one two\n  three\n\n  unbreakable\n  x\n");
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
    return g_test_run();
}
