#include "browser.h"

#include <unistd.h>

#define PAGE "pavcore-report.html"
#define ODD_FUNCTION "a;b <x></script>"

static const char *flame(struct browser *browser)
{
    return browser_text(browser, "#flame button");
}

static const char *fragment(struct browser *browser)
{
    return browser_eval(browser, "location.hash");
}

/* Marks the first element of a kind that holds `text`, and returns a selector for it. */
static const char *holding(struct browser *browser, const char *selector, const char *text)
{
    static int count;
    browser_eval(browser, format("[...document.querySelectorAll('%s')]"
                                 ".find(e => e.textContent.includes('%s')).id = 'chosen-%d'",
                                 selector, text, ++count));
    return format("#chosen-%d", count);
}

static void assert_second_phase_alone(struct browser *browser)
{
    assert_contains(flame(browser), "second_phase");
    assert_lacks(flame(browser), "first_phase");
    assert_contains(browser_text(browser, "#hottest"), "second_phase");
    assert_lacks(browser_text(browser, "#hottest"), "first_phase");
}

static struct browser *open_two_phases(void)
{
    write_file("level", "10\n");
    write_file("level.yaml", "sources: [{plugin: exec, name: level, path: level, interval: 10ms}]\n"
                             "rules: ['level > 50 : json']\n");
    assert_status(run_pavcore("-c", "profile", "-c", "level.yaml", "--", workload("phases"),
                              "first=300", "second=100", "level=90", "second=400", "level=10",
                              "second=50"),
                  0);
    return browser_open(PAGE);
}

static void test_selecting_time(void)
{
    struct browser *browser = open_two_phases();
    if (!browser)
        return;
    assert_contains(flame(browser), "first_phase");
    browser_click(browser, ".mark.peak");
    assert_second_phase_alone(browser);

    browser_load(browser, format(PAGE "%s", fragment(browser)));
    assert_second_phase_alone(browser);

    browser_click(browser, "#whole");
    assert_contains(flame(browser), "first_phase");
    browser_click(browser, ".finding-list tbody tr:nth-child(2) button");
    assert_lacks(flame(browser), "first_phase");
    assert_contains(fragment(browser), "from=");

    browser_drag(browser, ".metric .track", 0.001, 0.999);
    assert_contains(flame(browser), "first_phase");
    browser_drag(browser, ".activity", 0.001, 0.02);
    assert_lacks(flame(browser), "second_phase");
}

static void test_exploring(void)
{
    struct browser *browser = open_two_phases();
    if (!browser)
        return;
    browser_click(browser, holding(browser, "#flame button", "second_phase"));
    assert_lacks(flame(browser), "first_phase");
    browser_press(browser, "Escape");
    assert_contains(flame(browser), "first_phase");

    browser_click(browser, "#weight [value=on-cpu]");
    browser_click(browser, "#order [value=time]");
    const char *ordered = flame(browser);
    g_assert_true(strstr(ordered, "first_phase") < strstr(ordered, "second_phase"));

    browser_press(browser, "/");
    for (const char *letter = "^fir"; *letter; letter++)
        browser_press(browser, format("%c", *letter));
    assert_contains(browser_text(browser, "#flame .match"), "first_phase");
    assert_lacks(browser_text(browser, "#flame .match"), "second_phase");

    const char *colour = "getComputedStyle(document.body).backgroundColor";
    const char *before = browser_eval(browser, colour);
    browser_click(browser, "#theme");
    g_assert_cmpstr(browser_eval(browser, colour), !=, before);

    browser_load(browser, PAGE);
    browser_eval(browser, "document.querySelector('.mark.peak').focus()");
    browser_press(browser, "Enter");
    assert_second_phase_alone(browser);
    browser_eval(browser, "document.querySelector('#flame button').focus()");
    browser_press(browser, "ArrowDown");
    browser_press(browser, "Enter");
    assert_contains(fragment(browser), "zoom=");
}

/* The workload's stacks fan out until they are too narrow for names. */
static void test_narrow_frames(void)
{
    const char *page = PAGE "#weight=on-cpu";
    assert_status(run_pavcore("-c", "profile", "--set", "perf.profile-frequency=1999", "--",
                              workload("tangle"), "500ms"),
                  0);
    struct browser *browser = browser_open(page);
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, "h1"), ==, "tangle 500ms");
    browser_eval(browser, "[...document.querySelectorAll('#flame button')].at(-1).focus()");
    const char *on_narrow = "(e => !e.textContent && e.offsetWidth > 2)(document.activeElement)";
    for (int step = 0; !g_str_equal(browser_eval(browser, on_narrow), "true"); step++) {
        g_assert_cmpint(step, <, 1000);
        browser_press(browser, "ArrowRight");
    }
    const char *place = browser_eval(browser, "document.activeElement.style.cssText");
    browser_press(browser, "Enter");
    const char *zoomed = fragment(browser);
    assert_contains(zoomed, "zoom=");

    /* Afresh it has no button, so this only tells the mouse where to go. */
    browser_load(browser, page);
    browser_eval(browser, format("document.querySelector('#flame').insertAdjacentHTML('beforeend', "
                                 "'<i style=\"position:absolute; height:9px; %s\"></i>')",
                                 place));
    browser_click(browser, "#flame i");
    g_assert_cmpstr(fragment(browser), ==, zoomed);
}

static void test_threads(void)
{
    if (!need_program("objcopy"))
        return;
    assert_status(run_program("objcopy", "--strip-debug", "--remove-section=.note.gnu.build-id",
                              format("--redefine-sym=be_odd=%s", ODD_FUNCTION), workload("phases"),
                              "odd"),
                  0);
    assert_status(run_pavcore("-c", "profile", "--", "./odd", "pool=3", "odd=150", "child=100"), 0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".threads .name"), ==,
                    "odd\nworker-0\nworker-1\nworker-2\na;b </script>\nchild");

    browser_click(browser, holding(browser, ".thread", "a;b"));
    assert_contains(flame(browser), ODD_FUNCTION);
    assert_lacks(flame(browser), "run_child");
    if (geteuid() == 0)
        assert_contains(browser_text(browser, "#thread-details"), "run_odd");

    browser_load(browser, PAGE "#threads=pool:worker-*");
    assert_contains(browser_text(browser, "#threads :checked"), "worker-* (3)");
    assert_contains(flame(browser), "work");
    assert_lacks(flame(browser), ODD_FUNCTION);
}

static void test_further_event(void)
{
    write_file("faults.yaml", "actions: [{plugin: report, events: [page-faults]}]\n");
    assert_status(run_pavcore("-c", "profile", "-c", "faults.yaml", "--", workload("phases"),
                              "first=50", "touch=8"),
                  0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    browser_click(browser, "#weight [value=page-faults]");
    assert_contains(browser_text(browser, "#hottest tbody tr:first-child"), "touch_pages");
}

static void test_coarsening_keeps_totals(void)
{
    write_file("two.yaml",
               "actions: [{plugin: report, name: coarse, path: coarse.html, max-samples: 100}]\n");
    assert_status(run_pavcore("-c", "profile", "-c", "two.yaml", "--", workload("phases"),
                              "first=400", "sleep=20", "second=400"),
                  0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    assert_lacks(browser_text(browser, ".notes"), "coarsened");
    const char *totals = browser_text(browser, "#status");
    browser_load(browser, "coarse.html");
    assert_contains(browser_text(browser, ".notes"), "coarsened");
    g_assert_cmpstr(browser_text(browser, "#status"), ==, totals);
}

static void test_without_a_profile(void)
{
    GString *csv = g_string_new("time,load\n");
    for (int row = 0; row < 50000; row++)
        g_string_append_printf(csv, "%d,%d\n", row, row == 12345 ? 777 : row % 7);
    write_file("load.csv", keep(g_string_free(csv, FALSE)));
    write_file("load.yaml", "actions: [{plugin: report, events: [row.load]}]\n");
    assert_status(run_pavcore("-c", "load.yaml", "-i", "load.csv", "-r", "row.load > 100"), 0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".mark.peak"), ==, "777");
    assert_contains(browser_text(browser, ".notes"), "highs and lows");
    assert_contains(browser_text(browser, ".finding-list tbody"), "777");
    g_assert_cmpstr(flame(browser), ==, "");
}

static void test_metrics_without_a_target(void)
{
    write_file("level.yaml", "sources: [{plugin: exec, name: level, command: echo 42}]\n"
                             "rules: ['level > 1 : stop']\n");
    assert_status(run_pavcore("-c", "profile", "-c", "level.yaml"), 0);
    struct browser *browser = browser_open(PAGE);
    if (browser)
        g_assert_cmpstr(browser_text(browser, ".metric b"), ==, "level");
}

static void test_verdict_has_no_time(void)
{
    assert_status(run_program("mkdir", "runs"), 0);
    for (int run = 0; run < 20; run++)
        write_file(format("runs/%d.json", run),
                   format("{\"0\": {\"parent\": null, \"msg\": \"Build\", \"extra\": {}, "
                          "\"tstart\": 0, \"tend\": %d}, \"__meta__\": {\"baseline\": %d}}",
                          (run < 10 ? 100 : 200) + run % 3, 1700000000 + run * 86400));
    const struct outcome *outcome = run_pavcore("-c", "steps", "-i", "runs");
    g_assert_true(g_str_has_prefix(outcome->out, "regression\n"));
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".finding-list th"), ==, "Value\nDetails");
    g_assert_cmpstr(browser_text(browser, ".lane .name"), ==, "");
    assert_contains(browser_text(browser, ".legend"), "Build");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/report/selecting-time", test_selecting_time);
    add_test("/report/exploring", test_exploring);
    add_test("/report/narrow-frames", test_narrow_frames);
    add_test("/report/threads", test_threads);
    add_test("/report/further-event", test_further_event);
    add_test("/report/coarsening-keeps-totals", test_coarsening_keeps_totals);
    add_test("/report/without-a-profile", test_without_a_profile);
    add_test("/report/metrics-without-a-target", test_metrics_without_a_target);
    add_test("/report/verdict-has-no-time", test_verdict_has_no_time);
    return g_test_run();
}
