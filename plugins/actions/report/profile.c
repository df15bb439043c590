/* The view of the profile: what each thread ran, and waited for, and when. */
#include "listings.h"
#include "samples.h"
#include "threads.h"
#include "view.h"

#include "common/output/json.h"

enum { MAX_MEASURES = 64, MAX_STACK_NOTES = 4 };
#define NO_INPUT UINT32_MAX

struct measure {
    char *name;
    uint32_t input; /* An event that comes through several inputs is taken from the first alone. */
};

struct profile {
    struct report *report;
    uint32_t input;
    struct stacks *stacks;
    struct places places;
    struct threads threads;
    struct samples samples;
    struct measure measures[MAX_MEASURES];
    uint16_t n_measures;
    bool lacks_measures;
    GHashTable *stack_notes;
};

static void profile_create(void *state, struct report *report)
{
    struct profile *profile = state;
    *profile = (struct profile){
        .report = report,
        .input = NO_INPUT,
        .stacks = stacks_new(),
        .places = places_new(),
        .threads = threads_new(report->wants_commands && (report->self->run->flags & PAV_RUN_LIVE)),
        .samples = samples_new(report->max_samples),
        .measures =
            {[PROFILE_ON_CPU] = {g_strdup("on-cpu")}, [PROFILE_OFF_CPU] = {g_strdup("off-cpu")}},
        .n_measures = 2,
        .stack_notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    profile->stacks->awaits_names = true;
    profile->stacks->keeps_origins = true;
    if (report->wants_profile)
        profile->input =
            report_subscribe(report, PROFILE_EVENTS, PAV_INPUT_OPTIONAL | PAV_INPUT_STACKS);
}

/* Whether the user named the event under `events:`, for a flame graph of its own. */
static bool is_further(const struct profile *profile, uint32_t input, const struct pav_event *event)
{
    return input >= profile->report->n_own_inputs && !(event->flags & PAV_EVENT_METRIC) &&
           !pav_name_matches(PROFILE_EVENTS, event->name);
}

static bool profile_bind(void *state, uint32_t input, const struct pav_event *event, int32_t field)
{
    struct profile *profile = state;
    struct pav_instance *self = profile->report->self;
    if (is_further(profile, input, event))
        self->host->add_flags(self, input, PAV_INPUT_STACKS);
    return true;
}

/* The number of an event's measure, or -1 if this row is not to be counted. */
static int measure_of(struct profile *profile, const char *event, uint32_t input)
{
    for (int i = PROFILE_SAMPLE; i < profile->n_measures; i++)
        if (strcmp(profile->measures[i].name, event) == 0)
            return profile->measures[i].input == input ? i : -1;
    if (profile->n_measures == MAX_MEASURES) {
        profile->lacks_measures = true;
        return -1;
    }
    profile->measures[profile->n_measures] = (struct measure){g_strdup(event), input};
    return profile->n_measures++;
}

static void add_sample(struct profile *profile, const struct profile_entry *entry, uint16_t thread,
                       uint32_t input)
{
    bool is_time = profile_entry_is_time(entry);
    int measure = is_time ? (int)entry->kind : measure_of(profile, entry->event, input);
    if (measure < 0)
        return;
    struct sample sample = {
        .start = entry->start / PAV_MICROSECOND,
        .end = entry->end / PAV_MICROSECOND,
        .node = stacks_add_entry(profile->stacks, STACKS_ROOT, entry),
        .thread = thread,
        .measure = (uint16_t)measure,
    };
    sample.place = places_add(&profile->places, profile->stacks, sample.node, entry->frames);
    sample.weight = is_time ? (uint64_t)(sample.end - sample.start) : entry->count;
    samples_add(&profile->samples, sample);
}

static void note_missing_frames(struct profile *profile, const char *why)
{
    if (why && g_hash_table_size(profile->stack_notes) < MAX_STACK_NOTES &&
        !g_hash_table_contains(profile->stack_notes, why)) {
        g_hash_table_add(profile->stack_notes, g_strdup(why));
        report_note(profile->report, "In some stacks: %s.", why);
    }
}

static void profile_row(void *state, const struct pav_row *row)
{
    struct profile *profile = state;
    if (row->input != profile->input && !is_further(profile, row->input, row->event))
        return;
    struct profile_entry entry = profile_entry_read(profile->report->self, row);
    if (row->input != profile->input && entry.frames->count == 0)
        return;
    if (entry.kind == PROFILE_NOTE) {
        const struct pav_value *message = pav_row_field(row, "message");
        if (message->kind == PAV_TEXT)
            report_note(profile->report, "%s.", message->as.text);
        return;
    }

    note_missing_frames(profile, entry.frames->note);
    uint16_t thread = threads_add(&profile->threads, &entry, row);
    if (entry.kind != PROFILE_THREAD_START && entry.kind != PROFILE_THREAD_END)
        add_sample(profile, &entry, thread, row->input);
}

static void profile_entry(void *state, const struct profile_entry *entry)
{
    struct profile *profile = state;
    add_sample(profile, entry, threads_add(&profile->threads, entry, NULL), NO_INPUT);
}

static void note_limits(struct profile *profile)
{
    if (profile->samples.resolution > 0) {
        char text[PAV_NUMBER_TEXT];
        struct pav_value resolution = pav_int(profile->samples.resolution * PAV_MICROSECOND);
        report_note(profile->report,
                    "To bound memory, time was coarsened to %s. Totals are exact, but the edges of "
                    "a slice are only that sharp. Raise %s.max-samples for more detail.",
                    pav_number_format(&resolution, "ns", text), profile->report->self->name);
    }
    if (profile->stacks->full)
        report_note(profile->report, "There were " STACKS_FULL_WARNING ".");
    if (profile->places.full)
        report_note(profile->report,
                    "There were too many distinct stacks for all to keep their lines.");
    if (profile->lacks_measures)
        report_note(profile->report, "Events after the first %d have no flame graph.",
                    MAX_MEASURES - PROFILE_SAMPLE);
    if (profile->threads.all->len > THREADS_MAX)
        report_note(profile->report, "Threads after the first %d are shown as one.", THREADS_MAX);
}

static void put_functions(const struct stacks *stacks, GString *data)
{
    g_string_append(data, ",\"functions\":[");
    for (guint i = 0; i < stacks->functions->len; i++) {
        const struct stacks_function *function = stacks->functions->pdata[i];
        json_put_next(data);
        g_string_append_c(data, '{');
        json_put_member(data, "name", pav_text(function->name));
        json_put_member(data, "module", pav_text(function->module));
        if (function->file) {
            json_put_member(data, "file", pav_text(function->file));
            json_put_member(data, "line", pav_uint(function->line));
        }
        if (function->signature)
            json_put_member(data, "signature", pav_text(function->signature));
        if (function->flags & (STACKS_LABEL | PAV_FRAME_KERNEL))
            json_put_member(data, "kind",
                            pav_text(function->flags & STACKS_LABEL ? "label" : "kernel"));
        g_string_append_c(data, '}');
    }
    g_string_append_c(data, ']');
}

static void profile_write(void *state, GString *data)
{
    struct profile *profile = state;
    if (profile->threads.all->len == 0)
        return;
    note_limits(profile);
    g_autofree uint32_t *numbers = stacks_take_late_names(profile->stacks);
    for (guint i = 0; numbers && i < profile->samples.all->len; i++) {
        struct sample *sample = &g_array_index(profile->samples.all, struct sample, i);
        sample->node = numbers[sample->node];
    }
    if (numbers)
        places_renumber(&profile->places, numbers);
    g_string_append(data, "{\"measures\":[");
    for (uint16_t i = 0; i < profile->n_measures; i++) {
        json_put_next(data);
        json_put_text(data, profile->measures[i].name);
    }
    g_string_append_c(data, ']');
    threads_put(&profile->threads, data);
    put_functions(profile->stacks, data);
    samples_put(&profile->samples, profile->stacks, &profile->places, data);
    if (profile->report->wants_source)
        listings_put(profile->report, profile->stacks, &profile->places, data);
    g_string_append_c(data, '}');
}

static void profile_destroy(void *state)
{
    struct profile *profile = state;
    stacks_free(profile->stacks);
    places_clear(&profile->places);
    threads_clear(&profile->threads);
    samples_clear(&profile->samples);
    for (uint16_t i = 0; i < profile->n_measures; i++)
        g_free(profile->measures[i].name);
    g_hash_table_unref(profile->stack_notes);
}

const struct view profile_view = {
    .name = "profile",
    .state_size = sizeof(struct profile),
    .create = profile_create,
    .bind = profile_bind,
    .row = profile_row,
    .entry = profile_entry,
    .write = profile_write,
    .destroy = profile_destroy,
};
