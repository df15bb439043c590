#include "actions/stack/framed.h"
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

static void test_expected_band(void)
{
    assert_status(
        run_pavcore("-i", write_spikes(300, 1000), "-r", "row.load isAnomaly unusual : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".band"), ==, "expected");
    g_assert_cmpstr(browser_eval(browser, "document.querySelector('.band').offsetTop > "
                                          "document.querySelector('.mark.fired').offsetTop"),
                    ==, "true");
    assert_contains(browser_text(browser, ".message"), "expected 10, but got 900");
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

static void test_extremes_are_kept(void)
{
    GString *csv = g_string_new("time,load\n");
    for (int row = 1; row <= 1000; row++)
        g_string_append_printf(csv, "%d,%d\n", row,
                               row == 500   ? 9999
                               : row == 600 ? 2
                                            : 50 + row % 9);
    write_file("load.csv", keep(g_string_free(csv, FALSE)));
    assert_status(run_pavcore("-i", "load.csv", "-r", "row.load > 1 : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "9999");
    g_assert_cmpstr(browser_eval(browser, "document.querySelectorAll('tbody tr').length"), ==,
                    "200");
    browser_click(browser, "th:nth-child(3) button");
    g_assert_cmpstr(browser_text(browser, "tbody tr:first-child .number"), ==,
                    "500\n499.000 s\n9999");
    browser_press(browser, "Enter");
    g_assert_cmpstr(browser_text(browser, "tbody tr:first-child .number"), ==, "600\n599.000 s\n2");
    browser_click(browser, ".overview .finding-600");
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "2");
    g_assert_cmpstr(browser_text(browser, "[aria-current=true] td:first-child"), ==, "600");
}

static void test_digits_and_clock_times(void)
{
    write_file("air.csv", "time,hpa\n2024-03-01T00:00:00+09:00,1013.41\n"
                          "2024-03-01T03:00:00+09:00,1013.42\n"
                          "2024-03-01T07:17:00+09:00,1013.45\n");
    assert_status(run_pavcore("-i", "air.csv", "-r", "row.hpa > 1013.44 : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "1013.45");
    g_assert_cmpstr(browser_text(browser, ".limit"), ==, "limit 1013.44");
    g_assert_cmpstr(browser_text(browser, "td.number"), ==, "1\n07:17:00\n1013.45");
    g_assert_cmpstr(browser_text(browser, ".x-label"), ==, "time, UTC+09:00");
    assert_contains(browser_text(browser, ".ruler span"), "2024-03-01\n01:00\n02:00");
    assert_contains(browser_text(browser, ".level"), "1013.43");
}

static void test_buttons_keep_the_focus(void)
{
    assert_status(run_pavcore("-i", write_spikes(6, 3), "-r", "row.load > 100 : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    browser_eval(browser, "document.querySelector('.next').focus()");
    browser_press(browser, "Enter");
    browser_press(browser, "Enter");
    g_assert_cmpstr(browser_text(browser, ":focus"), ==, "Next \u203a");
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "900");
}

static void test_no_stale_page(void)
{
    assert_status(run_pavcore("-i", write_spikes(5, 9), "-r", "row.load > 100 : chart"), 0);
    assert_status(run_pavcore("-i", "load.csv", "-r", "row.load > 1000 : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (browser)
        g_assert_cmpstr(browser_text(browser, "main"), ==, "The run gave no findings.");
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

static void test_computed_and_decoded(void)
{
    assert_status(run_pavcore(FRAMED, "-r", "call.n * 2 > 196 show n + 1 : chart", "-r",
                              "open.ret < 0 by peer : chart"),
                  0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".y-label"), ==, "call.n * 2\nret");
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "198\n-ENOENT");
    assert_contains(browser_text(browser, "td"), "call.n * 2 · n + 1 100");
    assert_contains(browser_text(browser, "td"), "open.ret · peer 127.0.0.1");
}

static void test_histogram(void)
{
    assert_status(
        run_pavcore("-i", write_file("in.csv", "v\n2\n3\n4\n"), "-r", "hist(row.v) : chart"), 0);
    struct browser *browser = browser_open("pavcore-chart.html");
    if (browser)
        g_assert_cmpstr(browser_text(browser, ".histogram span"), ==,
                        "[2, 4)\n2\n66.7%\n[4, 8)\n1\n33.3%");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/chart/history", test_history);
    add_test("/chart/expected-band", test_expected_band);
    add_test("/chart/many-findings", test_many_findings);
    add_test("/chart/extremes-are-kept", test_extremes_are_kept);
    add_test("/chart/digits-and-clock-times", test_digits_and_clock_times);
    add_test("/chart/buttons-keep-the-focus", test_buttons_keep_the_focus);
    add_test("/chart/no-stale-page", test_no_stale_page);
    add_test("/chart/markup-stays-text", test_markup_stays_text);
    add_test("/chart/list-has-the-other-fields", test_list_has_the_other_fields);
    add_test("/chart/no-finding-no-file", test_no_finding_no_file);
    add_test("/chart/bad-path", test_bad_path);
    add_test("/chart/computed-and-decoded", test_computed_and_decoded);
    add_test("/chart/histogram", test_histogram);
    return g_test_run();
}
