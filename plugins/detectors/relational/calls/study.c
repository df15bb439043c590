#include "study.h"

#include "detectors/relational/engine.h"
#include "detectors/relational/thresholds.h"
#include "probe-lines.h"
#include "selection.h"

static int32_t load_baseline(struct study *study)
{
    struct pav_instance *self = study->self;
    const char *path = pav_option_text(self, "baseline");
    if (!path)
        return PAV_OK;
    g_autoptr(GError) error = NULL;
    study->baseline = baseline_load(path, &study->routines, &error);
    return study->baseline ? PAV_OK : baseline_file_fail(self, error);
}

/* ---- Two events ------------------------------------------------------------------------------ */

static int32_t plan_pair(struct study *study)
{
    struct pav_instance *self = study->self;
    study->pair = pair_new(self, &study->routines, &study->census);
    if (!study->pair)
        return PAV_ERROR;
    study->symptom = pair_event(study->pair);
    if (!study->baseline)
        return PAV_OK;

    const struct tree *tree = &study->baseline->census.tree;
    const char *reference = pav_option_text(self, "reference");
    uint32_t outer = tree_find(tree, CONTEXT_ROOT, routines_find(&study->routines, reference));
    if (study->baseline->program || tree_find(tree, outer, study->symptom) == CONTEXT_NONE)
        return pav_fail_option(self, "baseline",
                               "%s is not a baseline of %s per %s; save one with the same events",
                               pav_option_text(self, "baseline"), self->subject, reference);
    return PAV_OK;
}

/* ---- A program ------------------------------------------------------------------------------- */

static int32_t open_program(struct study *study)
{
    struct pav_instance *self = study->self;
    const char *named = pav_option_text(self, "program");
    const char *path = named ? named : self->run->program;
    if (!path)
        return pav_fail(self,
                        "there is no program to probe; give one after --, or with -p. In a "
                        "recording, name two events to relate as `event` and `reference`; for "
                        "callgrind's files, use -c cause");

    g_autoptr(GError) error = NULL;
    study->program = executable_open(path, &study->routines, &error);
    if (!study->program)
        return pav_fail(
            self, "%s; if it only starts the real program, name that with --set %s.program=PATH",
            error->message, self->name);
    if (binary_arch(study->program->binary) != arch_native() || !arch_native())
        return pav_fail(self, "%s is for a processor whose calls pavcore cannot probe here", path);
    /* What a library exports can be enough, for someone who asks for that library. */
    if (study->program->entries->len == 0 || (binary_is_stripped(study->program->binary) && !named))
        return pav_fail(self,
                        "%s is stripped, so its functions cannot be found; use a build with "
                        "symbols, or install its debug package. If it only starts the real "
                        "program, name that with --set %s.program=PATH",
                        path, self->name);
    return PAV_OK;
}

static int32_t check_kinship(struct study *study)
{
    struct pav_instance *self = study->self;
    const char *path = pav_option_text(self, "baseline");
    if (!study->baseline->program)
        return pav_fail_option(self, "baseline",
                               "%s relates two events; name the same `event` "
                               "and `reference` as when it was saved",
                               path);

    uint32_t counts[N_RUNS] = {0};
    uint32_t common = 0;
    for (uint32_t i = 1; i < routines_count(&study->routines); i++) {
        const struct routine *routine = routines_at(&study->routines, i);
        if (strcmp(routine->name, "main") == 0)
            continue;
        counts[GOOD] += routine->built[GOOD];
        counts[BAD] += routine->built[BAD];
        common += routine->built[GOOD] && routine->built[BAD];
    }
    if (common >= MIN_KINSHIP * MIN(counts[GOOD], counts[BAD]))
        return PAV_OK;
    return pav_fail_option(self, "baseline",
                           "%s is the baseline of another program, %s: only %u of its %u functions "
                           "are in %s; save a baseline from a good run of this one",
                           path, study->baseline->program, common, counts[GOOD],
                           study->program->path);
}

/* Finds the function that an option names, if it is set. */
static int32_t find_named(struct study *study, const char *option, uint32_t *routine)
{
    const char *name = pav_option_text(study->self, option);
    *routine = name ? routines_find(&study->routines, name) : ROUTINE_NONE;
    if (!name || (*routine != ROUTINE_NONE && *routine != ROUTINE_ROOT))
        return PAV_OK;

    struct pav_guess guess = {.word = name};
    for (uint32_t i = 1; i < routines_count(&study->routines); i++)
        pav_guess_offer(&guess, study_name(study, i));
    if (guess.best)
        return pav_fail_option(study->self, option, "%s has no function %s; did you mean %s?",
                               study->program->path, name, guess.best);
    return pav_fail_option(study->self, option,
                           "%s has no function %s; if it was inlined, name its caller",
                           study->program->path, name);
}

static int32_t plan_symptom(struct study *study)
{
    struct pav_instance *self = study->self;
    if (find_named(study, "symptom", &study->symptom) != PAV_OK)
        return PAV_ERROR;
    if (study->symptom == ROUTINE_NONE)
        return PAV_OK;
    const struct routine *symptom = routines_at(&study->routines, study->symptom);
    if (symptom->built[GOOD] && !symptom->probed[GOOD])
        return pav_fail_option(self, "symptom",
                               "the baseline has no probe on %s; rerun the good case with --set "
                               "%s.symptom=%s --set %s.save=%s, and then this one",
                               symptom->name, self->name, symptom->name, self->name,
                               pav_option_text(self, "baseline"));
    return PAV_OK;
}

static int32_t import_branches(struct study *study, const char *name)
{
    struct pav_instance *self = study->self;
    struct baseline *baseline = study->baseline;
    if (g_strcmp0(baseline->zoomed, name) != 0)
        return pav_fail_option(self, "zoom",
                               "the baseline has not counted the branches of %s; rerun the good "
                               "case with --set %s.zoom=%s --set %s.save=%s, and then this one",
                               name, self->name, name, self->name,
                               pav_option_text(self, "baseline"));
    for (guint i = 0; i < baseline->branches->len; i++) {
        const struct saved_branch *saved =
            &g_array_index(baseline->branches, struct saved_branch, i);
        zoom_import(study->zoom, &baseline->census, saved->mark, saved->count);
    }
    return PAV_OK;
}

static int32_t plan_zoom(struct study *study)
{
    uint32_t routine;
    if (find_named(study, "zoom", &routine) != PAV_OK)
        return PAV_ERROR;
    if (routine == ROUTINE_NONE)
        return PAV_OK;
    study->zoom = zoom_new(study->program, routine);
    /* The build that a baseline is compared with may have some. */
    bool is_only_saved = !study->baseline && pav_option_text(study->self, "save");
    if (study->zoom->branches->len == 0 && !is_only_saved)
        return pav_fail_option(study->self, "zoom",
                               "%s has no conditional jump to watch in this build; try its caller",
                               study_name(study, routine));
    return study->baseline ? import_branches(study, study_name(study, routine)) : PAV_OK;
}

static int32_t choose_functions(struct study *study)
{
    struct pav_instance *self = study->self;
    g_autofree const char **include = option_list(self, "functions");
    g_autofree const char **exclude = option_list(self, "exclude");
    struct selection selection = {pav_option_int(self, "budget"), study->symptom, include, exclude,
                                  .reuse = study->baseline != NULL};
    uint32_t chosen = select_probes(&selection, study->program, &study->routines);
    if (chosen == 0)
        return pav_fail_option(self, "functions",
                               "no function of %s is left to probe; widen "
                               "`functions` or narrow `exclude`",
                               study->program->path);
    pav_count(self->host->counter(self, "functions"), chosen);
    pav_log(self, PAV_LOG_PLAN, "probes %u functions of %s", chosen, study->program->path);
    return PAV_OK;
}

static int32_t request_calls(struct study *study)
{
    struct pav_instance *self = study->self;
    g_autofree const char **keys = option_list(self, "keys");
    for (const char **key = keys; *key; key++) {
        unsigned slot;
        g_autofree char *function = key_parse(*key, &slot);
        if (!function)
            return pav_fail_option(self, "keys", "\"%s\" is not FUNCTION.argN or FUNCTION.ret",
                                   *key);
    }
    const char *returns = pav_option_text(self, "returns");
    study->hotspots = study->baseline ? hotspots_new(self) : NULL;
    struct calls_plan plan = {study->program, &study->routines, study->zoom, keys, study->hotspots};
    plan.probe_instructions = strcmp(returns, "trampoline") != 0;
    pav_log(self, PAV_LOG_PLAN, "sees returns %s",
            plan.probe_instructions ? "at the return instructions"
                                    : "through the kernel's trampoline");
    study->calls = calls_new(self, &plan, &study->census);
    return PAV_OK;
}

int32_t study_plan(struct study *study)
{
    struct pav_instance *self = study->self;
    if (load_baseline(study) != PAV_OK)
        return PAV_ERROR;
    if (self->subject || pav_option_text(self, "reference"))
        return plan_pair(study);

    if (open_program(study) != PAV_OK || (study->baseline && check_kinship(study) != PAV_OK) ||
        plan_symptom(study) != PAV_OK || plan_zoom(study) != PAV_OK ||
        choose_functions(study) != PAV_OK)
        return PAV_ERROR;
    return request_calls(study);
}
