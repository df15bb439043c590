/* -c cause as users meet it, on a program that the tests edit and build. */
#include "browser.h"
#include "detectors/relational/test-places.h"

#include <signal.h>

#define LEDGER "ledger.c"
#define CAUSE "-c", "cause"
#define SAVE CAUSE, "--set", "relational.save=good.json"
#define COMPARE CAUSE, "--set", "relational.baseline=good.json"
#define GOOD(command) CAUSE, "--set", format("relational.good=%s", command)
#define STORED source_path("tests/sdk/v1.1/baseline-counts.json")
#define RECORD "valgrind -q --tool=callgrind --dump-instr=yes --collect-jumps=yes"

/* Edits of the source, for sed. */
#define SETTLE_ALWAYS "s/key % interval == 0/key % interval != -1/"
#define MOVE_DOWN "1s/^/\\n\\n\\n/"

static bool have_tools(void)
{
    return need_program("valgrind") && need_program("cc");
}

static void build(const char *folder, const char *edit, const char *flags)
{
    assert_shell(
        format("mkdir -p %s && cd %s && sed '%s' %s >ledger.c && cc -O2 %s ledger.c -o ledger",
               folder, folder, edit, workload_source(LEDGER), flags));
}

static JsonObject *details_at(const struct outcome *outcome, guint index)
{
    return json_object_get_object_member(finding_at(outcome, index), "details");
}

static JsonObject *only_cause(const struct outcome *outcome, const char *function)
{
    g_assert_cmpstr(all_at(outcome, "details", "verdict"), ==, "root_cause");
    g_assert_cmpstr(all_at(outcome, "details", "function"), ==, function);
    return details_at(outcome, 0);
}

static void assert_means(JsonObject *details, double good, double bad)
{
    g_assert_cmpfloat_with_epsilon(double_at(details, "good_mean"), good, 0.001 + good / 100);
    g_assert_cmpfloat_with_epsilon(double_at(details, "bad_mean"), bad, bad / 100);
}

static void assert_eager(const struct outcome *outcome)
{
    JsonObject *cause = only_cause(outcome, "book");
    g_assert_cmpstr(text_at(cause, "relation"), ==, "R(settle | book)");
    assert_means(cause, 0.02, 1);
}

static void assert_refused(const struct outcome *outcome, int status, const char *words)
{
    assert_status(outcome, status);
    assert_contains(outcome->err, words);
    assert_lacks(outcome->out, "verdict");
}

static bool save_ledger(void)
{
    if (!have_tools())
        return false;
    build(".", "", "-g");
    assert_status(run_pavcore(SAVE, "--", "./ledger", "good"), 0);
    return true;
}

static void test_kinds_of_cause(void)
{
    if (!save_ledger())
        return;
    const struct outcome *outcome = run_pavcore(COMPARE, "--", "./ledger", "eager");
    assert_eager(outcome);
    JsonObject *cause = details_at(outcome, 0);
    g_assert_cmpstr(text_at(cause, "location"), ==, place_of(LEDGER, "SETTLE"));
    g_assert_cmpstr(text_at(cause, "branch"), ==, place_of(LEDGER, "DUE"));
    g_assert_cmpfloat(double_at(cause, "good_taken"), ==, 0.02);
    g_assert_cmpfloat(double_at(cause, "bad_taken"), ==, 1);
    g_assert_false(json_object_get_boolean_member(cause, "changed"));
    g_assert_cmpfloat(double_at(cause, "share"), >, 0.95);

    cause = only_cause(run_pavcore(COMPARE, "--", "./ledger", "collide"), "find");
    g_assert_cmpstr(text_at(cause, "inlined_in"), ==, "book");
    g_assert_cmpstr(text_at(cause, "kind"), ==, "loop");
    g_assert_cmpstr(text_at(cause, "location"), ==, place_of(LEDGER, "CHAIN"));
    assert_means(cause, 0, 500);

    cause = only_cause(run_pavcore(COMPARE, "--", "./ledger", "wordy"), "label");
    g_assert_cmpstr(text_at(cause, "relation"), ==, "R(instructions | snprintf)");
    g_assert_cmpstr(text_at(cause, "location"), ==, place_of(LEDGER, "FORMAT"));
}

static void test_shares_do_not_overlap(void)
{
    if (!save_ledger())
        return;
    const struct outcome *outcome = run_pavcore(COMPARE, "--", "./ledger", "eager-collide");
    g_assert_cmpstr(all_at(outcome, "details", "rank"), ==, "1 2");
    assert_contains(all_at(outcome, "details", "function"), "find");
    assert_contains(all_at(outcome, "details", "function"), "book");
    double sum =
        double_at(details_at(outcome, 0), "share") + double_at(details_at(outcome, 1), "share");
    g_assert_cmpfloat(sum, >, 0.95);
    g_assert_cmpfloat(sum, <=, 1);
}

static void test_stored_baseline(void)
{
    if (!have_tools())
        return;
    build(".", "", "-g");
    assert_shell(format("{ printf '\\357\\273\\277'; sed 's/$/\\r/' %s; } >good.json", STORED));
    assert_eager(run_pavcore(COMPARE, "--", "./ledger", "eager"));
}

/* The compiler splits the rare path off book, which the good run never calls. */
static void test_same_build_has_not_changed(void)
{
    if (!have_tools())
        return;
    build(".", "s/^    label(key);/if (key < 0) abort(); &/", "-g");
    assert_status(run_pavcore(SAVE, "--", "./ledger", "good", "0"), 0);
    const struct outcome *outcome = run_pavcore(COMPARE, "--", "./ledger", "good", "2000");
    only_cause(outcome, "book_all");
    assert_contains(outcome->out, "Its code has not changed.\n");
    assert_lacks(outcome->out, "Less likely");
}

static void test_gate(void)
{
    if (!save_ledger())
        return;
    const struct outcome *same = run_pavcore(COMPARE, "--fail", "--set",
                                             "relational.threshold=0.1%", "--", "./ledger", "good");
    assert_refused(same, 0, "within the threshold of 0.1%");

    const struct outcome *more = run_pavcore(COMPARE, "--fail", "--", "./ledger", "good", "4000");
    assert_status(more, 3);
    g_assert_cmpstr(all_at(more, "details", "verdict"), ==, "more_input");
    g_assert_cmpfloat_with_epsilon(double_at(details_at(more, 0), "input_growth"), 2, 0.01);
    assert_status(run_pavcore(COMPARE, "--fail", "--set", "relational.threshold=150%", "--",
                              "./ledger", "good", "4000"),
                  0);
}

static void test_two_builds(void)
{
    if (!have_tools())
        return;
    build("old", MOVE_DOWN, "-g");
    build("new", SETTLE_ALWAYS, "-g");
    const struct outcome *direct = run_pavcore(GOOD("old/ledger good"), "--", "new/ledger", "good");
    assert_eager(direct);
    assert_contains(direct->out, "Its code has changed.");

    assert_status(run_pavcore(SAVE, "--", "old/ledger", "good"), 0);
    assert_contains(read_file("good.json"), "\"version\": 2");
    assert_shell("rm -r old");
    const struct outcome *later = run_pavcore(COMPARE, "--", "new/ledger", "good");
    assert_eager(later);
    g_assert_true(json_object_get_boolean_member(details_at(later, 0), "changed"));

    struct browser *browser = browser_open("pavcore-report.html");
    if (!browser)
        return;
    assert_contains(browser_text(browser, ".source tbody th"), "1. book calls settle");
    const char *here = browser_eval(
        browser, "[...document.querySelector('.source [aria-current]').cells].map(cell => "
                 "cell.textContent.trim()).join('|')");
    assert_contains(here, format("40|2000|%d|settle();", line_of(LEDGER, "SETTLE")));
    assert_contains(browser_text(browser, ".source td:has(.edited)"), "interval != -1");
}

/* Without debug information, nothing says that a function was inlined. */
static void test_inlining_is_no_cause(void)
{
    if (!have_tools())
        return;
    for (const char *const *flags = ARGS("-g", "-g0"); *flags; flags++) {
        build("old", "s/static SEPARATE void settle/static inline void settle/", *flags);
        build("new", "", *flags);
        const struct outcome *outcome =
            run_pavcore(GOOD("old/ledger eager"), "--", "new/ledger", "eager-wordy");
        only_cause(outcome, "label");
        assert_lacks(outcome->out, "of settle per");
    }
}

static void test_threads_and_children(void)
{
    if (!save_ledger())
        return;
    assert_eager(run_pavcore(COMPARE, "--", "./ledger", "eager", "2000", "thread"));
    assert_eager(run_pavcore(COMPARE, "--", "./ledger", "eager", "2000", "child"));
    write_file("start", "#!/bin/sh\n./ledger \"$@\"\necho done\n");
    assert_shell("chmod +x start");
    assert_eager(run_pavcore(COMPARE, "--", "./start", "eager"));

    struct process *pavcore = start_pavcore(COMPARE, "--", "./ledger", "eager", "2000", "serve");
    wait_for_text(pavcore->out_path, "ready");
    kill(pavcore->pid, SIGINT);
    assert_eager(wait_for_exit(pavcore));
}

static void test_shared_library(void)
{
    if (!have_tools())
        return;
    assert_shell(format("cc -O2 -g -DLIBRARY -shared -fPIC %s -o libledger.so && "
                        "cc -O2 -DPROGRAM %s -L. -lledger -Wl,-rpath,$PWD -o ledger",
                        workload_source(LEDGER), workload_source(LEDGER)));
    assert_eager(run_pavcore(GOOD("./ledger good"), "--", "./ledger", "eager"));
}

static void test_cplusplus(void)
{
    if (!have_tools())
        return;
    const char *retries = workload("retries");
    const struct outcome *outcome =
        run_pavcore(GOOD(format("%s good", retries)), "--", retries, "bad");
    g_assert_cmpstr(text_at(details_at(outcome, 0), "function"), ==, "client::request");
    assert_means(details_at(outcome, 0), 2, 6);
}

static void test_files(void)
{
    if (!have_tools())
        return;
    build(".", "", "-g");
    assert_shell(RECORD " --callgrind-out-file=good ./ledger good && " RECORD
                        " --callgrind-out-file=bad ./ledger eager");
    assert_eager(run_pavcore(CAUSE, "-i", "good", "-i", "bad"));
    assert_refused(run_pavcore(CAUSE, "-i", "bad", "-i", "good"), 0, "within the threshold");

    assert_shell("head -n 2000 bad >cut");
    assert_refused(run_pavcore(CAUSE, "-i", "good", "-i", "cut"), 1,
                   "nothing is compared or saved");

    assert_shell("mv ledger moved");
    const struct outcome *gone = run_pavcore(CAUSE, "-i", "good", "-i", "bad");
    assert_eager(gone);
    assert_contains(gone->err, "cannot be read");
    g_assert_false(json_object_has_member(details_at(gone, 0), "changed"));
}

static void test_stripped(void)
{
    if (!have_tools())
        return;
    build(".", "", "-s");
    const struct outcome *outcome =
        run_pavcore(GOOD("./ledger good"), "--fail", "--", "./ledger", "eager");
    assert_status(outcome, 3);
    assert_contains(outcome->err, "is stripped");
}

static void test_refusals(void)
{
    assert_refused(run_pavcore(CAUSE, "--", "true"), 2, "there is no good run");
    assert_refused(run_pavcore(GOOD("./none"), "--", "true"), 2, "cannot run \"./none\"");
    assert_refused(run_pavcore(SAVE, "--set", "relational.zoom=main", "--", "true"), 2,
                   "an option of -c relational");
    assert_refused(run_pavcore("-c", "relational", "--set", "relational.good=true", "--", "true"),
                   2, "an option of -c cause");
    assert_refused(run_pavcore(SAVE, "--set", "callgrind.valgrind=./none", "--", "true"), 2,
                   "-c relational");

    assert_shell(format("cp %s good.json", source_path("tests/sdk/v1/baseline.json")));
    assert_refused(run_pavcore(COMPARE, "--", "true"), 2, "which -c relational compares");
    assert_refused(run_pavcore("-c", "relational", "--set",
                               format("relational.baseline=%s", STORED), "--", "true"),
                   2, "which -c cause compares");
    assert_shell(format("sed 's/\"flows\": \"/&99999 0 1,/' %s >good.json", STORED));
    assert_refused(run_pavcore(COMPARE, "--", "true"), 2, "\"flows\" is missing or out of range");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/cause/kinds-of-cause", test_kinds_of_cause);
    add_test("/cause/shares-do-not-overlap", test_shares_do_not_overlap);
    add_test("/cause/stored-baseline", test_stored_baseline);
    add_test("/cause/same-build-has-not-changed", test_same_build_has_not_changed);
    add_test("/cause/gate", test_gate);
    add_test("/cause/two-builds", test_two_builds);
    add_test("/cause/inlining-is-no-cause", test_inlining_is_no_cause);
    add_test("/cause/threads-and-children", test_threads_and_children);
    add_test("/cause/shared-library", test_shared_library);
    add_test("/cause/cplusplus", test_cplusplus);
    add_test("/cause/files", test_files);
    add_test("/cause/stripped", test_stripped);
    add_test("/cause/refusals", test_refusals);
    return g_test_run();
}
