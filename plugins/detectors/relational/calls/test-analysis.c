/* The analysis on simulated calls, for what real probes cannot produce on demand. */
#include "baseline.h"
#include "diagnosis.h"
#include "harness.h"
#include "tracker.h"

enum { MAIN = 1, REQUEST, LOOKUP, LOAD, N_ROUTINES };

static const struct callee callees[N_ROUTINES] = {{0}, {MAIN}, {REQUEST}, {LOOKUP}, {LOAD}};
static const struct thread_id thread = {1, 1};

struct simulation {
    struct census census;
    struct tracker *tracker;
    GRand *random;
    double loss;         /* The chance that a gap starts at an event. */
    unsigned in_gap_for; /* Events. */
};

static struct simulation *simulation_new(guint32 seed, double loss)
{
    struct simulation *run = g_new0(struct simulation, 1);
    census_init(&run->census);
    run->tracker = tracker_new(&run->census.tree);
    run->random = g_rand_new_with_seed(seed);
    run->loss = loss;
    return run;
}

static void simulation_free(struct simulation *run)
{
    tracker_free(run->tracker);
    census_clear(&run->census);
    g_rand_free(run->random);
    g_free(run);
}
typedef struct simulation Simulation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulation, simulation_free)

static bool is_delivered(struct simulation *run)
{
    if (run->in_gap_for == 0 && g_rand_double(run->random) < run->loss) {
        run->in_gap_for = 201;
        tracker_lose(run->tracker);
    }
    bool delivered = run->in_gap_for == 0;
    run->in_gap_for -= !delivered;
    ++*(delivered ? &run->census.events : &run->census.lost);
    return delivered;
}

static uint64_t sp_at(unsigned depth)
{
    return 0x7000000 - 64 * depth;
}

static void enter_from(struct simulation *run, uint32_t routine, unsigned depth, uint64_t site)
{
    struct call call = {&callees[routine], .sp = sp_at(depth), .return_address = site};
    if (is_delivered(run))
        tracker_enter(run->tracker, thread, 0, &call);
}

static void enter(struct simulation *run, uint32_t routine, unsigned depth)
{
    enter_from(run, routine, depth, 0x1000 + routine);
}

static void leave(struct simulation *run, unsigned depth)
{
    if (is_delivered(run))
        tracker_leave(run->tracker, thread, 0, sp_at(depth), 0);
}

/* The calls of the context at the end of a path of routines. */
#define calls_at(run, ...) count_calls(run, (const uint32_t[]){__VA_ARGS__, 0})
static uint64_t count_calls(const struct simulation *run, const uint32_t *path)
{
    uint32_t context = CONTEXT_ROOT;
    for (; *path && context != CONTEXT_NONE; path++)
        context = tree_find(&run->census.tree, context, *path);
    return context == CONTEXT_NONE ? 0 : tree_at(&run->census.tree, context)->calls;
}

static void test_tail_calls(void)
{
    g_autoptr(Simulation) run = simulation_new(1, 0);
    enter_from(run, REQUEST, 0, 0x1234);
    enter_from(run, LOOKUP, 0, 0x1234);
    enter_from(run, LOAD, 0, 0x7fffffffe000);
    leave(run, 0);
    enter(run, LOAD, 0);
    g_assert_cmpuint(calls_at(run, REQUEST, LOOKUP, LOAD), ==, 1);
    g_assert_cmpuint(calls_at(run, LOAD), ==, 1);
}

static void test_missing_returns(void)
{
    g_autoptr(Simulation) run = simulation_new(1, 0);
    enter(run, REQUEST, 0);
    for (int i = 0; i < 3; i++) {
        enter(run, LOOKUP, 1);
        enter(run, LOAD, 2);
    }
    enter(run, LOAD, 1);
    g_assert_cmpuint(calls_at(run, REQUEST, LOOKUP, LOAD), ==, 3);
    g_assert_cmpuint(calls_at(run, REQUEST, LOAD), ==, 1);
    g_assert_cmpuint(tree_size(&run->census.tree), ==, 5);
}

static void test_recursion(void)
{
    g_autoptr(Simulation) run = simulation_new(1, 0);
    for (unsigned depth = 0; depth < 1000; depth++) {
        enter(run, LOOKUP, depth);
        enter(run, LOAD, depth + 1);
        leave(run, depth + 1);
    }
    g_assert_cmpuint(calls_at(run, LOOKUP), ==, 1);
    g_assert_cmpuint(calls_at(run, LOOKUP, LOOKUP), ==, 999);
    g_assert_cmpuint(calls_at(run, LOOKUP, LOAD), ==, 1000);
    g_assert_cmpuint(tree_size(&run->census.tree), ==, 4);
}

/* Each request has two lookups, of which a part miss and load. */
static struct simulation *serve(guint32 seed, int requests, double misses, double loss)
{
    struct simulation *run = simulation_new(seed, loss);
    enter(run, MAIN, 0);
    for (int i = 0; i < requests; i++) {
        enter(run, REQUEST, 1);
        for (int j = 0; j < 2; j++) {
            enter(run, LOOKUP, 2);
            if (g_rand_double(run->random) < misses) {
                enter(run, LOAD, 3);
                leave(run, 3);
            }
            leave(run, 2);
        }
        leave(run, 1);
    }
    tracker_finish(run->tracker);
    return run;
}

static void name_routines(struct routines *routines)
{
    routines_init(routines);
    for (const char *const *name = ARGS("main", "request", "lookup", "load"); *name; name++) {
        struct routine *routine = routines_at(routines, routines_add(routines, *name));
        *routine = (struct routine){routine->name, {true, true}, {true, true}};
    }
}

/* Takes over `bad`. A root cause has to be the loads per lookup, and nothing else. */
static enum verdict verdict_on(const struct census *good, struct simulation *bad)
{
    struct routines routines;
    name_routines(&routines);
    g_autoptr(Diagnosis) diagnosis =
        diagnose(&(struct question){{good, &bad->census}, &routines, .symptom = LOAD});
    if (diagnosis->verdict == VERDICT_ROOT_CAUSE) {
        g_assert_cmpuint(diagnosis->causes->len, ==, 1);
        const struct relation *relation = cause_relation(diagnosis->causes->pdata[0]);
        g_assert_cmpuint(comparison_at(&diagnosis->comparison, BAD, relation->reference)->routine,
                         ==, LOOKUP);
    }
    routines_clear(&routines);
    simulation_free(bad);
    return diagnosis->verdict;
}

static void test_verdicts(void)
{
    for (guint32 seed = 0; seed < 100; seed += 2) {
        g_autoptr(Simulation) good = serve(seed, 2000, 0.1, 0);
        const struct census *census = &good->census;
        g_assert_cmpint(verdict_on(census, serve(seed + 1, 2000, 0.1, 0)), ==, VERDICT_UNCHANGED);
        g_assert_cmpint(verdict_on(census, serve(seed + 1, 2000, 0.2, 0)), ==, VERDICT_ROOT_CAUSE);
        g_assert_cmpint(verdict_on(census, serve(seed + 1, 6000, 0.1, 0)), ==, VERDICT_MORE_INPUT);
        g_assert_cmpint(verdict_on(census, serve(seed + 1, 10, 0.9, 0)), ==, VERDICT_TOO_FEW);
    }
}

/* About 30% of the events go missing, in bursts. */
static void test_loss(void)
{
    for (guint32 seed = 0; seed < 40; seed += 2) {
        g_autoptr(Simulation) good = serve(seed, 3000, 0.1, seed % 4 ? 0.002 : 0);
        const struct census *census = &good->census;
        g_assert_cmpint(verdict_on(census, serve(seed + 1, 3000, 0.1, 0.002)), ==,
                        VERDICT_UNCHANGED);
        g_assert_cmpint(verdict_on(census, serve(seed + 1, 3000, 0.5, 0.002)), ==,
                        VERDICT_ROOT_CAUSE);
    }
}

/* Every lookup loads, and all of the samples are in that. */
static struct simulation *sample_loads(int requests, uint64_t samples)
{
    struct simulation *run = serve(1, requests, 1, 0);
    for (uint32_t i = 0; i < tree_size(&run->census.tree); i++) {
        struct context *context = tree_at(&run->census.tree, i);
        context->samples = context->routine == LOAD ? samples : 0;
    }
    return run;
}

/* The bad run makes five times the calls. */
static struct slowdown slowdown_from(uint64_t good_samples, uint64_t bad_samples, bool probed_load)
{
    g_autoptr(Simulation) good = sample_loads(100, good_samples);
    g_autoptr(Simulation) bad = sample_loads(500, bad_samples);
    struct routines routines;
    name_routines(&routines);
    routines_at(&routines, LOAD)->probed[GOOD] = probed_load;
    g_autoptr(Diagnosis) diagnosis =
        diagnose(&(struct question){{&good->census, &bad->census}, &routines, ROUTINE_NONE});
    routines_clear(&routines);
    return diagnosis->slower;
}

static void test_few_samples(void)
{
    g_assert_cmpuint(slowdown_from(6, 117, true).routine, ==, ROUTINE_NONE);
    g_assert_cmpuint(slowdown_from(60, 1170, true).routine, ==, LOAD);
}

static void test_time_in_hidden_callee(void)
{
    struct slowdown slower = slowdown_from(60, 1170, false);
    g_assert_cmpuint(slower.routine, ==, LOOKUP);
    g_assert_cmpuint(slower.busiest, ==, LOAD);
}

/* Each request queues jobs, and a worker runs each at once, so all of them have one address. */
static struct simulation *hand_over(int jobs)
{
    static const struct callee enqueue = {LOOKUP, .arguments = {{.size = 8}}};
    static const struct callee run_job = {LOAD, .arguments = {{.size = 8}}};
    struct simulation *run = simulation_new(1, 0);
    for (int i = 0; i < 100; i++) {
        enter(run, REQUEST, 0);
        for (int j = 0; j < jobs; j++) {
            tracker_enter(run->tracker, thread, 0,
                          &(struct call){&enqueue, sp_at(1), 0, 1, {0x500000}});
            tracker_enter(run->tracker, (struct thread_id){1, 2}, 0,
                          &(struct call){&run_job, sp_at(0), 0, 1, {0x500000}});
        }
    }
    tracker_finish(run->tracker);
    return run;
}

static void test_reused_addresses(void)
{
    g_autoptr(Simulation) good = hand_over(2);
    g_autoptr(Simulation) bad = hand_over(10);
    struct routines routines;
    name_routines(&routines);
    for (uint32_t symptom = LOOKUP; symptom <= LOAD; symptom++) {
        g_autoptr(Diagnosis) diagnosis =
            diagnose(&(struct question){{&good->census, &bad->census}, &routines, symptom});
        g_assert_cmpuint(diagnosis->causes->len, ==, 1);
        uint32_t event = cause_relation(diagnosis->causes->pdata[0])->event;
        g_assert_cmpuint(comparison_at(&diagnosis->comparison, BAD, event)->routine, ==, LOOKUP);
    }
    routines_clear(&routines);
}

static GString *write_baseline(void)
{
    g_autoptr(Simulation) good = serve(1, 2000, 0.1, 0);
    struct routines routines;
    name_routines(&routines);
    GString *text = g_string_new(NULL);
    baseline_write(text, &good->census, &routines, "/bin/server", NULL);
    routines_clear(&routines);
    return text;
}

/* Whatever is accepted has to be fit to diagnose with. Returns -1 for a refusal. */
static int verdict_from_text(const char *text, size_t length)
{
    g_autofree char *copy = g_strndup(text, length);
    g_autoptr(GError) error = NULL;
    struct routines routines;
    name_routines(&routines);
    struct baseline *baseline = baseline_parse(copy, length, &routines, &error);
    int verdict = -1;
    if (baseline) {
        g_autoptr(Simulation) bad = serve(2, 100, 0.9, 0);
        g_autoptr(Diagnosis) diagnosis = diagnose(
            &(struct question){{&baseline->census, &bad->census}, &routines, ROUTINE_NONE});
        verdict = (int)diagnosis->verdict;
    }
    g_assert_true(!baseline == (error != NULL));
    baseline_free(baseline);
    routines_clear(&routines);
    return verdict;
}

static void test_baseline(void)
{
    g_autoptr(GString) text = write_baseline();
    g_assert_cmpint(verdict_from_text(text->str, text->len), ==, VERDICT_ROOT_CAUSE);
    for (size_t length = 0; length < text->len - 1; length++)
        g_assert_cmpint(verdict_from_text(text->str, length), ==, -1);
    for (size_t i = 0; i < text->len; i++) {
        char original = text->str[i];
        for (const char *damage = "09-\""; *damage; damage++) {
            text->str[i] = *damage;
            verdict_from_text(text->str, text->len);
        }
        text->str[i] = original;
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/relational/analysis/tail-calls", test_tail_calls);
    add_test("/relational/analysis/missing-returns", test_missing_returns);
    add_test("/relational/analysis/recursion", test_recursion);
    add_test("/relational/analysis/verdicts", test_verdicts);
    add_test("/relational/analysis/loss", test_loss);
    add_test("/relational/analysis/few-samples", test_few_samples);
    add_test("/relational/analysis/time-in-hidden-callee", test_time_in_hidden_callee);
    add_test("/relational/analysis/reused-addresses", test_reused_addresses);
    add_test("/relational/analysis/baseline", test_baseline);
    return g_test_run();
}
