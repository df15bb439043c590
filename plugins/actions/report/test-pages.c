/* Metrics, steps and notes in the report; and all pages at a phone's width and in Firefox. */
#include "browser.h"

#define PAGE "pavcore-report.html"
#define CHART "pavcore-chart.html"

static const char *span(const char *id, const char *parent, const char *message, const char *extras,
                        double start, double end)
{
    return format("\"%s\": {\"parent\": %s, \"msg\": \"%s\", \"extra\": {%s}, \"tstart\": %f, "
                  "\"tend\": %f},",
                  id, parent ? format("\"%s\"", parent) : "null", message, extras, start, end);
}

static const char *write_run(const char *path, int day, const char *spans)
{
    return write_file(
        path, format("{%s \"__meta__\": {\"baseline\": %d}}", spans, 1700000000 + day * 86400));
}

static void write_history(const char *step)
{
    assert_shell("mkdir runs");
    for (int day = 0; day < 12; day++)
        write_run(format("runs/nightly-%d.json", day), day, span("a", NULL, step, "", 0, 10));
}

/* The counter jumps once, between two readings. */
static void test_peak_of_a_rate(void)
{
    write_file("n", "0\n");
    write_file("read.sh", "n=$(($(cat n) + 1)); echo $n > n; echo $((n < 5 ? n : n + 1000000))\n");
    write_file(
        "rate.yaml",
        "sources: [{plugin: exec, name: ops, command: sh read.sh, interval: 50ms, rate: true}]\n"
        "rules: ['ops > 0 : json']\n"
        "actions: [{plugin: report, profile: false}]\n");
    const struct outcome *run = run_pavcore("-c", "rate.yaml", "--", "sh", "-c",
                                            "until grep -Eq '[7-9]|..' n; do sleep 0.05; done");
    assert_status(run, 0);
    guint peak = 1;
    while (double_at(finding_at(run, peak), "value") < 1000)
        peak++;
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    browser_click(browser, ".mark.peak");
    for (guint end = 0; end < 2; end++) {
        const char *seconds =
            browser_eval(browser, format("new URLSearchParams(location.hash.slice(1)).get('%s')",
                                         end ? "to" : "from"));
        g_assert_cmpfloat_with_epsilon(g_ascii_strtod(seconds, NULL),
                                       double_at(finding_at(run, peak - 1 + end), "time"), 1e-5);
    }
}

static void test_parallel_steps(void)
{
    GString *spans = g_string_new(NULL);
    for (int i = 0; i < 3; i++) {
        const char *file = format("%c.c", 'a' + i);
        g_string_append(spans,
                        span(file, NULL, "Compile", format("\"file\": \"%s\"", file), i, 20));
        g_string_append(spans,
                        span(format("%d", i), file, format("Parse %s", file), "", 9 - i, 10));
    }
    write_run("run.json", 0, keep(g_string_free(spans, FALSE)));
    const struct outcome *run = run_pavcore("-c", "steps", "-i", "run.json");
    g_assert_true(g_regex_match_simple("Compile file=a.c.*\n +Parse a.c.*\n +Compile file=b.c.*\n"
                                       " +Parse b.c.*\n +Compile file=c.c.*\n +Parse c.c",
                                       run->out, 0, 0));
    struct browser *browser = browser_open(PAGE);
    if (browser)
        g_assert_cmpstr(browser_text(browser, ".step .name"), ==,
                        "Compile file=a.c\nParse a.c\nCompile file=b.c\nParse b.c\n"
                        "Compile file=c.c\nParse c.c");
}

static void test_step_selects_its_processes(void)
{
    const char *phases = workload("phases");
    const struct outcome *run =
        run_shell(format("pavcore -c steps -- sh -c 'pavcore-span One -- %s first=200 & "
                         "pavcore-span Two -- sh -c \"%s second=200; exit 3\"; wait'",
                         phases, phases));
    assert_contains(run->out, "failed with status 3");
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".step.failed .name"), ==, "Two");
    browser_click(browser, ".span.failed");
    assert_contains(browser_text(browser, "#hottest"), "second_phase");
    assert_lacks(browser_text(browser, "#hottest"), "first_phase");
    browser_click(browser, ".span:not(.failed)");
    assert_contains(browser_text(browser, "#hottest"), "first_phase");
    assert_lacks(browser_text(browser, "#hottest"), "second_phase");
}

/* Each warning and error of the console, and there has to be one. */
static void assert_repeats_console(struct browser *browser, const struct outcome *run,
                                   const char *page)
{
    browser_load(browser, page);
    g_autoptr(GRegex) regex = g_regex_new("pavcore: (?:warning|error): (.*)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_assert_true(g_regex_match(regex, run->err, 0, &match));
    for (; g_match_info_matches(match); g_match_info_next(match, NULL))
        assert_contains(browser_text(browser, ".notes"), keep(g_match_info_fetch(match, 1)));
}

static void test_page_says_what_the_console_says(void)
{
    GString *spans = g_string_new(NULL);
    for (int i = 0; i < 104; i++)
        g_string_append(spans, span(format("%d", i), NULL, format("Step %d", i), "", i, i + 1));
    write_run("run.json", 0, keep(g_string_free(spans, FALSE)));
    assert_contains(run_pavcore("-c", "steps", "-i", "run.json")->out, "60 longest of 104 steps");
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".steps"), "60 longest of 104 steps");

    write_history("Build");
    write_file("runs/cut.json", "{\"a\": {\"msg\": \"Build\", \"tsta");
    assert_repeats_console(browser, run_pavcore("-c", "steps", "-i", "runs"), PAGE);
    assert_contains(browser_text(browser, ".notes"), "cut.json");
    assert_contains(browser_text(browser, "footer"), "over 12 runs");
    assert_contains(browser_text(browser, ".plot .ruler"), "nightly-0.json (2023-11-14)");

    write_file("open.json",
               "[{\"name\": \"a\", \"ph\": \"X\", \"ts\": 1, \"dur\": 5, \"pid\": 1, \"tid\": 1},"
               "{\"name\": \"b\", \"ph\": \"B\", \"ts\": 9, \"pid\": 1, \"tid\": 1}]");
    const struct outcome *run =
        run_pavcore("-i", "open.json", "-r", "span.duration > 0 : report, chart");
    for (const char *const *page = ARGS(PAGE, CHART); *page; page++) {
        assert_repeats_console(browser, run, *page);
        assert_contains(browser_text(browser, ".notes"), "1 events were lost");
    }

    assert_shell("(echo n; seq 100000) | gzip | head -c 50000 > cut.csv.gz");
    assert_repeats_console(browser, run_pavcore("-i", "cut.csv.gz", "-r", "row.n < 0 : report"),
                           PAGE);
}

static void assert_fits(struct browser *browser, const char *page)
{
    static const char overflowing[] =
        "[...document.querySelectorAll('.card, .plot-area, .legend span, th')]"
        ".filter(e => e.getBoundingClientRect().right > document.documentElement.clientWidth)"
        ".map(e => e.className || e.tagName)";
    static const char labels_are_apart[] =
        "[...document.querySelectorAll('.plot .ruler')].every(ruler => {"
        "const boxes = [...ruler.children].filter(e => e.style.visibility != 'hidden')"
        ".map(e => e.getBoundingClientRect());"
        "return boxes.length > 0 && boxes.every((box, i) => !(box.right > boxes[i + 1]?.left)); })";
    browser_load(browser, page);
    browser_resize(browser, 390);
    g_assert_cmpstr(browser_eval(browser, overflowing), ==, "");
    g_assert_cmpstr(browser_eval(browser, labels_are_apart), ==, "true");
}

static void test_narrow_page_and_long_names(void)
{
    const char *name = keep(g_strnfill(200, 'n'));
    write_history(name);
    assert_status(run_pavcore("-c", "steps", "-i", "runs"), 0);
    write_file("in.csv", format("time,name,\u6e29\u5ea6\n1000.5,%s,1\n2000.5,%s,5\n3000.5,%s,7\n",
                                name, name, name));
    assert_status(run_pavcore("-i", "in.csv", "-r", "row.\u6e29\u5ea6 > 2 by name : chart"), 0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    assert_fits(browser, PAGE);
    assert_fits(browser, CHART);
    /* The label is turned as a whole, so upright characters would end upside down. */
    g_assert_cmpstr(browser_text(browser, ".y-label"), ==, "\u6e29\u5ea6");
    g_assert_cmpstr(
        browser_eval(browser,
                     "getComputedStyle(document.querySelector('.y-label')).textOrientation"),
        ==, "sideways");
}

static void test_firefox(void)
{
    write_file("in.csv", "time,load\n1,5\n2,9\n3,7\n");
    assert_status(run_pavcore("-i", "in.csv", "-r", "row.load > 1 : chart"), 0);
    assert_status(run_shell(format("pavcore -c steps -- sh -c 'pavcore-span One -- %s first=200; "
                                   "pavcore-span Two -- %s second=200'",
                                   workload("phases"), workload("phases"))),
                  0);
    struct browser *browser = browser_open_in_firefox(CHART);
    if (!browser)
        return;
    browser_click(browser, "th:nth-child(3) button");
    browser_press(browser, "Enter");
    g_assert_cmpstr(browser_text(browser, "td:nth-child(3)"), ==, "5\n7\n9");
    browser_click(browser, ".overview .finding-2");
    g_assert_cmpstr(browser_text(browser, ".mark.fired"), ==, "9");

    browser_load(browser, PAGE);
    assert_contains(browser_text(browser, "#flame button"), "first_phase");
    browser_click(browser, ".span[title^=Two]");
    assert_contains(browser_text(browser, "#flame button"), "second_phase");
    assert_lacks(browser_text(browser, "#flame button"), "first_phase");
    const char *before = browser_eval(browser, "location.hash");
    browser_drag(browser, ".timeline .track", 0.1, 0.3);
    g_assert_cmpstr(browser_eval(browser, "location.hash"), !=, before);

    const char *log = source_path("plugins/sources/libiotrace/fixtures/procs_iotrace.log");
    assert_status(run_pavcore("-c", "io-report", "-i", log), 0);
    browser_load(browser, PAGE);
    browser_click(browser, ".card:last-of-type [title='shared.dat']");
    assert_contains(browser_text(browser, "#io-access h2"), "shared.dat");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/pages/peak-of-a-rate", test_peak_of_a_rate);
    add_test("/pages/parallel-steps", test_parallel_steps);
    add_test("/pages/step-selects-its-processes", test_step_selects_its_processes);
    add_test("/pages/page-says-what-the-console-says", test_page_says_what_the_console_says);
    add_test("/pages/narrow-page-and-long-names", test_narrow_page_and_long_names);
    add_test("/pages/firefox", test_firefox);
    return g_test_run();
}
