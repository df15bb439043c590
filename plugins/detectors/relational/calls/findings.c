#include "findings.h"

#include <math.h>

#include "distribution.h"

#define MAX_COMPANIONS 6
#define MAX_OTHER_BRANCHES 3
#define SAME_INPUT 0.005 /* As the logarithm of its growth. */

static uint32_t routine_of(const struct wording *wording, uint32_t context)
{
    return comparison_at(wording->comparison, BAD, context)->routine;
}

/* Says nothing unless a zoom on that function would be accepted in both runs. */
static void advise_zoom(struct finding_builder *builder, const struct study *study,
                        uint32_t routine, const char *sought)
{
    if (study->zoom || routine == ROUTINE_ROOT ||
        !routines_at(&study->routines, routine)->built[GOOD])
        return;
    struct zoom *zoom = zoom_new(study->program, routine);
    if (zoom->branches->len > 0)
        g_string_append_printf(builder->message,
                               "\nTo find the %s that changed, %s with --set %s.zoom=%s", sought,
                               study->online ? "run again" : "repeat both runs", study->self->name,
                               study_name(study, routine));
    zoom_free(zoom);
}

/* Then it is not the input that has changed. */
static bool only_code_differs(const struct question *question)
{
    const struct census *good = question->runs[GOOD];
    const struct census *bad = question->runs[BAD];
    return good->arguments && g_strcmp0(good->arguments, bad->arguments) == 0 && good->build_id &&
           bad->build_id && !g_str_equal(good->build_id, bad->build_id);
}

/* ---- Root causes ----------------------------------------------------------------------------- */

static void put_means(struct finding_builder *builder, const struct wording *wording,
                      const struct cause *cause)
{
    const struct relation *relation = cause_relation(cause);
    struct fraction good = cause_fraction(cause, wording->comparison, GOOD);
    struct fraction bad = cause_fraction(cause, wording->comparison, BAD);
    builder_put_relation(builder, (struct described_relation){wording_kind(wording, relation),
                                                              wording_event(wording, relation),
                                                              wording_reference(wording, relation),
                                                              wording_ratio(wording, relation),
                                                              {good.events / good.references,
                                                               bad.events / bad.references}});
    builder_add(builder, "z", pav_float(relation->z));
}

static void put_share(struct finding_builder *builder, const struct wording *wording, double share,
                      uint32_t symptom)
{
    const struct study *study = wording->study;
    builder_put_share(builder, share,
                      study->symptom == ROUTINE_NONE ? NULL
                      : study->pair                  ? "occurrences"
                                                     : "calls",
                      wording_context(wording, symptom));
}

static void put_companions(struct finding_builder *builder, const struct study *study,
                           const struct cause *cause)
{
    guint count = cause->in_step->len;
    for (guint i = 0; i < MIN(count, MAX_COMPANIONS); i++)
        g_string_append_printf(builder->message, "%s%s", i == 0 ? "\nIn step with it: " : ", ",
                               study_name(study, g_array_index(cause->in_step, uint32_t, i)));
    if (count > MAX_COMPANIONS)
        g_string_append_printf(builder->message, " and %u more", count - MAX_COMPANIONS);
    if (count > 0)
        g_string_append_c(builder->message, '.');
}

static void put_entry(struct finding_builder *builder, const struct wording *wording,
                      const struct walk *walk)
{
    g_string_append_printf(builder->message, "%s went from %.0f to %.0f%s",
                           wording_context(wording, walk->entry),
                           comparison_calls(wording->comparison, GOOD, walk->entry),
                           comparison_calls(wording->comparison, BAD, walk->entry),
                           wording->study->pair ? "" : " calls");
}

static void put_code(struct finding_builder *builder, const struct wording *wording,
                     const struct cause *cause)
{
    const struct study *study = wording->study;
    const struct relation *relation = cause_relation(cause);
    const char *event = wording_context(wording, relation->event);
    builder_add_text(builder, "via_key", wording_key(wording, cause));
    builder_add_text(builder, "location",
                     source_line_name(wording_place(wording, relation->event)));

    g_autoptr(GArray) steps = wording_steps(wording, cause);
    steps_put(steps, builder, file_modified(study->program->path));
    const char *guard = builder_add_text(builder, "guard", wording_guard(wording, relation));
    if (guard)
        g_string_append_printf(builder->message, "\n%s is called after %s.", event, guard);
    if (study->baseline &&
        !routines_at(&study->routines, routine_of(wording, relation->event))->built[GOOD])
        g_string_append_printf(builder->message, "\n%s is new in this build.", event);
    advise_zoom(builder, study, wording_decider(wording, relation), "branch");
}

static void report_cause(const struct wording *wording, const struct cause *cause, unsigned rank)
{
    const struct study *study = wording->study;
    struct finding_builder builder = builder_start_cause(study->self, study->now, rank);
    put_means(&builder, wording, cause);
    put_share(&builder, wording, cause->share, cause->walk.symptom);
    put_companions(&builder, study, cause);
    /* The size of a window says nothing of the input, and neither does a count with gaps. */
    if (!study->online && !wording->comparison->lossy) {
        builder_add(&builder, "input_growth", pav_float(exp(cause->walk.input)));
        g_string_append(builder.message, "\nApart from that, ");
        put_entry(&builder, wording, &cause->walk);
        g_string_append(builder.message, cause->walk.input < SAME_INPUT ? "."
                                         : only_code_differs(wording->question)
                                             ? ", with the same arguments."
                                             : ", which looks like more input.");
    }
    if (study->program)
        put_code(&builder, wording, cause);
    builder_report(&builder);
    distribution_publish(wording, cause, rank);
}

/* ---- Slower calls ---------------------------------------------------------------------------- */

static void put_hotspot(struct finding_builder *builder, const struct study *study,
                        const struct hotspot *spot, const char *caller)
{
    builder_add(builder, "function", pav_text(spot->function ? spot->function : caller));
    builder_add(builder, "inlined_in", pav_text(spot->host));
    builder_add_text(builder, "location", source_line_name(spot->line));
    if (!spot->function)
        return;
    g_autoptr(GArray) steps = steps_new();
    steps_add(steps,
              spot->callee ? g_strdup_printf("most of the time is in %s, called by %s",
                                             spot->callee, spot->function)
                           : g_strdup_printf("the hottest %s %s",
                                             spot->line.number ? "line is in" : "function is",
                                             spot->function),
              spot->line);
    steps_put(steps, builder, file_modified(spot->library ? spot->library : study->program->path));
}

static void report_slowdown(const struct study *study, const struct slowdown *slower)
{
    const char *name = study_name(study, slower->routine);
    struct hotspot spot = hotspots_find(study->hotspots, slower->busiest, study->program->path);
    double microseconds = (double)study->census.sample_period / PAV_MICROSECOND;

    struct finding_builder builder = builder_start_cause(study->self, study->now, slower->rank);
    if (spot.library)
        g_string_append_printf(builder.message,
                               "%s, in %s, where calls are not counted. Through it, ",
                               spot.function, spot.library);
    g_string_append_printf(builder.message, "each call of %s takes about %s times as long.\n", name,
                           figure(round(slower->factor)).text);
    builder_put_relation(
        &builder, (struct described_relation){
                      "time",
                      g_strdup("CPU time"),
                      g_strdup(name),
                      g_strdup("Its microseconds of CPU time per call"),
                      {microseconds * slower->samples[GOOD], microseconds * slower->samples[BAD]}});
    builder_put_share(&builder, slower->share, NULL, spot.function ? spot.function : name);
    put_hotspot(&builder, study, &spot, name);
    if (spot.library)
        g_string_append_printf(builder.message,
                               "\nTo look inside that library, use -c cause, or repeat both runs "
                               "with --set %s.program=%s",
                               study->self->name, spot.library);
    else
        advise_zoom(&builder, study, slower->routine, "loop");
    builder_report(&builder);
}

/* ---- More calls from a driver ---------------------------------------------------------------- */

static void report_driver(const struct wording *wording, const struct diagnosis *diagnosis,
                          unsigned rank)
{
    const struct study *study = wording->study;
    const struct walk *walk = &diagnosis->typical;
    struct relation relation = relation_nest(wording->comparison, walk->entry);
    struct described_relation described = {
        wording_kind(wording, &relation), wording_event(wording, &relation),
        wording_reference(wording, &relation), wording_ratio(wording, &relation)};
    for (enum run run = GOOD; run < N_RUNS; run++) {
        struct fraction fraction = relation_fraction(wording->comparison, &relation, run);
        described.means[run] = fraction.events / fmax(fraction.references, 1);
    }
    struct finding_builder builder = builder_start_cause(study->self, study->now, rank);
    builder_put_relation(&builder, described);
    put_share(&builder, wording, diagnosis->input_share * (1 - diagnosis->slower.share),
              walk->symptom);
    const char *place = builder_add_text(&builder, "location",
                                         source_line_name(wording_place(wording, walk->entry)));
    if (place)
        g_string_append_printf(builder.message, "\nThe call is at %s.", place);
    g_string_append(builder.message, "\nMore input would look the same, but the arguments are the "
                                     "baseline's, and the build is another.");
    builder_report(&builder);
}

static void report_input(const struct wording *wording, const struct diagnosis *diagnosis,
                         unsigned rank)
{
    const struct study *study = wording->study;
    const struct walk *walk = &diagnosis->typical;
    const char *entry = wording_context(wording, walk->entry);
    struct finding_builder builder =
        builder_start_input(study->self, study->now, rank, entry, exp(walk->input));
    builder_add(&builder, "symptom", pav_text(wording_context(wording, walk->symptom)));
    builder_add(&builder, "share",
                pav_float(diagnosis->input_share * (1 - diagnosis->slower.share)));
    put_entry(&builder, wording, walk);
    g_string_append_c(builder.message, '.');
    if (study->program) {
        g_autofree char *place = source_line_name(wording_place(wording, walk->entry));
        uint32_t driver = comparison_at(wording->comparison, BAD, walk->entry)->parent;
        g_string_append_printf(builder.message,
                               "\nIf the two runs had the same input, look at why %s calls %s more "
                               "often%s%s.",
                               wording_context(wording, driver), entry, place ? ", at " : "",
                               place ? place : "");
    }
    builder_report(&builder);
}

/* ---- Branches -------------------------------------------------------------------------------- */

static char *branch_place(const struct study *study, const struct branch_change *change)
{
    uint64_t address = zoom_branch(study->zoom, change->branch)->address;
    char *place = source_line_name(executable_line_at(study->program, address));
    return place ? place : g_strdup_printf("address 0x%" G_GINT64_MODIFIER "x", address);
}

static void put_change(GString *out, const char *place, const struct branch_change *change)
{
    if (change->is_loop)
        g_string_append_printf(out, "the loop at %s went from %s rounds in each call to %s.", place,
                               figure(change->rounds[GOOD]).text, figure(change->rounds[BAD]).text);
    else
        g_string_append_printf(out, "the jump at %s went from %s%% taken to %s%%.", place,
                               figure(100 * change->taken[GOOD]).text,
                               figure(100 * change->taken[BAD]).text);
}

static void report_branches(const struct study *study, const GArray *changes, unsigned rank)
{
    const struct branch_change *first = &g_array_index(changes, struct branch_change, 0);
    const double *means = first->is_loop ? first->rounds : first->taken;
    const char *function = study_name(study, study->zoom->routine);
    struct finding_builder builder = builder_start(study->self, study->now, "root_cause", rank);
    builder_add(&builder, "kind", pav_text(first->is_loop ? "loop" : "branch"));
    const char *place = builder_add_text(&builder, "event", branch_place(study, first));
    builder_add(&builder, "reference", pav_text(function));
    builder_add(&builder, "good_mean", pav_float(means[GOOD]));
    builder_add(&builder, "bad_mean", pav_float(means[BAD]));
    builder_add(&builder, "z", pav_float(first->z));
    builder_add(&builder, "location", pav_text(place));

    g_string_append_printf(builder.message, "The branch that changed most in %s: ", function);
    put_change(builder.message, place, first);
    for (guint i = 1; i < MIN(changes->len, MAX_OTHER_BRANCHES + 1); i++) {
        g_autofree char *other = branch_place(study, first + i);
        g_string_append(builder.message, "\nAlso, ");
        put_change(builder.message, other, first + i);
    }
    builder_report(&builder);
}

void findings_report(const struct study *study, const struct question *question,
                     const struct diagnosis *diagnosis)
{
    struct wording wording = {study, &diagnosis->comparison, question};
    unsigned count = 0;
    for (guint i = 0; i <= diagnosis->causes->len; i++) {
        if (diagnosis->slower.rank == i + 1) {
            report_slowdown(study, &diagnosis->slower);
            count++;
        }
        if (i < diagnosis->causes->len)
            report_cause(&wording, diagnosis->causes->pdata[i], ++count);
    }
    bool has_more_input = diagnosis->verdict == VERDICT_MORE_INPUT && !only_code_differs(question);
    if (diagnosis->verdict == VERDICT_MORE_INPUT && !diagnosis->comparison.lossy)
        (has_more_input ? report_input : report_driver)(&wording, diagnosis, ++count);
    if (!study->zoom)
        return;

    /* More input makes loops longer, and so do longer windows. */
    g_autoptr(GArray) changes = zoom_changes(study->zoom, question->runs[GOOD], question->runs[BAD],
                                             !has_more_input && !study->online);
    if (changes->len > 0)
        report_branches(study, changes, count + 1);
    else
        pav_log(study->self, PAV_LOG_SUMMARY,
                "no branch of %s changed its outcome; a decision that was compiled without a jump "
                "cannot be seen",
                study_name(study, study->zoom->routine));
}
