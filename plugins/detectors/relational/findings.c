#include "findings.h"

#include <math.h>

#include "distribution.h"

#define MAX_DETAILS 16
#define MAX_COMPANIONS 6
#define MAX_OTHER_BRANCHES 3
#define SAME_INPUT 0.005 /* As the logarithm of its growth. */

/* A finding that is being put together. */
struct draft {
    const struct study *study;
    GString *message;
    GPtrArray *texts;
    struct pav_detail details[MAX_DETAILS];
    unsigned n_details;
};

static void add_value(struct draft *draft, const char *name, struct pav_value value)
{
    g_assert(draft->n_details < MAX_DETAILS);
    if (value.kind != PAV_NONE)
        draft->details[draft->n_details++] = (struct pav_detail){name, NULL, value};
}

/* Takes over `text`, which may be NULL, and returns it. */
static const char *add_text(struct draft *draft, const char *name, char *text)
{
    g_ptr_array_add(draft->texts, text);
    add_value(draft, name, pav_text(text));
    return text;
}

static struct draft draft_start(const struct study *study, const char *verdict, unsigned rank)
{
    struct draft draft = {study, g_string_new(NULL), g_ptr_array_new_with_free_func(g_free)};
    add_value(&draft, "verdict", pav_text(verdict));
    add_value(&draft, "rank", pav_uint(rank));
    return draft;
}

static void draft_report(struct draft *draft)
{
    struct pav_finding finding = {
        .size = sizeof finding,
        .n_details = draft->n_details,
        .details = draft->details,
        .message = draft->message->str,
        .time = draft->study->now,
    };
    draft->study->self->host->report(draft->study->self, NULL, 0, &finding);
    g_string_free(draft->message, TRUE);
    g_ptr_array_unref(draft->texts);
}

/* ---- Root causes ----------------------------------------------------------------------------- */

static void put_means(struct draft *draft, const struct wording *wording, const struct cause *cause)
{
    const struct relation *relation = cause_relation(cause);
    struct fraction good = cause_fraction(cause, wording->comparison, GOOD);
    struct fraction bad = cause_fraction(cause, wording->comparison, BAD);
    double means[N_RUNS] = {good.events / good.references, bad.events / bad.references};

    add_value(draft, "kind", pav_text(wording_kind(wording, relation)));
    const char *event = add_text(draft, "event", wording_event(wording, relation));
    const char *reference = add_text(draft, "reference", wording_reference(wording, relation));
    add_text(draft, "relation", g_strdup_printf("R(%s | %s)", event, reference));
    add_value(draft, "good_mean", pav_float(means[GOOD]));
    add_value(draft, "bad_mean", pav_float(means[BAD]));
    add_value(draft, "z", pav_float(relation->z));

    g_autofree char *ratio = wording_ratio(wording, relation);
    g_string_append_printf(draft->message, "%s went from %s to %s.", ratio,
                           figure(means[GOOD]).text, figure(means[BAD]).text);
}

static void put_share(struct draft *draft, const struct wording *wording, const struct cause *cause)
{
    const char *symptom = wording_context(wording, cause->walk.symptom);
    add_value(draft, "share", pav_float(cause->share));
    add_value(draft, "symptom", pav_text(symptom));
    g_string_append_printf(draft->message, "\nThat explains %.0f%% of the extra %s %s.",
                           100 * cause->share,
                           draft->study->symptom == ROUTINE_NONE ? "work; the main symptom is"
                           : draft->study->pair                  ? "occurrences of"
                                                                 : "calls of",
                           symptom);

    guint count = cause->in_step->len;
    for (guint i = 0; i < MIN(count, MAX_COMPANIONS); i++)
        g_string_append_printf(
            draft->message, "%s%s", i == 0 ? "\nIn step with it: " : ", ",
            study_name(draft->study, g_array_index(cause->in_step, uint32_t, i)));
    if (count > MAX_COMPANIONS)
        g_string_append_printf(draft->message, " and %u more", count - MAX_COMPANIONS);
    if (count > 0)
        g_string_append_c(draft->message, '.');
}

static void put_entry(struct draft *draft, const struct wording *wording, const struct walk *walk)
{
    add_value(draft, "input_growth", pav_float(exp(walk->input)));
    g_autofree char *size =
        fabs(walk->input) < SAME_INPUT
            ? g_strdup("the same")
            : g_strconcat(figure(exp(walk->input)).text, " times as large", NULL);
    g_string_append_printf(draft->message, "%s: %s went from %.0f to %.0f%s.", size,
                           wording_context(wording, walk->entry),
                           comparison_calls(wording->comparison, GOOD, walk->entry),
                           comparison_calls(wording->comparison, BAD, walk->entry),
                           draft->study->pair ? "" : " calls");
}

static void put_code(struct draft *draft, const struct wording *wording, const struct cause *cause)
{
    const struct study *study = draft->study;
    const struct relation *relation = cause_relation(cause);
    const char *event = wording_context(wording, relation->event);
    add_text(draft, "via_key", wording_key(wording, cause));
    add_text(draft, "location", wording_place(wording, relation->event));

    g_string_append(draft->message, "\nFrom cause to symptom:");
    wording_put_chain(wording, cause, draft->message);
    const char *guard = add_text(draft, "guard", wording_guard(wording, relation));
    if (guard)
        g_string_append_printf(draft->message, "\n%s is called after %s.", event, guard);
    if (study->baseline &&
        !routines_at(&study->routines, routines_find(&study->routines, event))->built[GOOD])
        g_string_append_printf(draft->message, "\n%s is new in this build.", event);
    if (!study->zoom)
        g_string_append_printf(draft->message,
                               "\nTo find the branch that changed, %s with --set %s.zoom=%s",
                               study->online ? "run again" : "repeat both runs", study->self->name,
                               wording_decider(wording, relation));
}

static void report_cause(const struct wording *wording, const struct cause *cause, unsigned rank)
{
    struct draft draft = draft_start(wording->study, "root_cause", rank);
    g_string_append_printf(draft.message, "Root cause %u: ", rank);
    put_means(&draft, wording, cause);
    put_share(&draft, wording, cause);
    /* The size of a window says nothing of the input, and neither does a count with gaps. */
    if (!wording->study->online && !wording->comparison->lossy) {
        g_string_append(draft.message, "\nApart from that, the input was ");
        put_entry(&draft, wording, &cause->walk);
    }
    if (wording->study->program)
        put_code(&draft, wording, cause);
    draft_report(&draft);
    distribution_publish(wording, cause, rank);
}

/* ---- More input ------------------------------------------------------------------------------ */

static void report_input(const struct wording *wording, const struct diagnosis *diagnosis)
{
    const struct walk *walk = &diagnosis->typical;
    struct draft draft = draft_start(wording->study, "more_input", 1);
    const char *entry = wording_context(wording, walk->entry);
    add_value(&draft, "entry", pav_text(entry));
    add_value(&draft, "symptom", pav_text(wording_context(wording, walk->symptom)));
    add_value(&draft, "share", pav_float(diagnosis->input_share));

    g_string_append(draft.message,
                    "More input: no relation rose enough to matter.\nThe input was ");
    put_entry(&draft, wording, walk);
    if (wording->study->program) {
        g_autofree char *place = wording_place(wording, walk->entry);
        uint32_t driver = comparison_at(wording->comparison, BAD, walk->entry)->parent;
        g_string_append_printf(draft.message,
                               "\nIf the two runs had the same input, look at why %s calls %s more "
                               "often%s%s.",
                               wording_context(wording, driver), entry, place ? ", at " : "",
                               place ? place : "");
    }
    draft_report(&draft);
}

/* ---- Branches -------------------------------------------------------------------------------- */

static char *branch_place(const struct study *study, const struct branch_change *change)
{
    uint64_t address = zoom_branch(study->zoom, change->branch)->address;
    char *place = executable_place_at(study->program, address);
    return place ? place : g_strdup_printf("address 0x%" G_GINT64_MODIFIER "x", address);
}

static void put_change(GString *out, const char *place, const struct branch_change *change)
{
    g_string_append_printf(out, "the jump at %s went from %s%% taken to %s%%.", place,
                           figure(100 * change->taken[GOOD]).text,
                           figure(100 * change->taken[BAD]).text);
}

static void report_branches(const struct study *study, const GArray *changes, unsigned rank)
{
    const struct branch_change *first = &g_array_index(changes, struct branch_change, 0);
    const char *function = study_name(study, study->zoom->routine);
    struct draft draft = draft_start(study, "root_cause", rank);
    add_value(&draft, "kind", pav_text("branch"));
    const char *place = add_text(&draft, "event", branch_place(study, first));
    add_value(&draft, "reference", pav_text(function));
    add_value(&draft, "good_mean", pav_float(first->taken[GOOD]));
    add_value(&draft, "bad_mean", pav_float(first->taken[BAD]));
    add_value(&draft, "z", pav_float(first->z));
    add_value(&draft, "location", pav_text(place));

    g_string_append_printf(draft.message, "The branch that changed most in %s: ", function);
    put_change(draft.message, place, first);
    for (guint i = 1; i < MIN(changes->len, MAX_OTHER_BRANCHES + 1); i++) {
        g_autofree char *other = branch_place(study, first + i);
        g_string_append(draft.message, "\nAlso, ");
        put_change(draft.message, other, first + i);
    }
    draft_report(&draft);
}

void findings_report(const struct study *study, const struct question *question,
                     const struct diagnosis *diagnosis)
{
    struct wording wording = {study, &diagnosis->comparison};
    unsigned count = 0;
    for (; count < diagnosis->causes->len; count++)
        report_cause(&wording, diagnosis->causes->pdata[count], count + 1);
    if (diagnosis->verdict == VERDICT_MORE_INPUT && !diagnosis->comparison.lossy) {
        report_input(&wording, diagnosis);
        count++;
    }
    if (!study->zoom)
        return;

    g_autoptr(GArray) changes =
        zoom_changes(study->zoom, question->runs[GOOD], question->runs[BAD]);
    if (changes->len > 0)
        report_branches(study, changes, count + 1);
    else
        pav_log(study->self, PAV_LOG_SUMMARY,
                "no branch of %s changed its outcome; a decision that was compiled without a jump "
                "cannot be seen",
                study_name(study, study->zoom->routine));
}
