/* Runs a hostile workload alone, and then watched by a pavcore that is stopped or killed at random
 * moments. Its checksum must never change, and pavcore must account for each of its events.
 *
 * A seed decides all but the timing. TORTURE_SEEDS=FIRST-LAST runs others than the first few. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"
#include "workloads/tally.h"

#define SYSTEM_CALL "syscalls:sys_enter_getpriority"

struct watch {
    const char *rule;
    enum count count; /* What its findings are to equal. */
    const char *file; /* Which is probed, if any. */
    bool is_paired;   /* One lost event may void many pairs. */
    const char *top;  /* The function in which each of its stacks must be. */
};

static const struct watch watches[] = {
    {"func:step", STEP_CALLS, "app"},
    {"func:step : stack", STEP_CALLS, "app", .top = "step"},
    {"return:step", STEP_RETURNS, "app"},
    {"func:./part.so:part_work", PART_CALLS, "part.so"},
    {"latency(func:step)", STEP_RETURNS, "app", .is_paired = true},
    {"latency(func:relay)", RELAY_RETURNS, "app", .is_paired = true},
    {SYSTEM_CALL, SYSTEM_CALLS},
    {"latency(syscalls:getpriority)", SYSTEM_CALLS, .is_paired = true},
    {SYSTEM_CALL " : stack", SYSTEM_CALLS, .top = "build_"},
};
static const char *const sources[] = {"perf", "tracefs"};
enum fate { LEFT_ALONE, STOPPED, KILLED, ENDED_EARLY, N_FATES };

/* Enough for each watch with each source, and for each fate with each source. */
#define DEFAULT_SEEDS (G_N_ELEMENTS(watches) * G_N_ELEMENTS(sources))
#define MAX_RULES 2
#define PATIENCE G_TIME_SPAN_MINUTE

struct trial {
    guint32 seed;
    GRand *random;
    const struct watch *watches[MAX_RULES];
    unsigned n_rules;
    const char *source;
    enum fate fate;
    bool attaches;
    bool redeploys;
    bool has_small_buffer;
    struct tally *tally;
};

static struct trial plan_trial(guint32 seed)
{
    guint32 turn = seed / G_N_ELEMENTS(sources);
    struct trial trial = {
        .seed = seed,
        .random = g_rand_new_with_seed(seed),
        .source = sources[seed % G_N_ELEMENTS(sources)],
        .fate = turn % N_FATES,
        .watches = {&watches[turn % G_N_ELEMENTS(watches)]},
        .n_rules = 1,
    };
    g_test_queue_destroy((GDestroyNotify)g_rand_free, trial.random);
    const struct watch *other = &watches[g_rand_int(trial.random) % G_N_ELEMENTS(watches)];
    if (g_rand_boolean(trial.random) && other != trial.watches[0])
        trial.watches[trial.n_rules++] = other;
    trial.attaches = trial.fate == ENDED_EARLY || g_rand_boolean(trial.random);
    trial.redeploys = g_rand_int_range(trial.random, 0, 3) == 0;
    trial.has_small_buffer = trial.fate == STOPPED && g_rand_boolean(trial.random);
    g_test_message("%s%s with %s, %s; %s%s%s", trial.watches[0]->rule,
                   trial.n_rules > 1 ? format(" and %s", other->rule) : "", trial.source,
                   (const char *[]){"left alone", "stopped", "killed", "ended early"}[trial.fate],
                   trial.attaches ? "attached" : "as a command",
                   trial.redeploys ? ", redeployed" : "",
                   trial.has_small_buffer ? ", small buffers" : "");
    return trial;
}

/* ---- The workload ---------------------------------------------------------------------------- */

static void unmap_tally(void *tally)
{
    munmap(tally, sizeof(struct tally));
}

static void install_workload(struct trial *trial)
{
    assert_status(run_shell(format("rm -f app part.so " TALLY_PATH " && for n in 1 2; do "
                                   "cp '%s'$n app.$n && cp '%s'$n.so part.so.$n; done && "
                                   "cp app.1 app && cp part.so.1 part.so",
                                   workload("ordeals-"), workload("libordeals-part-"))),
                  0);
    int fd = open(TALLY_PATH, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    g_assert_no_errno(ftruncate(fd, sizeof(struct tally)));
    trial->tally = mmap(NULL, sizeof(struct tally), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    g_assert_true(trial->tally != MAP_FAILED);
    g_test_queue_destroy(unmap_tally, trial->tally);
    close(fd);
    trial->tally->seed = trial->seed;
    trial->tally->redeploys = trial->redeploys;
}

static uint64_t checksum_alone(struct trial *trial)
{
    install_workload(trial);
    trial->tally->rounds_allowed = ROUNDS;
    assert_status(run_program("./app"), 0);
    return trial->tally->checksum;
}

/* False if it takes longer than this. */
static bool reaches(const _Atomic int *number, int wanted, GTimeSpan patience)
{
    for (gint64 end = g_get_monotonic_time() + patience; *number < wanted; g_usleep(200))
        if (g_get_monotonic_time() > end)
            return false;
    return true;
}

/* Returns at a random moment of a later round. The last round is kept back. */
static void run_a_while(const struct trial *trial, GTimeSpan patience)
{
    int round = trial->tally->rounds_allowed + g_rand_int_range(trial->random, 0, ROUNDS / 4);
    round = MIN(round, ROUNDS - 2);
    trial->tally->rounds_allowed = round + 1;
    reaches(&trial->tally->rounds_done, round, patience);
    g_usleep((gulong)g_rand_int_range(trial->random, 0, 500));
}

/* Whether the code in the workload's memory differs from that in its executable. */
static bool has_breakpoints(int pid)
{
    g_autoptr(GRegex) regex = g_regex_new("([0-9a-f]+)-([0-9a-f]+) r-xp ([0-9a-f]+)", 0, 0, NULL);
    g_auto(GStrv) parts = g_regex_split(regex, read_file(format("/proc/%d/maps", pid)), 0);
    g_assert_cmpuint(g_strv_length(parts), >, 3);
    guint64 start = g_ascii_strtoull(parts[1], NULL, 16);
    const struct outcome *comparison =
        run_program("cmp", format("--ignore-initial=0x%s:0x%s", parts[1], parts[3]),
                    format("--bytes=%" PRIu64, g_ascii_strtoull(parts[2], NULL, 16) - start),
                    format("/proc/%d/mem", pid), format("/proc/%d/exe", pid));
    g_assert_cmpstr(comparison->err, ==, "");
    return comparison->status != 0;
}

static void wait_until_unprobed(const struct trial *trial)
{
    for (gint64 end = g_get_monotonic_time() + PATIENCE; has_breakpoints(trial->tally->pid);
         g_usleep(20 * G_TIME_SPAN_MILLISECOND))
        if (g_get_monotonic_time() > end)
            g_error("pavcore has gone, but its breakpoints are still in the workload");
}

/* ---- pavcore --------------------------------------------------------------------------------- */

static struct process *start_watching(const struct trial *trial)
{
    const char *options = !trial->has_small_buffer ? ""
                          : g_str_equal(trial->source, "perf")
                              ? ", buffer-size: 8KiB, stack-buffer-size: 128KiB"
                              : ", buffer-size: 8KiB";
    write_file("pipeline.yaml", format("sources: [{plugin: %s%s}]\n", trial->source, options));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (unsigned i = 0; i < trial->n_rules; i++)
        g_strv_builder_add_many(builder, "-r", trial->watches[i]->rule, NULL);
    g_strv_builder_add_many(builder, "-c", "pipeline.yaml", trial->attaches ? "-p" : "--",
                            trial->attaches ? format("%d", trial->tally->pid) : "./app", NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return start_pavcore_with((const char *const *)arguments);
}

/* It attaches to a workload that is busy, and may not get as far as watching it. */
static void end_early(const struct trial *trial, const struct process *pavcore)
{
    const int signals[] = {SIGKILL, SIGKILL, SIGTERM, SIGINT};
    for (int left = g_rand_int_range(trial->random, 1, 30); left > 0; left--) {
        trial->tally->rounds_allowed = MIN(trial->tally->rounds_allowed + 1, ROUNDS - 1);
        g_usleep((gulong)g_rand_int_range(trial->random, 0, 8 * G_TIME_SPAN_MILLISECOND));
    }
    kill(pavcore->pid, signals[g_rand_int(trial->random) % G_N_ELEMENTS(signals)]);
}

static void stop_or_kill(const struct trial *trial, const struct process *pavcore)
{
    enum { STOPS = 3 };
    for (int i = 0; i < STOPS && trial->fate != LEFT_ALONE; i++) {
        run_a_while(trial, 10 * G_TIME_SPAN_SECOND);
        kill(pavcore->pid, SIGSTOP);
        /* Whoever overwrites a probed file waits for pavcore to take its probes off. */
        if (trial->fate == STOPPED || g_rand_boolean(trial->random))
            run_a_while(trial, 200 * G_TIME_SPAN_MILLISECOND);
        if (trial->fate == KILLED && g_rand_int_range(trial->random, i, STOPS) == STOPS - 1) {
            kill(pavcore->pid, SIGKILL);
            return;
        }
        kill(pavcore->pid, SIGCONT);
    }
}

static bool sees_the_end(const struct trial *trial)
{
    return trial->fate == LEFT_ALONE || trial->fate == STOPPED;
}

static const struct outcome *run_watched(struct trial *trial)
{
    install_workload(trial);
    struct process *app = trial->attaches ? start_program(ARGS("./app")) : NULL;
    g_assert_true(!app || reaches(&trial->tally->pid, 1, PATIENCE));
    struct process *pavcore = start_watching(trial);
    if (!reaches(&trial->tally->pid, 1, PATIENCE))
        g_error("the workload never started: %s", read_file(pavcore->err_path));
    /* A command whose pavcore was killed is no child of ours. */
    struct pollfd ended = {(int)syscall(SYS_pidfd_open, trial->tally->pid, 0), POLLIN};
    g_assert_cmpint(ended.fd, >=, 0);

    if (trial->fate == ENDED_EARLY) {
        end_early(trial, pavcore);
    } else {
        if (app)
            wait_for_text(pavcore->err_path, "watching");
        stop_or_kill(trial, pavcore);
    }
    const struct outcome *outcome = sees_the_end(trial) ? NULL : wait_for_exit(pavcore);
    if (outcome && poll(&ended, 1, 0) == 0)
        wait_until_unprobed(trial);

    trial->tally->rounds_allowed = ROUNDS;
    g_assert_cmpint(poll(&ended, 1, 2 * PATIENCE / G_TIME_SPAN_MILLISECOND), ==, 1);
    close(ended.fd);
    if (app)
        assert_status(wait_for_exit(app), 0);
    return outcome ? outcome : wait_for_exit(pavcore);
}

/* ---- Verdicts -------------------------------------------------------------------------------- */

static bool warns_of(const struct outcome *outcome, const char *subject)
{
    g_autofree char *escaped = g_regex_escape_string(subject, -1);
    return g_regex_match_simple(format("warning: .*\\b%s\\b", escaped), outcome->err, 0, 0);
}

static void check_counts(const struct trial *trial, const struct watch *watch, const char *rule,
                         const struct outcome *outcome)
{
    uint64_t made = trial->tally->counts[watch->count];
    uint64_t found = (uint64_t)int_at(outcome->stats, "detectors", rule, "findings");
    uint64_t lost = (uint64_t)int_at(outcome->stats, "lost");
    g_test_message("%" PRIu64 " made, %" PRIu64 " found, %" PRIu64 " lost", made, found, lost);
    /* A call that ends in a jump through a pointer counts as over, though it may never return. */
    uint64_t most = watch->count == RELAY_RETURNS && warns_of(outcome, "relay")
                        ? trial->tally->counts[RELAY_CALLS]
                        : made;
    /* A new release may run before it has probes. */
    uint64_t least = watch->file && warns_of(outcome, watch->file)
                         ? trial->tally->first_release_counts[watch->count]
                         : made;
    /* A trace buffer counts the records that it drops, of which a stack has its own. */
    bool loses_only_these =
        trial->n_rules == 1 && !watch->is_paired && g_str_equal(trial->source, "perf");
    if (found + (loses_only_these ? lost : 0) > most ||
        (found + lost < least && !(watch->is_paired && lost > 0)))
        g_error("%s: %" PRIu64 " to %" PRIu64 " were due, but %" PRIu64 " found and %" PRIu64
                " lost:\n%s",
                watch->rule, least, most, found, lost, outcome->err);
}

/* A stack has the names of the other build only if it warns of that. It lacks names only if it says
 * why, and only if its file may have gone or the records of its mappings may be missing. */
static void check_stack(const struct trial *trial, const struct watch *watch, JsonObject *finding)
{
    const char *note = json_object_get_string_member_with_default(finding, "stack_note", NULL);
    if (json_object_has_member(finding, "stack_lost") ||
        (trial->redeploys && note && strstr(note, "a later build")))
        return;
    const char *stack = stack_of(finding);
    const char *expected = watch->top;
    if (watch->count == SYSTEM_CALLS) {
        int build = (int)int_at(finding, "fields", "which") - FIRST_BUILD_ARGUMENT;
        expected = format("%s%d < step", watch->top, build);
        assert_lacks(stack, format("%s%d", watch->top, 3 - build));
    }
    bool may_lack_names = trial->redeploys || trial->has_small_buffer ||
                          (trial->attaches && g_str_equal(trial->source, "tracefs"));
    if (!strstr(stack, expected) && !(note && may_lack_names))
        g_error("expected %s in the stack %s (%s)", expected, stack, note ? note : "no note");
}

static void check_findings(const struct trial *trial, const struct outcome *outcome)
{
    for (unsigned i = 0; i < trial->n_rules; i++) {
        const struct watch *watch = trial->watches[i];
        const char *rule = format("rule-%u", i + 1);
        check_counts(trial, watch, rule, outcome);
        int64_t n_written = 0;
        for (guint j = 0; j < count_findings(outcome); j++) {
            JsonObject *finding = finding_at(outcome, j);
            if (!g_str_equal(text_at(finding, "detector"), rule))
                continue;
            n_written++;
            if (watch->top)
                check_stack(trial, watch, finding);
        }
        g_assert_cmpint(n_written, ==, int_at(outcome->stats, "detectors", rule, "findings"));
    }
}

static void test_seed(void)
{
    if (!need_root())
        return;
    struct trial trial =
        plan_trial((guint32)strtoul(strrchr(g_test_get_path(), '/') + 1, NULL, 10));
    uint64_t checksum = checksum_alone(&trial);
    const struct outcome *outcome = run_watched(&trial);
    if (!trial.tally->is_finished)
        g_error("the workload died in round %d:\n%s", trial.tally->rounds_done, outcome->err);
    g_assert_cmphex(trial.tally->checksum, ==, checksum);

    if (!sees_the_end(&trial) && outcome->status > 128) {
        g_assert_true(outcome->status == 128 + SIGKILL || outcome->status == 128 + SIGTERM ||
                      outcome->status == 128 + SIGINT);
        /* The next run removes what this one had defined. */
        outcome = run_pavcore("-r", SYSTEM_CALL, "--", "true");
    }
    assert_status(outcome, 0);
    if (sees_the_end(&trial))
        check_findings(&trial, outcome);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    guint64 first = 0, last = DEFAULT_SEEDS - 1;
    const char *seeds = g_getenv("TORTURE_SEEDS");
    if (seeds) {
        char *rest;
        first = g_ascii_strtoull(seeds, &rest, 10);
        last = *rest == '-' ? g_ascii_strtoull(rest + 1, NULL, 10) : first;
    }
    for (guint64 seed = first; seed <= last; seed++) {
        g_autofree char *path = g_strdup_printf("/torture/%" PRIu64, seed);
        add_test(path, test_seed);
    }
    return g_test_run();
}
