#include "browser.h"

#include <glib/gstdio.h>
#include <math.h>

enum { N_RUNS = 30, N_HISTORIES = 100, NEVER = N_RUNS };

/* Parents come first. `seconds` is a step's own time. */
static const struct {
    const char *message;
    int parent;
    double seconds;
} steps[] = {
    {"Pack", -1, 0.5},  {"Fetch", 0, 4},    {"Build", 0, 0.2}, {"Configure", 2, 1.5},
    {"Compile", 2, 12}, {"Link", 2, 2},     {"Test", 0, 0.1},  {"Unit", 6, 3},
    {"Browser", 6, 20}, {"Upload", 0, 0.8},
};
enum { FETCH = 1, BUILD = 2, COMPILE = 4, LINK = 5, TEST = 6, N_STEPS = G_N_ELEMENTS(steps) };

/* A step's time is multiplied by `factor` in the runs from `from` up to `to`. 0 leaves it out. */
struct effect {
    int step, from, to;
    double factor;
};

static double gaussian(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

static double add_step(GString *dump, GRand *random, int step, int run, double start,
                       const struct effect *effects)
{
    double factor = 1;
    for (const struct effect *effect = effects; effect->to; effect++)
        factor *=
            effect->step == step && run >= effect->from && run < effect->to ? effect->factor : 1;
    if (factor == 0)
        return start;
    double end = start + steps[step].seconds * factor * (1 + 0.05 * gaussian(random));
    for (int child = step + 1; child < N_STEPS; child++)
        if (steps[child].parent == step)
            end = add_step(dump, random, child, run, end, effects);
    g_string_append_printf(
        dump,
        "\"%d\": {\"parent\": %s, \"msg\": \"%s\", \"extra\": {}, \"tstart\": %f, \"tend\": %f},\n",
        step, step == 0 ? "null" : format("\"%d\"", steps[step].parent), steps[step].message, start,
        end);
    return end;
}

static void write_history(guint32 seed, int n_runs, const struct effect *effects)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_mkdir("runs", 0755);
    for (int run = 0; run < n_runs; run++) {
        g_autoptr(GString) dump = g_string_new("{");
        add_step(dump, random, 0, run, 0, effects);
        g_string_append_printf(dump, "\"__meta__\": {\"baseline\": %d}}", 1700000000 + run * 86400);
        write_file(format("runs/%d.json", run), dump->str);
    }
}

#define EFFECTS(...) ((const struct effect[]){__VA_ARGS__, {0}})

/* Each finding as "KIND STEP RUN;". */
static const char *verdict(guint32 seed, int n_runs, const struct effect *effects)
{
    write_history(seed, n_runs, effects);
    const struct outcome *outcome =
        run_pavcore("-r", "span isAnomaly regression", "-i", "runs", "--fail");
    assert_status(outcome, count_findings(outcome) > 0 ? 3 : 0);
    const char *text = "";
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *finding = finding_at(outcome, i);
        text = format("%s%s %s %s;", text, text_at(finding, "details", "kind"),
                      text_at(finding, "details", "step"), text_at(finding, "details", "run"));
    }
    return text;
}

static void test_finds_a_slowdown_of_30_per_cent(void)
{
    static const int leaves[] = {1, 3, 4, 5, 7, 8, 9};
    int found = 0;
    for (int seed = 0; seed < N_HISTORIES; seed++) {
        int step = leaves[seed % G_N_ELEMENTS(leaves)], onset = 3 + seed % (N_RUNS - 3);
        found += strcmp(verdict(seed, N_RUNS, EFFECTS({step, onset, NEVER, 1.3})),
                        format("slower %s runs/%d.json;", steps[step].message, onset)) == 0;
    }
    g_test_message("the right step and run, and nothing else, in %d", found);
    g_assert_cmpint(found, >=, 95);
}

static void test_clean_histories_are_quiet(void)
{
    int alarms = 0;
    for (int seed = 0; seed < N_HISTORIES; seed++)
        alarms += *verdict(N_HISTORIES + seed, N_RUNS, EFFECTS({0})) != '\0';
    g_test_message("%d false alarms", alarms);
    g_assert_cmpint(alarms, <=, 5);
}

static void test_kinds_of_change(void)
{
    g_assert_cmpstr(verdict(1, N_RUNS, EFFECTS({COMPILE, 12, 13, 5})), ==, "");
    g_assert_cmpstr(verdict(2, N_RUNS, EFFECTS({COMPILE, 12, NEVER, 0.5})), ==, "");
    g_assert_cmpstr(verdict(3, N_RUNS, EFFECTS({COMPILE, 4, 22, 2})), ==, "");
    g_assert_cmpstr(verdict(4, N_RUNS, EFFECTS({LINK, 5, 6, 9}, {LINK, 20, NEVER, 1.3})), ==,
                    "slower Link runs/20.json;");
    g_assert_cmpstr(verdict(5, N_RUNS, EFFECTS({BUILD, 9, NEVER, 40})), ==,
                    "slower Build runs/9.json;");
    g_assert_cmpstr(verdict(6, N_RUNS, EFFECTS({FETCH, 8, NEVER, 2}, {LINK, 21, NEVER, 2})), ==,
                    "slower Fetch runs/8.json;slower Link runs/21.json;");
    g_assert_cmpstr(verdict(7, N_RUNS, EFFECTS({TEST, 0, 10, 0}, {LINK, 25, NEVER, 0})), ==,
                    "appeared Test runs/10.json;vanished Link runs/25.json;");
    g_assert_cmpstr(verdict(9, N_RUNS, EFFECTS({LINK, 0, 4, 0}, {LINK, 9, 15, 0})), ==, "");
}

static void test_two_runs_are_enough_for_a_large_slowdown(void)
{
    g_assert_cmpstr(verdict(1, 2, EFFECTS({COMPILE, 1, NEVER, 2})), ==,
                    "slower Compile runs/1.json;");
    g_assert_cmpstr(verdict(1, 2, EFFECTS({0})), ==, "");
}

static void test_a_finding_says_when_and_how_much(void)
{
    write_history(1, N_RUNS, EFFECTS({COMPILE, 20, NEVER, 2}, {LINK, 25, NEVER, 0}));
    const struct outcome *outcome = run_pavcore("-r", "span isAnomaly regression", "-i", "runs");
    JsonObject *slower = finding_at(outcome, 0), *vanished = finding_at(outcome, 1);
    g_assert_cmpfloat(double_at(slower, "time"), ==, 20 * 86400);
    g_assert_cmpstr(text_at(slower, "details", "run_date"), ==, "2023-12-04T22:13:20Z");
    g_assert_cmpstr(text_at(slower, "event"), ==, "span");
    g_assert_cmpstr(text_at(slower, "field"), ==, "duration");
    g_assert_cmpfloat_with_epsilon(double_at(slower, "value"), 24e9, 1e9);
    assert_contains(outcome->out, "since runs/20.json (2023-12-04)");
    g_assert_cmpint(int_at(vanished, "value"), ==, 0);
    g_assert_false(
        json_object_has_member(json_object_get_object_member(vanished, "details"), "noise"));
}

static void test_old_changes_need_not_fail_the_gate(void)
{
    write_history(1, N_RUNS, EFFECTS({COMPILE, 20, NEVER, 2}));
    assert_status(
        run_pavcore("-c", "steps", "-i", "runs", "--fail", "--set", "regression.recent=10"), 3);
    assert_status(
        run_pavcore("-c", "steps", "-i", "runs", "--fail", "--set", "regression.recent=9"), 0);
}

static void test_pictures(void)
{
    write_history(1, N_RUNS, EFFECTS({COMPILE, 20, NEVER, 2}));
    const struct outcome *outcome = run_pavcore("-c", "steps", "-i", "runs/0.json");
    g_assert_true(
        g_regex_match_simple("\n +Compile +[0-9.]+ s +[0-9.]+ s +\u2588", outcome->out, 0, 0));
    assert_status(run_pavcore("-c", "steps", "-i", "runs"), 0);
    struct browser *browser = browser_open("pavcore-report.html");
    if (browser)
        assert_contains(browser_text(browser, "figure"), "Pack/Test/Browser");
}

static void test_a_span_slices_the_flame_graph(void)
{
    assert_status(run_pavcore("-c", "steps", "--", workload("steps")), 0);
    struct browser *browser = browser_open("pavcore-report.html");
    if (!browser)
        return;
    browser_click(browser, ".span[aria-label^='Link </script>']");
    assert_contains(browser_text(browser, "table"), "link_objects");
    assert_lacks(browser_text(browser, "table"), "parse_sources");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/regression/finds-a-slowdown-of-30-per-cent", test_finds_a_slowdown_of_30_per_cent);
    add_test("/regression/clean-histories-are-quiet", test_clean_histories_are_quiet);
    add_test("/regression/kinds-of-change", test_kinds_of_change);
    add_test("/regression/two-runs-are-enough-for-a-large-slowdown",
             test_two_runs_are_enough_for_a_large_slowdown);
    add_test("/regression/a-finding-says-when-and-how-much", test_a_finding_says_when_and_how_much);
    add_test("/regression/old-changes-need-not-fail-the-gate",
             test_old_changes_need_not_fail_the_gate);
    add_test("/regression/pictures", test_pictures);
    add_test("/regression/a-span-slices-the-flame-graph", test_a_span_slices_the_flame_graph);
    return g_test_run();
}
