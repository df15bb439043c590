/* The report's sorted tables and histograms. */
#include "actions/stack/framed.h"
#include "browser.h"

#define PAGE "pavcore-report.html"

static struct browser *report_of(const char *csv, const char *rule)
{
    assert_status(run_pavcore("-i", write_file("in.csv", csv), "-r", rule), 0);
    return browser_open(PAGE);
}

/* The cells of the first ranking that have text, a row on each line. */
static const char *rows_of(struct browser *browser)
{
    return browser_eval(browser, "[...document.querySelector('.ranking tbody').rows].map(row => "
                                 "[...row.cells].map(cell => cell.textContent).filter(Boolean)"
                                 ".join('|')).join('\\n')");
}

static void test_windows(void)
{
    struct browser *browser = report_of("time,k,n\n0,a,1\n0.1,<img src=x>,2\n0.2,<img src=x>,2\n"
                                        "1.5,b,3\n2.5,c,4\n",
                                        "max(row.n) by k, n : report");
    if (!browser)
        return;
    g_assert_cmpstr(rows_of(browser), ==, "2|2|<img src=x>|2\n1|1|a|1");
    g_assert_cmpstr(browser_eval(browser, "document.images.length"), ==, "0");
    g_assert_cmpstr(browser_text(browser, ".finding-list"), ==, "");
    browser_click(browser, ".ranking button:last-child");
    g_assert_cmpstr(rows_of(browser), ==, "3|1|b|3");
    assert_contains(browser_text(browser, ".ranking"), "1.000 s to 2.000 s");

    browser_load(browser, PAGE "#from=2.1&to=2.3");
    g_assert_cmpstr(rows_of(browser), ==, "4|1|c|4");
    assert_contains(browser_text(browser, ".ranking"), "window cut short");
}

static void test_rest(void)
{
    struct browser *browser =
        report_of(run_shell("echo k; seq 1000; echo 7")->out, "count(row, all) by k : report");
    if (!browser)
        return;
    g_assert_true(g_str_has_prefix(rows_of(browser), "2|0.2%|7\n1|0.1%|1\n"));
    g_assert_true(g_str_has_suffix(rows_of(browser), "\n800|79.9%|… 800 more"));
}

static void test_histogram(void)
{
    struct browser *browser =
        report_of("size_bytes\n1024\n1500\n1600\n5000\n", "hist(row.size_bytes) : report");
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".histogram span:not(.muted)"), ==,
                    "[1 KiB, 2 KiB)\n3\n[2 KiB, 4 KiB)\n0\n[4 KiB, 8 KiB)\n1");
    assert_contains(browser_text(browser, ".ranking thead"), "p99");
    g_assert_cmpstr(browser_eval(browser, "(([a, b]) => Math.round(a.offsetWidth / b.offsetWidth))"
                                          "(document.querySelectorAll('.histogram .bar div'))"),
                    ==, "3");
}

static void test_stacks_and_decoded_values(void)
{
    assert_status(run_pavcore(FRAMED, "-r", "count(call, all) by stack : report", "-r",
                              "open.ret < 0 by peer, ret show ret * 2 : report"),
                  0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    assert_contains(rows_of(browser), "98|98.0%|app!walk a.c:41 < libc.so.6!0x27249");
    const char *list = browser_text(browser, ".finding-list td");
    assert_contains(list, "\n-ENOENT\n");
    assert_contains(list, "peer 127.0.0.1, ret -ENOENT · ret * 2 -4");
}

static void test_tested_aggregate_stays_a_finding(void)
{
    struct browser *browser = report_of("k\na\na\nb\n", "count(row, all) > 1 by k : report");
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".finding-list"), "k a");
    g_assert_cmpstr(browser_text(browser, ".ranking"), ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/rankings/windows", test_windows);
    add_test("/rankings/rest", test_rest);
    add_test("/rankings/histogram", test_histogram);
    add_test("/rankings/stacks-and-decoded-values", test_stacks_and_decoded_values);
    add_test("/rankings/tested-aggregate-stays-a-finding", test_tested_aggregate_stays_a_finding);
    return g_test_run();
}
