#include "browser.h"

/* Rows of 10, with 500 at each multiple of `every` and 900 in the last. */
static const char *write_spikes(int rows, int every)
{
    GString *csv = g_string_new("time,load\n");
    for (int row = 1; row <= rows; row++)
        g_string_append_printf(csv, "%d,%d\n", row, row == rows ? 900 : row % every ? 10 : 500);
    return write_file("load.csv", keep(g_string_free(csv, FALSE)));
}

static const char *plotted(struct browser *browser)
{
    return browser_eval(browser, "document.querySelector('path.line').getAttribute('d')"
                                 ".match(/[ML]/g).length");
}

static void test_history(void)
{
    const struct outcome *run =
        run_pavcore("-i", write_spikes(200, 30), "-r", "row.load > 100 : Print Chart");
    assert_status(run, 0);
    assert_contains(run->err, "wrote pavcore-chart.html");
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, "h1"), ==, write_spikes(200, 30));
    assert_contains(browser_text(browser, "h2"), "row.load > 100");
    g_assert_cmpstr(browser_text(browser, ".y-label"), ==, "load");
    assert_contains(browser_text(browser, ".x-label"), "time");
    assert_contains(browser_text(browser, ".limit"), "100");
    browser_click(browser, "tbody tr:first-child button");
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "500");
    g_assert_cmpstr(plotted(browser), ==, "30");

    browser_click(browser, "tbody tr:last-child button");
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "900");
    g_assert_cmpstr(plotted(browser), ==, "100");
}

static void test_many_findings(void)
{
    const struct outcome *run = run_pavcore("-i", write_spikes(5000, 1), "-r",
                                            "row.load > 1 : chart", "-r", "row.load > 600 : chart");
    assert_status(run, 0);
    g_assert_cmpstr(run_shell("ls *.html")->out, ==, "pavcore-chart.html\n");
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    const char *text = browser_text(browser, "main");
    assert_contains(text, " of 5000");
    assert_contains(text, "4800 findings");
    assert_contains(text, "row.load > 600");
    assert_contains(browser_text(browser, ".card:first-child tbody tr:last-child"), "900");
}

static void test_markup_stays_text(void)
{
    const char *name = "</script><img src=x><!--";
    write_file("odd.csv", format("name,load\n%s,1\n%s,5\n", name, name));
    assert_status(run_pavcore("-i", "odd.csv", "-r", "row.load > 2 by name : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    assert_contains(browser_text(browser, "tbody"), name);
    g_assert_cmpstr(browser_eval(browser, "document.images.length"), ==, "0");
}

static void test_list_has_the_other_fields(void)
{
    write_file("in.csv", "path,load\n/a,1\n/upload,5\n");
    assert_status(run_pavcore("-i", "in.csv", "-r", "row.load > 2 : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (browser)
        g_assert_cmpstr(browser_text(browser, "td"), ==, "1\nrow 1\n5\nrow.load · path /upload");
}

static void test_no_finding_no_file(void)
{
    assert_status(run_pavcore("-i", write_spikes(5, 9), "-r", "row.load > 1000 : chart"), 0);
    g_assert_false(g_file_test("pavcore-chart.html", G_FILE_TEST_EXISTS));
}

static void test_bad_path(void)
{
    const struct outcome *run = run_pavcore("-i", write_spikes(5, 9), "-r", "row.load > 1 : chart",
                                            "--set", "chart.path=missing/chart.html");
    assert_status(run, 2);
    assert_contains(run->err, "missing");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/chart/history", test_history);
    add_test("/chart/many-findings", test_many_findings);
    add_test("/chart/markup-stays-text", test_markup_stays_text);
    add_test("/chart/list-has-the-other-fields", test_list_has_the_other_fields);
    add_test("/chart/no-finding-no-file", test_no_finding_no_file);
    add_test("/chart/bad-path", test_bad_path);
    return g_test_run();
}
