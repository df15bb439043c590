#include "browser.h"
#include "sources/libiotrace/test-support.h"

static struct browser *open_report(const char *path)
{
    assert_status(run_pavcore("-c", "io-report", "-i", path), 0);
    return browser_open("pavcore-report.html");
}

static const char *count(struct browser *browser, const char *selector)
{
    return browser_eval(browser, format("document.querySelectorAll('%s').length", selector));
}

/* How many places along the axis have a shape of this kind. */
static const char *count_places(struct browser *browser, const char *kind)
{
    return browser_eval(browser,
                        format("new Set([...document.querySelectorAll('#io-access path.%s')]"
                               ".flatMap(path => path.getAttribute('d').match(/M\\d+/g) ?? []))"
                               ".size",
                               kind));
}

static void test_drilling_down(void)
{
    struct browser *browser = open_report(fixture("procs_iotrace.log"));
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, "#io-processes button"), ==,
                    "node1 · 23365\nnode1 · 23368");
    assert_contains(browser_text(browser, "#io-files"), "thread.dat");
    browser_click(browser, "#io-processes [title$='23368']");
    assert_lacks(browser_text(browser, "#io-files"), "thread.dat");

    browser_click(browser, "#io-processes [title$='23365']");
    browser_click(browser, "#io-files [title='shared.dat']");
    g_assert_cmpstr(browser_text(browser, "#io-access .plot .legend span"), ==,
                    "calls of other accesses\nopen\nwrite\nclose");
    g_assert_cmpstr(count_places(browser, "rules"), ==, "6");
    g_assert_cmpstr(count(browser, ".mark.category-0"), ==, "1");
    g_assert_cmpstr(count(browser, ".mark.category-2"), ==, "1");
    g_assert_cmpstr(count(browser, ".mark.category-1"), ==, "0");
}

static void test_close_calls_stay_distinct(void)
{
    GString *log = g_string_new(NULL);
    for (int i = 1; i <= 20; i++) {
        gint64 start = G_GINT64_CONSTANT(1700000000000000000) + i * 1000 + (i == 20) * 1000000000;
        g_string_append_printf(
            log,
            "{\"traced_filename\":\"<b>.dat\",\"hostname\":\"h\",\"pid\":1,\"tid\":1,"
            "\"function_name\":\"write\",\"time_start\":%" G_GINT64_FORMAT ","
            "\"time_end\":%" G_GINT64_FORMAT ",\"return_state\":\"ok\","
            "\"file_type\":{\"descriptor\":3},\"function_data\":{\"written_bytes\":1}}\n",
            start, start + 100);
    }
    struct browser *browser = open_report(write_file("log", keep(g_string_free(log, FALSE))));
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, "#io-files button"), ==, "<b>.dat");
    g_assert_cmpstr(count_places(browser, "dots"), ==, "20");

    browser_click(browser, "#io-spacing [value=time]");
    g_assert_cmpstr(count_places(browser, "dots"), ==, "2");
    browser_drag(browser, "#io-access .plot-area", 0.001, 0.2);
    g_assert_cmpstr(count_places(browser, "dots"), ==, "19");
    assert_contains(browser_text(browser, "#io-calls"), "0.000018000 s");
    browser_click(browser, "#io-all");
    g_assert_cmpstr(count(browser, "#io-calls tbody tr"), ==, "20");
}

static void test_quiet_fields_are_not_listed(void)
{
    assert_status(run_pavcore("-i", fixture("procs_iotrace.log"), "-r", "io:write : report"), 0);
    struct browser *browser = browser_open("pavcore-report.html");
    if (!browser)
        return;
    const char *page = browser_text(browser, "main");
    assert_contains(page, "offset");
    assert_lacks(page, "file_id");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/io-view/drilling-down", test_drilling_down);
    add_test("/io-view/close-calls-stay-distinct", test_close_calls_stay_distinct);
    add_test("/io-view/quiet-fields-are-not-listed", test_quiet_fields_are_not_listed);
    return g_test_run();
}
