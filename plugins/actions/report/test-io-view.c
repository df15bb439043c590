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
    g_assert_cmpstr(browser_text(browser, ":focus"), ==, "All calls");
}

#define DEEP "/scratch/projects/climate/ensemble/member-0017/output/restart/ocean/"

/* A process opens a file, and writes to it in calls of 10 bytes and 1 us. */
static const char *writer(const char *host, int pid, int start, const char *file, int calls)
{
    GString *log = g_string_new(NULL);
    for (int i = 0; i <= calls; i++)
        g_string_append_printf(
            log,
            "{\"traced_filename\":\"%s\",\"hostname\":\"%s\",\"pid\":%d,\"tid\":%d,\"function_"
            "name\":\"%s\","
            "\"time_start\":%d000,\"time_end\":%d000,\"return_state\":\"ok\","
            "\"file_type\":{\"descriptor\":3},\"function_data\":{%s}}\n",
            file, host, pid, pid, i ? "write" : "open", start + 10 * i, start + 10 * i + 1,
            i ? "\"written_bytes\":10"
              : format("\"file_name\":\"%s\",\"id\":{\"device_id\":1,\"inode_nr\":%u}", file,
                       g_str_hash(file)));
    return keep(g_string_free(log, FALSE));
}

static void test_two_hosts(void)
{
    write_file("one", writer("one", 1, 100, "/nfs/out", 5));
    write_file("two", format("%s%s", writer("two", 1, 105, "/nfs/out", 5),
                             writer("two", 2, 300, "/nfs/own", 3)));
    const struct outcome *run = run_pavcore("-c", "io-report", "-i", "one", "-i", "two");
    assert_contains(run->err, "2 can be merged, 0 cannot, 8 unsure");
    struct browser *browser = browser_open("pavcore-report.html");
    if (!browser)
        return;
    browser_click(browser, "td [title='one:/nfs/out']");
    g_assert_cmpstr(browser_text(browser, "#io-categories .category-3"), ==,
                    "3 cannot tell: 4 pairs");
    assert_contains(browser_text(browser, "main"), "another host uses a file of this name");
    assert_contains(browser_text(browser, "footer"), "8 unsure");
}

/* The children of this capture write through a descriptor that they inherited. */
static void test_inherited_files_count_once(void)
{
    const char *path = fixture("procs_iotrace.log");
    const struct outcome *run =
        run_pavcore("-i", path, "-r", "io:*write.bytes > 0", "-r", "io:*read.bytes > 0");
    int64_t bytes = 0;
    for (guint i = 0; i < count_findings(run); i++)
        bytes += int_at(finding_at(run, i), "value");
    struct browser *browser = open_report(path);
    if (!browser)
        return;
    const char *shown = "[...document.querySelectorAll('#io-processes td:nth-child(3)')]"
                        ".reduce((sum, cell) => sum + parseInt(cell.textContent), 0)";
    g_assert_cmpint(bytes, >, 0);
    g_assert_cmpstr(browser_eval(browser, shown), ==, format("%" G_GINT64_FORMAT, bytes));
}

static void test_links_and_breakdown(void)
{
    struct browser *browser =
        open_report(write_file("log", format("%s%s", writer("h", 1, 100, DEEP "a.nc", 9),
                                             writer("h", 2, 300, DEEP "b.nc", 3))));
    if (!browser)
        return;
    assert_contains(browser_text(browser, "#io-access h2"), "a.nc");
    browser_click(browser, ".finding-list tr:last-child .to-io");
    const char *linked = browser_text(browser, "#io-access h2");
    browser_click(browser, ".finding-list tr:first-child .to-io");
    g_assert_cmpstr(browser_text(browser, "#io-access h2"), !=, linked);
    browser_click(browser, ".card:last-of-type [title$='b.nc']");
    assert_contains(browser_text(browser, "#io-access h2"), "b.nc");
    g_assert_cmpstr(browser_text(browser, "#io-processes [aria-current=true] button"), ==,
                    "h \u00b7 2");

    const char *times =
        browser_eval(browser, "document.querySelector('#io-files .breakdown').title");
    assert_contains(times, "can merge: 2 \u00b5s");
    assert_contains(times, "in no pair: 2 \u00b5s");
    const char *shows_end =
        "(e => { const a = e.getBoundingClientRect(), b = e.firstChild.getBoundingClientRect();"
        "return b.left < a.left && b.right <= a.right + 1; })"
        "(document.querySelector('#io-files .path'))";
    g_assert_cmpstr(browser_eval(browser, shows_end), ==, "true");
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
    add_test("/io-view/two-hosts", test_two_hosts);
    add_test("/io-view/inherited-files-count-once", test_inherited_files_count_once);
    add_test("/io-view/links-and-breakdown", test_links_and_breakdown);
    add_test("/io-view/quiet-fields-are-not-listed", test_quiet_fields_are_not_listed);
    return g_test_run();
}
