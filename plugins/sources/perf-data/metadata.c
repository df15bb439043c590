/* Reads attrs, feature sections and tracepoint formats. */
#include "metadata.h"

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_CLOCK = 29,
};

enum { MAX_CHANNELS = 16384, MAX_IDS = 4 * 1024 * 1024 };

void metadata_init(struct metadata *metadata, struct stream *stream)
{
    *metadata = (struct metadata){
        .stream = stream,
        .platform = platform_by_machine(NULL),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .tracepoints = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tracepoint_free),
    };
}

void metadata_clear(struct metadata *metadata)
{
    g_hash_table_unref(metadata->names);
    g_hash_table_unref(metadata->tracepoints);
    g_free(metadata->host);
    g_free(metadata->release);
}

bool metadata_add_attr(struct metadata *metadata, struct cursor attr, struct cursor ids)
{
    struct channels *channels = &metadata->stream->channels;
    if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0 || channels->all->len == MAX_CHANNELS ||
        metadata->n_ids + cursor_left(&ids) / sizeof(uint64_t) > MAX_IDS)
        return false;
    struct perf_event_attr known = {0};
    memcpy(&known, attr.at, MIN(cursor_left(&attr), sizeof known));
    struct channel *channel = channels_add(channels, &known);
    for (; cursor_left(&ids) >= sizeof(uint64_t); metadata->n_ids++)
        channels_add_id(channels, (struct origin){cursor_u64(&ids), channel});
    return true;
}

/* A length, then that many bytes of text and padding. The result is to be freed. */
static char *take_string(struct cursor *cursor)
{
    uint32_t size = cursor_u32(cursor);
    return g_strndup((const char *)cursor_take(cursor, size), cursor->overrun ? 0 : size);
}

static void name_channel(struct metadata *metadata, struct channel *channel, const char *name)
{
    if (name && *name)
        g_hash_table_insert(metadata->names, channel, g_strdup(name));
}

static bool add_event_names(struct metadata *metadata, struct cursor body)
{
    struct channels *channels = &metadata->stream->channels;
    uint32_t n_events = cursor_u32(&body);
    uint32_t attr_size = cursor_u32(&body);
    for (uint32_t i = 0; i < n_events && !body.overrun; i++) {
        cursor_take(&body, attr_size);
        uint32_t n_ids = cursor_u32(&body);
        g_autofree char *name = take_string(&body);
        const uint8_t *ids = cursor_take_array(&body, n_ids, sizeof(uint64_t));
        const struct origin *origin =
            ids && n_ids ? channels_look_up(channels, load_u64(ids)) : NULL;
        if (origin || i < channels->all->len)
            name_channel(metadata, origin ? origin->channel : channels->all->pdata[i], name);
    }
    return !body.overrun;
}

bool metadata_update_event(struct metadata *metadata, const uint8_t *record)
{
    enum { UPDATE_NAME = 2 };
    struct cursor body = cursor_over_body(record);
    if (cursor_u64(&body) != UPDATE_NAME)
        return !body.overrun;
    const struct origin *origin = channels_look_up(&metadata->stream->channels, cursor_u64(&body));
    if (origin)
        name_channel(metadata, origin->channel, cursor_text(&body));
    return !body.overrun;
}

bool metadata_add_build_id(struct metadata *metadata, const uint8_t *record)
{
    enum { ID_FIELD_SIZE = 24, HAS_SIZE = 1 << 15 };
    struct cursor body = cursor_over_body(record);
    cursor_u32(&body); /* pid */
    const uint8_t *id = cursor_take(&body, ID_FIELD_SIZE);
    const char *path = cursor_text(&body);
    if (body.overrun)
        return false;
    size_t size = record_misc(record) & HAS_SIZE ? id[BUILD_ID_MAX] : BUILD_ID_MAX;
    pav_symbolizer_expect_build_id(metadata->stream->symbols, path, id, MIN(size, BUILD_ID_MAX));
    return true;
}

static bool add_build_ids(struct metadata *metadata, struct cursor body)
{
    while (cursor_left(&body) >= RECORD_HEADER_SIZE) {
        const uint8_t *record = cursor_take(&body, record_size(body.at));
        if (!record || record_size(record) < RECORD_HEADER_SIZE ||
            !metadata_add_build_id(metadata, record))
            return false;
    }
    return true;
}

static bool add_clock(struct metadata *metadata, struct cursor body)
{
    cursor_u64(&body); /* The version, and which clock it is. */
    uint64_t wall = cursor_u64(&body);
    uint64_t recorded = cursor_u64(&body);
    if (body.overrun || wall >= RECORD_MAX_TIME || recorded >= RECORD_MAX_TIME)
        return false;
    metadata->unix_offset = (int64_t)wall - (int64_t)recorded;
    return true;
}

static bool add_machine(struct metadata *metadata, enum feature feature, struct cursor body)
{
    g_autofree char *text = take_string(&body);
    struct pav_symbolizer *symbols = metadata->stream->symbols;
    if (!text)
        return false;
    if (feature == FEATURE_ARCH) {
        pav_symbolizer_set_arch(symbols, text);
        metadata->platform = platform_by_machine(text);
        return true;
    }
    char **kept = feature == FEATURE_HOST ? &metadata->host : &metadata->release;
    g_free(*kept);
    *kept = g_steal_pointer(&text);
    return true;
}

bool metadata_add_feature(struct metadata *metadata, uint64_t number, struct cursor body)
{
    switch (number) {
    case FEATURE_TRACING_DATA:
        return metadata_add_tracing_data(metadata, body);
    case FEATURE_BUILD_IDS:
        return add_build_ids(metadata, body);
    case FEATURE_HOST:
    case FEATURE_RELEASE:
    case FEATURE_ARCH:
        return add_machine(metadata, number, body);
    case FEATURE_EVENT_NAMES:
        return add_event_names(metadata, body);
    case FEATURE_CLOCK:
        return add_clock(metadata, body);
    default:
        return true;
    }
}

void metadata_keep_format(struct metadata *metadata, struct tracepoint *format)
{
    if (g_hash_table_contains(metadata->tracepoints, GUINT_TO_POINTER(format->id)))
        tracepoint_free(format); /* A channel may already rely on the one that came first. */
    else
        g_hash_table_insert(metadata->tracepoints, GUINT_TO_POINTER(format->id), format);
}

static void add_formats(struct metadata *metadata, const char *system, struct cursor *data)
{
    for (uint32_t count = cursor_u32(data); count > 0 && !data->overrun; count--) {
        uint64_t size = cursor_u64(data);
        const char *text = (const char *)cursor_take(data, size);
        struct tracepoint *format = text ? tracepoint_parse(system, text, size, false) : NULL;
        if (format)
            metadata_keep_format(metadata, format);
    }
}

bool metadata_add_tracing_data(struct metadata *metadata, struct cursor data)
{
    static const char magic[] = "\x17\x08\x44tracing";
    enum { MACHINE_SIZE = 6, N_RING_FORMATS = 2 };
    const uint8_t *start = cursor_take(&data, strlen(magic));
    if (!start || memcmp(start, magic, strlen(magic)) != 0)
        return false;
    cursor_text(&data);               /* version */
    cursor_take(&data, MACHINE_SIZE); /* byte order, size of a long, size of a page */
    for (int i = 0; i < N_RING_FORMATS; i++) {
        cursor_text(&data);
        cursor_take(&data, cursor_u64(&data));
    }
    add_formats(metadata, "ftrace", &data);
    for (uint32_t n_systems = cursor_u32(&data); n_systems > 0 && !data.overrun; n_systems--)
        add_formats(metadata, cursor_text(&data), &data);
    return !data.overrun;
}
