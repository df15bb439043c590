/* A snapshot as a perf.data. */
#include <pavcore/helpers.h>
#include <sys/utsname.h>
#include <time.h>

#include "profile.h"

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_CLOCK = 29,
    N_FEATURES
};

enum { USUAL_PERIOD = 4 * PAV_MILLISECOND };

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_entry_size;
    struct section attrs, data, unused;
    uint64_t features[4];
};

struct event {
    uint64_t id;
    const char *name;
    struct perf_event_attr attr;
};

/* What has to be known before the first record is written. */
struct survey {
    uint64_t data_size;
    bool *is_used; /* By id. */
};

static void each_record(const struct excerpt *excerpt, record_visitor visit, void *context)
{
    profile_each_record(excerpt, visit, context);
    journal_each(excerpt->journal, excerpt->from, excerpt->to, visit, context);
}

static void survey_record(void *context, const uint8_t *record, size_t size)
{
    struct survey *survey = context;
    struct {
        struct perf_event_header header;
        uint64_t id;
    } start;
    memcpy(&start, record, sizeof start);
    if (start.header.type == PERF_RECORD_SAMPLE)
        survey->is_used[start.id] = true;
    survey->data_size += size;
}

static void write_record(void *draft, const uint8_t *record, size_t size)
{
    draft_write(draft, record, size);
}

/* `formats` gets those that are in use. */
static GArray *list_events(const struct excerpt *excerpt, const struct survey *survey,
                           GPtrArray *formats)
{
    int64_t period = excerpt->history->period ? excerpt->history->period : USUAL_PERIOD;
    struct event profile[] = {
        {ID_CLOCK, "cpu-clock", records_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, period)},
        {ID_SWITCHES, "context-switches",
         records_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 1)},
    };
    profile[0].attr.mmap = profile[0].attr.mmap2 = profile[0].attr.comm = true;
    profile[0].attr.context_switch = excerpt->history->has_waits;
    GArray *events = g_array_new(FALSE, FALSE, sizeof(struct event));
    g_array_append_vals(events, profile, survey->is_used[ID_SWITCHES] ? 2 : 1);

    for (guint i = 0; i < excerpt->journal->formats->len; i++) {
        struct format *format = excerpt->journal->formats->pdata[i];
        struct event event = {format->id, format->name,
                              records_attr(PERF_TYPE_TRACEPOINT, format->id, 1)};
        if (survey->is_used[format->id]) {
            g_array_append_val(events, event);
            g_ptr_array_add(formats, format);
        }
    }
    return events;
}

/* ---- Features -------------------------------------------------------------------------------- */

static void put_string(GByteArray *out, const char *text)
{
    size_t size = (strlen(text) / sizeof(uint64_t) + 1) * sizeof(uint64_t);
    put_u32(out, size);
    put_bytes(out, text, strlen(text));
    put_zeroes(out, size - strlen(text));
}

static void put_event_names(GByteArray *out, const GArray *events)
{
    put_u32(out, events->len);
    put_u32(out, PERF_ATTR_SIZE_VER5);
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        put_bytes(out, &event->attr, PERF_ATTR_SIZE_VER5);
        put_u32(out, 1);
        put_string(out, event->name);
        put_u64(out, event->id);
    }
}

static void put_clock(GByteArray *out, const struct pav_run *run)
{
    put_u32(out, 1); /* version */
    put_u32(out, CLOCK_MONOTONIC);
    put_u64(out, run->origin_unix);
    put_u64(out, run->origin);
}

/* Appends nothing for a feature that a snapshot lacks. */
static void put_feature(GByteArray *out, enum feature feature, const struct excerpt *excerpt,
                        const GArray *events, const GPtrArray *formats)
{
    struct utsname machine;
    uname(&machine);
    if (feature == FEATURE_TRACING_DATA)
        formats_put_tracing_data(out, formats);
    else if (feature == FEATURE_HOST)
        put_string(out, machine.nodename);
    else if (feature == FEATURE_RELEASE)
        put_string(out, machine.release);
    else if (feature == FEATURE_ARCH)
        put_string(out, machine.machine);
    else if (feature == FEATURE_EVENT_NAMES)
        put_event_names(out, events);
    else if (feature == FEATURE_CLOCK && excerpt->self->run->origin_unix > 0)
        put_clock(out, excerpt->self->run);
}

/* A table of sections, and then those. It marks them in the header. */
static GByteArray *make_features(struct file_header *header, const struct excerpt *excerpt,
                                 const GArray *events, const GPtrArray *formats)
{
    g_autoptr(GByteArray) bodies = g_byte_array_new();
    struct section sections[N_FEATURES];
    size_t count = 0;
    for (enum feature feature = 0; feature < N_FEATURES; feature++) {
        guint start = bodies->len;
        put_feature(bodies, feature, excerpt, events, formats);
        if (bodies->len > start) {
            sections[count++] = (struct section){start, bodies->len - start};
            header->features[0] |= UINT64_C(1) << feature;
        }
    }
    GByteArray *out = g_byte_array_new();
    for (size_t i = 0; i < count; i++) {
        put_u64(out, header->data.offset + header->data.size + count * sizeof *sections +
                         sections[i].offset);
        put_u64(out, sections[i].size);
    }
    put_bytes(out, bodies->data, bodies->len);
    return out;
}

/* ---- The file -------------------------------------------------------------------------------- */

/* The header is followed by each event's id, and then by their attrs. */
static struct file_header make_header(const GArray *events, uint64_t data_size)
{
    struct file_header header = {.size = sizeof header,
                                 .attr_entry_size = PERF_ATTR_SIZE_VER5 + sizeof(struct section)};
    const uint64_t magic =
        UINT64_C(0x32454c4946524550); /* "PERFILE2", which tells the byte order */
    memcpy(header.magic, &magic, sizeof magic);
    header.attrs = (struct section){sizeof header + events->len * sizeof(uint64_t),
                                    events->len * header.attr_entry_size};
    header.data = (struct section){header.attrs.offset + header.attrs.size, data_size};
    return header;
}

static void write_start(struct draft *draft, const struct file_header *header, const GArray *events)
{
    draft_write(draft, header, sizeof *header);
    for (guint i = 0; i < events->len; i++)
        draft_write(draft, &g_array_index(events, struct event, i).id, sizeof(uint64_t));
    for (guint i = 0; i < events->len; i++) {
        struct section ids = {sizeof *header + i * sizeof(uint64_t), sizeof(uint64_t)};
        draft_write(draft, &g_array_index(events, struct event, i).attr, PERF_ATTR_SIZE_VER5);
        draft_write(draft, &ids, sizeof ids);
    }
}

void excerpt_write_recording(const struct excerpt *excerpt, struct draft *draft)
{
    g_autofree bool *is_used = g_new0(bool, ID_FIRST_TRACEPOINT + excerpt->journal->formats->len);
    struct survey survey = {.is_used = is_used};
    each_record(excerpt, survey_record, &survey);

    g_autoptr(GPtrArray) formats = g_ptr_array_new();
    g_autoptr(GArray) events = list_events(excerpt, &survey, formats);
    struct file_header header = make_header(events, survey.data_size);
    g_autoptr(GByteArray) features = make_features(&header, excerpt, events, formats);
    if (!draft_reserve(draft, header.data.offset + header.data.size + features->len))
        return;
    write_start(draft, &header, events);
    each_record(excerpt, write_record, draft);
    draft_write(draft, features->data, features->len);
}
