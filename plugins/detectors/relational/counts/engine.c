/* Compares the exact counts that the callgrind source delivers. */
#include "detectors/relational/engine.h"

#include <stdlib.h>

#include "assembly.h"
#include "baseline.h"
#include "detectors/relational/figures.h"
#include "findings.h"

struct counts {
    struct pav_instance *self;
    struct routines routines;
    struct locations locations;
    char *own_name;                /* From the option `program`, or NULL. */
    struct tally *tallies[N_RUNS]; /* There is no good one unless the source delivers two runs. */
    struct recording *recordings[N_RUNS];
    int64_t now;
    bool has_gaps;
};

/* ---- Planning -------------------------------------------------------------------------------- */

static int32_t check_runs(struct pav_instance *self, bool has_good_command, bool *has_two_runs)
{
    guint n_files = g_strv_length((char **)self->run->recordings);
    bool has_baseline = pav_option_text(self, "baseline") != NULL;
    bool needs_one_run = has_baseline || pav_option_text(self, "save");
    *has_two_runs = has_good_command || !needs_one_run;
    if (self->subject)
        return pav_fail(self, "counts of instructions take no `event`; use -c relational for that");
    if (has_good_command && (has_baseline || n_files > 0))
        return pav_fail_option(self, "good",
                               "this is one of three ways to give the good run; leave out %s",
                               has_baseline ? "either it or `baseline`" : "either it or -i");
    if (!has_good_command && !needs_one_run && n_files != N_RUNS)
        return pav_fail(self,
                        "there is no good run to compare with; give its command with --set "
                        "%s.good=COMMAND, a saved one with --set %s.baseline=FILE, or exactly two "
                        "callgrind files with -i. --set %s.save=FILE saves one",
                        self->name, self->name, self->name);
    return PAV_OK;
}

static int32_t check_good_command(struct pav_instance *self, const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    if (path)
        return PAV_OK;
    return pav_fail_option(self, "good", "cannot run \"%s\": there is no such program%s", name,
                           strchr(name, '/') ? ""
                                             : " on the PATH; for one in this folder, write ./");
}

/* valgrind names an object by where its links lead. */
static char *name_of_object(const char *path)
{
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    return path ? g_path_get_basename(real ? real : path) : NULL;
}

static int32_t create(void *state, struct pav_instance *self)
{
    struct counts *counts = state;
    counts->self = self;
    routines_init(&counts->routines);
    locations_init(&counts->locations, &counts->routines);

    g_autofree const char **good = option_list(self, "good");
    bool has_two_runs;
    if (check_runs(self, *good != NULL, &has_two_runs) != PAV_OK ||
        (*good && check_good_command(self, *good) != PAV_OK))
        return PAV_ERROR;
    const char *baseline = pav_option_text(self, "baseline");
    g_autoptr(GError) error = NULL;
    if (baseline &&
        !(counts->recordings[GOOD] = recording_load(baseline, &counts->locations, &error)))
        return baseline_file_fail(self, error);

    counts->own_name = name_of_object(pav_option_text(self, "program"));
    for (enum run run = has_two_runs ? GOOD : BAD; run < N_RUNS; run++)
        counts->tallies[run] = tally_new(counts->own_name);
    tally_subscribe(self, *good ? good : NULL);
    return PAV_OK;
}

/* ---- Counting -------------------------------------------------------------------------------- */

static void consume(void *state, const struct pav_batch *batch)
{
    struct counts *counts = state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        bool is_good = counts->tallies[GOOD] && tally_run_of(batch, row) == 1;
        tally_take(counts->tallies[is_good ? GOOD : BAD], batch, row);
        counts->now = batch->times[row];
    }
}

static void lose(void *state, const struct pav_loss *loss)
{
    ((struct counts *)state)->has_gaps = true;
}

/* ---- Comparing ------------------------------------------------------------------------------- */

static const char *name_of_run(const struct counts *counts, enum run run)
{
    return run == GOOD ? "the good run" : counts->tallies[GOOD] ? "the bad run" : "the run";
}

static int32_t check_tally(const struct counts *counts, enum run run)
{
    const struct tally *tally = counts->tallies[run];
    if (tally->n_entries > TALLY_MAX_ENTRIES)
        return pav_fail(counts->self,
                        "%s has more than %d different instructions, jumps and calls; "
                        "give it less to do",
                        name_of_run(counts, run), TALLY_MAX_ENTRIES);
    if (!tally->has_addresses || !tally->has_jumps)
        pav_log(counts->self, PAV_LOG_WARNING,
                "%s was recorded without --dump-instr=yes --collect-jumps=yes, so its loops%s "
                "cannot be seen",
                name_of_run(counts, run),
                tally->has_addresses ? "" : ", inlined functions and changes of code");
    return PAV_OK;
}

static void assemble(struct counts *counts)
{
    struct assembly *assemblies[N_RUNS] = {NULL};
    const struct recording *runs[N_RUNS] = {counts->recordings[GOOD]};
    for (enum run run = GOOD; run < N_RUNS; run++) {
        if (run == GOOD && !counts->tallies[GOOD])
            continue;
        assemblies[run] = assembly_new(counts->self, counts->tallies[run], &counts->locations,
                                       name_of_run(counts, run));
        runs[run] = assembly_recording(assemblies[run]);
    }
    /* A baseline cannot know which functions the run that it is compared with will execute. */
    assembly_add_idle(assemblies[BAD], pav_option_text(counts->self, "save") ? NULL : runs[GOOD]);
    if (assemblies[GOOD])
        assembly_add_idle(assemblies[GOOD], runs[BAD]);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        if (assemblies[run])
            counts->recordings[run] = assembly_finish(assemblies[run]);
    }
}

static int32_t save_baseline(const struct counts *counts, const char *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    recording_write(text, counts->recordings[BAD], &counts->locations);
    pav_log(counts->self, PAV_LOG_SUMMARY, "the run took %s instructions",
            figure_in_words(counts->recordings[BAD]->cost).text);
    return baseline_file_save(counts->self, path, text);
}

static int32_t finish(void *state)
{
    struct counts *counts = state;
    struct pav_instance *self = counts->self;
    if (counts->has_gaps)
        return pav_fail(self, "some counts are missing, so nothing is compared or saved");
    for (enum run run = GOOD; run < N_RUNS; run++) {
        if (counts->tallies[run] && check_tally(counts, run) != PAV_OK)
            return PAV_ERROR;
    }
    assemble(counts);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        if ((run == BAD || counts->recordings[GOOD]) && counts->recordings[run]->cost == 0)
            return pav_fail(self,
                            "%s ended before it ran any code of its own, as a build with a "
                            "sanitiser does under valgrind; use a plain build, or -c relational",
                            name_of_run(counts, run));
    }
    if (counts->recordings[GOOD]) {
        g_autoptr(Analysis) analysis =
            analyse(counts->recordings[GOOD], counts->recordings[BAD], &counts->locations,
                    pav_option_float(self, "threshold") / 100);
        analysis_report(analysis, self, MAX(counts->now, self->run->origin));
    }
    const char *save = pav_option_text(self, "save");
    return save ? save_baseline(counts, save) : PAV_OK;
}

static void destroy(void *state)
{
    struct counts *counts = state;
    for (enum run run = GOOD; run < N_RUNS; run++) {
        recording_free(counts->recordings[run]);
        tally_free(counts->tallies[run]);
    }
    g_free(counts->own_name);
    locations_clear(&counts->locations);
    routines_clear(&counts->routines);
}

const struct engine counts_engine = {
    .pipeline = "-c cause",
    .options = (const char *const[]){"good", NULL},
    .state_size = sizeof(struct counts),
    .create = create,
    .consume = consume,
    .lost = lose,
    .finish = finish,
    .destroy = destroy,
};
