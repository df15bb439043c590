/* A snapshot as a report page. */
#include "actions/report/collector.h"
#include "excerpt.h"

/* The views are given their rows by hand. */
static uint32_t no_input(struct pav_instance *self, const char *subject, uint32_t flags)
{
    return UINT32_MAX;
}

static bool is_of_same_series(const struct pav_finding *finding, const struct pav_row *row)
{
    if (!finding->row || !finding->field ||
        strcmp(row->event->name, finding->row->event->name) != 0)
        return false;
    for (const char *const *key = finding->keys; *key; key++)
        if (!pav_keys_equal(pav_row_field(row, *key), pav_row_field(finding->row, *key), 1))
            return false;
    return true;
}

/* Every metric is plotted, and so is the value that the rule tests. */
static void add_readings(struct collector *collector, const struct excerpt *excerpt)
{
    const struct pav_finding *finding = excerpt->finding;
    for (const GList *link = excerpt->journal->readings.head; link; link = link->next) {
        const struct pav_row *row = link->data;
        if (row->time < excerpt->from || row->time > excerpt->to)
            continue;
        if (row->event->flags & PAV_EVENT_METRIC)
            collector_plot(collector, row, -1);
        else if (is_of_same_series(finding, row))
            collector_plot(collector, row, pav_event_field(row->event, finding->field));
    }
}

static void add_entry(struct collector *collector, const struct excerpt *excerpt,
                      const struct span *span, struct profile_entry entry)
{
    int64_t origin = excerpt->self->run->origin;
    g_autofree struct pav_frames *frames = call_frames(span->stack);
    entry.start = MAX(CLAMP(entry.start, excerpt->from, excerpt->to) - origin, 0);
    entry.end = MAX(CLAMP(entry.end, excerpt->from, excerpt->to) - origin, 0);
    entry.pid = span->thread.pid;
    entry.tid = span->thread.tid;
    entry.comm = *span->thread.comm ? span->thread.comm : "[unnamed]";
    entry.frames = frames;
    if (entry.end > entry.start)
        collector_entry(collector, &entry);
}

static void add_span(struct collector *collector, const struct excerpt *excerpt,
                     const struct span *span)
{
    if (span->kind == TIMELINE_SAMPLE) {
        add_entry(collector, excerpt, span,
                  (struct profile_entry){PROFILE_ON_CPU, span->start, span->end});
        return;
    }
    int64_t start = span_is_sampled_wait(span) ? span->end - span->weight : span->start;
    add_entry(collector, excerpt, span,
              (struct profile_entry){PROFILE_OFF_CPU, start, span->end,
                                     .preempted = span->flags & WAIT_PREEMPTED});
}

static void add_notes(struct report *report, const struct excerpt *excerpt)
{
    const struct pav_finding *finding = excerpt->finding;
    for (uint64_t i = 0; i < finding->n_annotations; i++)
        report_note(report, "%s.", finding->annotations[i]->text);
    if (MAX(excerpt->history->squeezed_at, excerpt->journal->squeezed_at) > excerpt->from)
        report_note(report, "The oldest %s no longer fitted; raise %s.memory.",
                    excerpt->history->squeezed_at > excerpt->from ? "samples" : "events",
                    excerpt->self->name);
    if (history_has_gap(excerpt->history, excerpt->from, excerpt->to))
        report_note(report, "Some events were lost, and are missing here.");
}

void excerpt_write_page(const struct excerpt *excerpt, struct draft *draft)
{
    int64_t origin = excerpt->self->run->origin;
    struct collector *collector = collector_new((struct report){
        .self = excerpt->self,
        .selects_finding = true,
        .max_samples = excerpt->spans->len + 1,
        .start = MAX(excerpt->from - origin, 0),
        .subscribe = no_input,
        .end = excerpt->to - origin,
    });
    add_notes(collector_report(collector), excerpt);
    collector_finding(collector, excerpt->finding);
    add_readings(collector, excerpt);
    for (guint i = 0; i < excerpt->spans->len; i++)
        add_span(collector, excerpt, excerpt->spans->pdata[i]);

    g_autoptr(GString) page = g_string_new(NULL);
    collector_render(collector, NULL, page);
    collector_free(collector);
    if (draft_reserve(draft, page->len))
        draft_write(draft, page->str, page->len);
}
