/* From a finding or a profile to a function and its lines, and comparisons, in the browser. */
#include "browser.h"

#define PAGE "pavcore-report.html"
#define OFTEN "--set", "perf.profile-frequency=999"
#define HOTTEST "#hottest .on"

static struct browser *open_profile(const struct outcome *outcome)
{
    assert_status(outcome, 0);
    return need_user_frames(outcome) ? browser_open(PAGE) : NULL;
}

#define PROFILE(...) open_profile(run_pavcore("-c", "profile", __VA_ARGS__))

static void assert_page(struct browser *browser, const char *condition)
{
    if (!g_str_equal(browser_eval(browser, condition), "true"))
        g_error("not true of the page: %s", condition);
}

/* Clicks the first element of a kind whose text starts with `text`. */
static void click_text(struct browser *browser, const char *selector, const char *text)
{
    browser_eval(browser, format("document.querySelector('.aim')?.classList.remove('aim'), "
                                 "[...document.querySelectorAll('%s')].find(e => "
                                 "e.textContent.startsWith('%s')).classList.add('aim')",
                                 selector, text));
    browser_click(browser, ".aim");
}

static void type(struct browser *browser, const char *selector, const char *text)
{
    browser_eval(browser,
                 format("(e => (e.focus(), e.select()))(document.querySelector('%s'))", selector));
    for (; *text; text++)
        browser_press(browser, format("%c", *text));
    browser_press(browser, "Enter");
}

static void press_enter_on(struct browser *browser, const char *selector)
{
    browser_eval(browser, format("document.querySelector('%s').focus()", selector));
    browser_press(browser, "Enter");
    assert_page(browser, "document.activeElement.matches('button:enabled') && "
                         "document.activeElement.checkVisibility()");
}

static const char *value_of(struct browser *browser, const char *selector)
{
    return browser_eval(browser, format("document.querySelector('%s').value", selector));
}

static void test_source(void)
{
    struct browser *browser = PROFILE(OFTEN, "--", workload("namesakes"));
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".notes"), "holds source text");
    click_text(browser, HOTTEST " button", "stepnamesakes.cpp");
    assert_contains(browser_text(browser, "#function .heading"), "/workloads/namesakes.cpp:11");
    assert_contains(browser_text(browser, "#function [aria-current]"), "// The hot line.");
    assert_contains(browser_text(browser, "#function [aria-current] .meter"), "s");
    g_assert_cmpstr(browser_text(browser, ".callers .name"), ==, "main");

    browser_click(browser, ".callers button");
    assert_contains(browser_text(browser, ".callees"), "run_other");
    assert_contains(browser_text(browser, "#function tr:has(.meter) .code"), "run_other();");

    assert_status(run_pavcore("-c", "profile", "--set", "report.source=false", OFTEN, "--",
                              workload("namesakes")),
                  0);
    assert_lacks(read_file(PAGE), "The hot line");
    browser_load(browser, PAGE);
    assert_lacks(browser_text(browser, ".notes"), "holds source text");
    click_text(browser, HOTTEST " button", "stepnamesakes.cpp");
    g_assert_cmpstr(browser_text(browser, "#function [aria-current] .muted"), ==, "13");
}

/* A program's debug information can name any file. */
static void test_only_source_is_read(void)
{
    if (!need_program("cc"))
        return;
    write_file("private.txt", "not for the page\n");
    write_file("a.c", "#line 1 \"link.c\"\n"
                      "int main(void) { for (volatile long i = 0; i < 50000000; i++); }\n");
    assert_shell("cc -g -o a a.c && ln -s private.txt link.c");
    assert_status(run_pavcore("-c", "profile", "--", "./a"), 0);
    assert_contains(read_file(PAGE), "link.c");
    assert_lacks(read_file(PAGE), "not for the page");
}

static void test_names(void)
{
    struct browser *browser = PROFILE(OFTEN, "--", workload("namesakes"));
    if (!browser)
        return;
    browser_click(browser, "#weight [value=on-cpu]");
    const char *hints = browser_text(browser, HOTTEST " .hint");
    assert_contains(hints, "namesakes.cpp:11");
    assert_contains(hints, "namesakes-other.cpp:4");
    assert_contains(hints, "(int)");
    assert_contains(hints, "(char const*)");

    const char *const places[] = {HOTTEST, "#flame"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
        assert_page(browser, format("(e => e.scrollWidth <= e.clientWidth && "
                                    "e.previousSibling.scrollWidth > e.previousSibling.clientWidth)"
                                    "([...document.querySelectorAll('%s .method')]"
                                    ".find(e => e.textContent === '::rebalance'))",
                                    places[i]));

    browser_click(browser, HOTTEST " [title^='read()']");
    g_assert_cmpstr(browser_text(browser, "#flame button.match"), ==, "read");
    click_text(browser, "#flame button", "run_other");
    assert_contains(browser_text(browser, HOTTEST), "namesakes-other.cpp");
    assert_lacks(browser_text(browser, HOTTEST), "parse");
    assert_lacks(browser_text(browser, HOTTEST), "main");
}

static void test_keyboard(void)
{
    struct browser *browser = PROFILE(OFTEN, "--", workload("namesakes"));
    if (!browser)
        return;
    type(browser, "#search", "parse");
    const char *first = browser_text(browser, "#function h3");
    assert_contains(first, "parse(");
    browser_press(browser, "Enter");
    assert_contains(browser_text(browser, "#function h3"), "parse(");
    g_assert_cmpstr(browser_text(browser, "#function h3"), !=, first);

    browser_load(browser, PAGE "#from=0.01&to=0.05&zoom=1");
    const char *const buttons[] = {"#zoom-time",      "#whole", "#unzoom",
                                   HOTTEST " button", "#merge", "#function .close"};
    for (size_t i = 0; i < G_N_ELEMENTS(buttons); i++)
        press_enter_on(browser, buttons[i]);
}

static void test_thin_frames(void)
{
    struct browser *browser =
        PROFILE("--set", "perf.profile-frequency=4999", "--", workload("tangle"), "1000ms");
    if (!browser)
        return;
    browser_load(browser, PAGE "#weight=on-cpu");
    click_text(browser, HOTTEST " button", "render");
    assert_page(browser, "document.querySelector('#flame .match.thin') !== null");
    browser_click(browser, "#merge");
    assert_page(browser, "(e => e.textContent === 'render' && e.style.width === '100%')"
                         "(document.querySelectorAll('#flame button')[1])");
    /* It is recursive, and must not count twice. */
    g_assert_cmpstr(browser_text(browser, ".callers .meter"), ==, "100.0%");
    assert_page(browser, "[...document.querySelectorAll('#function .meter')].every("
                         "e => parseFloat(e.style.getPropertyValue('--share')) <= 100)");
}

static void test_waiting_is_not_running(void)
{
    struct browser *browser =
        need_root() ? PROFILE("--", workload("phases"), "first=100", "sleep=600") : NULL;
    if (!browser)
        return;
    assert_lacks(browser_text(browser, HOTTEST " tbody tr:first-child"), "sleep");
    assert_contains(browser_text(browser, HOTTEST), "first_phase");
    assert_contains(browser_text(browser, "#hottest .off tr:has([style*='--off'])"), "nanosleep");
}

static void test_finding_has_stack_and_thread(void)
{
    struct browser *browser =
        need_root() ? PROFILE("-r", "syscalls:sys_enter_clock_nanosleep : Print CallStack", "--",
                              workload("phases"), "first=50", "pool=1", "second=50")
                    : NULL;
    if (!browser)
        return;
    browser_click(browser, ".finding-list tbody button");
    assert_contains(browser_text(browser, "#finding .code"), "take_a_nap");
    assert_contains(browser_text(browser, "#finding b"), "in worker-0, thread");
    g_assert_cmpstr(browser_text(browser, ".thread[aria-pressed=true] .name"), ==, "worker-0");
    browser_click(browser, "#whole");
    assert_page(browser, "document.querySelector('#finding').hidden");
    browser_click(browser, ".mark.finding");
    assert_contains(browser_text(browser, "#finding .code"), "take_a_nap");
}

/* Ten seconds, with 190 findings in half of one and a last on its own. */
static struct browser *open_burst(void)
{
    g_autoptr(GString) csv = g_string_new("time,load\n0,1\n");
    for (int i = 0; i < 190; i++)
        g_string_append_printf(csv, "4.%04d,200\n", i * 25);
    write_file("load.csv", format("%s8,300\n10,1\n", csv->str));
    write_file("load.yaml", "actions: [{plugin: report, events: [row.load]}]\n");
    assert_status(run_pavcore("-c", "load.yaml", "-i", "load.csv", "-r", "row.load > 100"), 0);
    return browser_open(PAGE);
}

static void test_stretch_of_findings(void)
{
    struct browser *browser = open_burst();
    if (!browser)
        return;
    g_assert_cmpstr(browser_text(browser, ".stretch"), ==, "190");
    assert_page(browser, "document.querySelectorAll('.mark.finding').length === 1");
    browser_click(browser, ".stretch");
    g_assert_cmpfloat_with_epsilon(g_ascii_strtod(value_of(browser, "#from"), NULL), 4, 0.01);
    g_assert_cmpfloat_with_epsilon(g_ascii_strtod(value_of(browser, "#to"), NULL), 4.47, 0.01);
}

static void test_typing_a_slice(void)
{
    struct browser *browser = open_burst();
    if (!browser)
        return;
    const char *axis = browser_text(browser, ".timeline .ruler");
    type(browser, "#from", "1");
    type(browser, "#to", "2");
    type(browser, "#from", "7");
    g_assert_cmpstr(value_of(browser, "#from"), ==, "7");
    type(browser, "#to", "9");
    g_assert_cmpstr(browser_eval(browser, "location.hash"), ==, "#from=7&to=9");

    browser_click(browser, "#zoom-time");
    g_assert_cmpstr(browser_text(browser, ".timeline .ruler"), !=, axis);
    browser_click(browser, "#whole");
    g_assert_cmpstr(browser_text(browser, ".timeline .ruler"), ==, axis);
    g_assert_cmpstr(value_of(browser, "#from"), ==, "0.000");
}

static void test_many_processes(void)
{
    if (!need_program("make"))
        return;
    write_file("Makefile", format("all: $(shell seq 450)\n\t@%s pool=3 child=20 first=300 "
                                  "sleep=1500 second=300\n$(shell seq 450):\n\t@true\n",
                                  workload("phases")));
    struct browser *browser = PROFILE("--", "make", "-j2");
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".overall"), "All threads");
    assert_contains(browser_text(browser, ".threads .group"), "true×450");
    assert_contains(browser_text(browser, ".threads .group"), "worker-*×3");
    assert_contains(browser_text(browser, ".threads .arguments"), "pool=3 child=20");
    browser_click(browser, "[data-key='open program:true']");
    assert_contains(browser_text(browser, ".threads .process .name"), "true\ntrue");

    double end = g_ascii_strtod(value_of(browser, "#to"), NULL);
    browser_load(browser, format(PAGE "#from=%f", end - 1.5));
    assert_contains(browser_text(browser, ".threads .name"), "phases");
    assert_lacks(browser_text(browser, ".threads .name"), "true");
    click_text(browser, ".threads .more", "");
    assert_contains(browser_text(browser, ".threads .name"), "true");
}

/* The main thread is named like its workers. */
static void test_pool_is_only_workers(void)
{
    assert_status(run_program("cp", workload("phases"), "worker-9"), 0);
    struct browser *browser = PROFILE("--", "./worker-9", "pool=3");
    if (browser)
        assert_contains(browser_text(browser, "#threads option"), "Pool worker-* (3)");
}

static void test_slice_against_the_rest(void)
{
    struct browser *browser =
        need_root() ? PROFILE("--", workload("phases"), "first=400", "syscalls=400") : NULL;
    if (!browser)
        return;
    browser_load(browser, PAGE "#weight=on-cpu&order=time");
    click_text(browser, "#flame button", "make_syscalls");
    browser_click(browser, "#order [value=compare]");
    assert_contains(browser_text(browser, "#flame button.grew"), "make_syscalls");
    assert_contains(browser_text(browser, "#flame button.shrank"), "first_phase");
    assert_contains(browser_text(browser, "#hottest tr:has([style*='--shrank'])"), "spin");
    browser_click(browser, "#whole");
    assert_contains(browser_text(browser, "#status"), "select a slice");
}

static void test_two_recordings(void)
{
    if (!need_root() || !need_program("perf"))
        return;
    const char *record = "perf record -q -N -e cpu-clock -F 2000 -g";
    assert_shell(format("%s -o before %s 100 150 150 0 && %s -o after %s 350 150 40 0", record,
                        workload("chores"), record, workload("chores")));
    assert_status(run_pavcore("-c", "diff", "-i", "before", "-i", "after"), 0);
    struct browser *browser = browser_open(PAGE);
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".flame-diff button.grew"), "sweep");
    assert_contains(browser_text(browser, ".flame-diff button.shrank"), "mop");
    click_text(browser, ".flame-diff .flame button", "sweep");
    assert_contains(browser_text(browser, ".flame-diff .caption"), "grew by");
    assert_lacks(browser_text(browser, ".flame-diff .flame"), "mop");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/flames/source", test_source);
    add_test("/flames/only-source-is-read", test_only_source_is_read);
    add_test("/flames/names", test_names);
    add_test("/flames/keyboard", test_keyboard);
    add_test("/flames/thin-frames", test_thin_frames);
    add_test("/flames/waiting-is-not-running", test_waiting_is_not_running);
    add_test("/flames/finding-has-stack-and-thread", test_finding_has_stack_and_thread);
    add_test("/flames/stretch-of-findings", test_stretch_of_findings);
    add_test("/flames/typing-a-slice", test_typing_a_slice);
    add_test("/flames/many-processes", test_many_processes);
    add_test("/flames/pool-is-only-workers", test_pool_is_only_workers);
    add_test("/flames/slice-against-the-rest", test_slice_against_the_rest);
    add_test("/flames/two-recordings", test_two_recordings);
    return g_test_run();
}
