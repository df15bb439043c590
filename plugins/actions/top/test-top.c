/* The tables as plain text. */
#include "actions/stack/framed.h"

static const char REQUESTS[] = "time,user,path,size_bytes\n"
                               "0,ann,/a,1024\n0.2,bob,/a,4096\n0.4,ann,/a,1024\n"
                               "0.6,ann,/b,1024\n0.8,cy,/c,1024\n1.5,bob,/b,8192\n";

static const char *top_of(const char *csv, const char *rule)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", csv), "-r", rule);
    assert_status(outcome, 0);
    return outcome->out;
}

static void test_shares_and_rest(void)
{
    g_assert_cmpstr(top_of(REQUESTS, "sum(row.size_bytes, all) by user, path : top(rows=3)"), ==,
                    "[1.500000 s] rule-1  sum(row.size_bytes, all) by user, path : top(rows=3)\n"
                    "  5 keys, 16 KiB in all\n"
                    "    sum  share                events  user  path\n"
                    "  8 KiB  50.0%  ████████████       1  bob   /b\n"
                    "  4 KiB  25.0%  ██████             1  bob   /a\n"
                    "  2 KiB  12.5%  ███                2  ann   /a\n"
                    "  2 KiB  12.5%  … 2 more\n\n");
}

static void test_table_for_each_window(void)
{
    g_assert_cmpstr(top_of(REQUESTS, "max(row.size_bytes) by user : top(rows=2)"), ==,
                    "[1.000000 s] rule-1  max(row.size_bytes) by user : top(rows=2)\n"
                    "  3 keys\n"
                    "    max                events  user\n"
                    "  4 KiB  ████████████       1  bob\n"
                    "  1 KiB  ███                3  ann\n"
                    "  … 1 more\n\n"
                    "[1.500000 s] rule-1  max(row.size_bytes) by user : top(rows=2)\n"
                    "  1 key; window cut short\n"
                    "    max  events  user\n"
                    "  8 KiB       1  bob\n\n");
}

static void test_last_window_says_what_it_lacks(void)
{
    const char *csv = "time,k\n0,a\n0.1,a\n0.2,b\n1.1,a\n1.2,b\n";
    assert_contains(top_of(csv, "count(row) by k : top"),
                    "1 key, 1 in all; window cut short; keys that are below");
    assert_contains(top_of(csv, "count(row) > 0 by k : top"),
                    "2 keys, 2 in all; window cut short\n");
    assert_contains(top_of(csv, "hist(row.time, 1s) by k : top"),
                    "2 keys, 2 in all; window cut short\n");
}

static void test_order(void)
{
    assert_contains(top_of(REQUESTS, "count(row, all) by user : top(order=ascending, rows=1)"),
                    "  1  16.7%  cy\n      5  83.3%  … 2 more\n");
    assert_contains(top_of(REQUESTS, "count(row, all) by user : top(sort=user, rows=1)"), "cy\n");
    const struct outcome *outcome =
        run_pavcore("-i", "in.csv", "-r", "count(row, all) by user : top(sort=nope, rows=1)");
    assert_contains(outcome->out, "ann\n");
    assert_contains(outcome->err, "no field \"nope\"");
}

static void test_negative_values_have_no_shares(void)
{
    const char *out = top_of("k,v\na,5\nb,-4\nc,-3\n", "sum(row.v, all) by k : top(rows=1)");
    assert_contains(out, "3 keys, -2 in all");
    assert_contains(out, "-7  … 2 more");
    assert_lacks(out, "%");
}

static void test_single_events(void)
{
    g_assert_cmpstr(top_of("pid,v,s\n7,2,x\n8,9,y\n9,1,z\n7,9,w\n", "row.v show s : top(rows=2)"),
                    ==,
                    "rule-1  row.v show s : top(rows=2)\n"
                    "  4 findings\n"
                    "  v                 time  s  process\n"
                    "  9  ████████████  row 1  y  pid 8\n"
                    "  9  ████████████  row 3  w  pid 7\n"
                    "  … 2 more\n\n");
    const struct outcome *outcome = run_pavcore("-i", "in.csv", "-r", "row.s ~ * by s : top");
    assert_contains(outcome->err, "count(row, all) by s");
}

static void test_by_stack(void)
{
    const char *out = run_pavcore(FRAMED, "-r", "count(call, all) by stack : top(frames=1)")->out;
    assert_contains(out, "     98  98.0%  ████████████\n"
                         "    ├─ app!walk a.c:41\n"
                         "    └─ (1 more)\n");
    assert_contains(out, "    ├─ app!rare\\x1b a.h:3 (inlined)\n    └─ (2 more)\n");
    assert_contains(out, "    └─ (the stack was lost)\n");
}

static void test_decoded_keys(void)
{
    const char *out = run_pavcore(FRAMED, "-r", "count(open, all) by ret, peer : top")->out;
    assert_contains(out, "  -ENOENT  127.0.0.1\n");
    assert_contains(out, "  3        127.0.0.1\n");
}

static void test_histograms(void)
{
    const char *csv = "k,v\na,1\na,1\na,4\nb,32\n";
    const char *out = top_of(csv, "hist(row.v) by k : top(sort=max)");
    assert_contains(out, "p99  [1, 64)  k\n");
    assert_contains(out, "····█    b\n");
    assert_contains(out, "█·▄··    a\n");
    g_assert_true(strstr(out, " b\n") < strstr(out, " a\n"));
    assert_contains(top_of(csv, "hist(row.v) : top"), "  [1, 2)    2   50.0%  ████");
}

static void test_many_keys(void)
{
    const struct outcome *outcome =
        run_shell("seq 30000 | sed '1i k' >in.csv; "
                  "pavcore -i in.csv -r 'sum(row.k, all) by k : top(rows=2)'");
    assert_contains(outcome->out, "30000 keys, 450015000 in all");
    assert_contains(outcome->out, "  30000\n");
    assert_contains(outcome->out, "  29999\n  449955001  100.0%  … 29998 more\n");
}

static void test_other_keys_come_last(void)
{
    const char *out = top_of("k\n(other)\n(other)\na\nb\n", "count(row, all) by k : top(rows=1)");
    assert_contains(out, "  1  25.0%  ██████        a\n"
                         "      2  50.0%  ████████████  (other)\n"
                         "      1  25.0%  … 1 more\n");
}

static void test_text_stays_text(void)
{
    const char *out = top_of("k\n\"\033[2J\n%s\"\n日本\n", "count(row, all) by k : top");
    assert_contains(out, "\\x1b[2J\\n%s");
    assert_lacks(out, "\033");
}

static void test_oneline(void)
{
    const struct outcome *outcome = run_pavcore("-i", write_file("in.csv", REQUESTS), "--oneline",
                                                "-r", "count(row, all) by user : top(rows=1)");
    g_assert_cmpstr(outcome->out, ==,
                    "[1.500000 s] rule-1  count(row, all) = 3  user=ann  events=3\n"
                    "… 2 more from rule-1, 3 together\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/top/shares-and-rest", test_shares_and_rest);
    add_test("/top/table-for-each-window", test_table_for_each_window);
    add_test("/top/last-window-says-what-it-lacks", test_last_window_says_what_it_lacks);
    add_test("/top/order", test_order);
    add_test("/top/negative-values-have-no-shares", test_negative_values_have_no_shares);
    add_test("/top/single-events", test_single_events);
    add_test("/top/by-stack", test_by_stack);
    add_test("/top/decoded-keys", test_decoded_keys);
    add_test("/top/histograms", test_histograms);
    add_test("/top/many-keys", test_many_keys);
    add_test("/top/other-keys-come-last", test_other_keys_come_last);
    add_test("/top/text-stays-text", test_text_stays_text);
    add_test("/top/oneline", test_oneline);
    return g_test_run();
}
