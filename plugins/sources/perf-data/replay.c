/* Hands the kernel's records to the stream, and deals with perf's own between them. */
#include "replay.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

enum tool_record {
    TOOL_ATTR = RECORD_FIRST_TOOL_TYPE,
    TOOL_TRACING_DATA = 66,
    TOOL_BUILD_ID = 67,
    TOOL_AUXTRACE = 71,
    TOOL_EVENT_UPDATE = 78,
    TOOL_FEATURE = 80,
    TOOL_COMPRESSED = 81,
    TOOL_FINISHED_INIT = 82,
    TOOL_COMPRESSED2 = 83,
    TOOL_TYPES_END = 128 /* Leaves room for those still to be invented. */
};

enum {
    MAX_TRACING_DATA = 256 * 1024 * 1024,
    /* So much is scanned at a time, and is still in the cache when it is taken. */
    SLICE_SIZE = 2 * RECORD_MAX_SIZE,
    /* A perf with a CPU to itself ends a round every few records, and a batch should be fuller. */
    WORTH_A_RELEASE = 32 * 1024,
    /* Beyond these, records stop waiting for word of a loss. */
    MAX_HELD_BYTES = 32 * 1024 * 1024,
    MAX_HELD_RUNS = 256 * 1024,
    /* Beyond these, records stop waiting for older ones. */
    MAX_WAITING_BYTES = 512 * 1024 * 1024,
    MAX_WAITING_RUNS = 1024 * 1024,
    IDLE_MS = 500,
};

struct replay {
    struct recording *recording;
    struct player *player;
    struct feed *feed;
    bool is_skipping; /* Looking for a good record after a bad one. */
    bool is_broken;   /* Nothing more can be read. */
    bool holds_back;  /* Records wait until it is known whether any before them were lost. */
    int64_t released; /* The horizon of the last release. */
    size_t scanned_since_release;
    ZSTD_DStream *inflater; /* All compressed records are parts of one zstd stream. */
    struct feed inflated;
};

/* ---- Damage ---------------------------------------------------------------------------------- */

static bool is_tool_record(const uint8_t *record)
{
    return record_type(record) >= RECORD_FIRST_TOOL_TYPE && record_type(record) < TOOL_TYPES_END &&
           record_type(record) != RECORD_FINISHED_ROUND &&
           record_size(record) >= RECORD_HEADER_SIZE;
}

static bool is_whole(const struct feed *feed)
{
    return feed->left >= RECORD_HEADER_SIZE && record_size(feed->next) <= feed->left;
}

/* Stricter than what is accepted in sequence, because here any byte may start a record. */
static bool is_likely(const uint8_t *record)
{
    enum { KERNEL_TYPES_END = 23 }; /* Newer than the headers that this is built with. */
    uint32_t type = record_type(record);
    uint16_t size = record_size(record);
    return record_ends_round(record) || (type > 0 && type < KERNEL_TYPES_END &&
                                         size > RECORD_HEADER_SIZE && size % sizeof(uint32_t) == 0);
}

static bool starts_likely_records(struct scanner *scanner, const uint8_t *record, size_t left)
{
    enum { N_TO_BE_SURE = 4 };
    for (int i = 0; i < N_TO_BE_SURE && left >= RECORD_HEADER_SIZE; i++) {
        if (!is_likely(record))
            return false;
        if (record_size(record) > left)
            break;
        if (!scanner_accepts(scanner, record))
            return false;
        left -= record_size(record);
        record += record_size(record);
    }
    return true;
}

static void skip_damage(struct replay *replay)
{
    struct feed *feed = replay->feed;
    while (!starts_likely_records(&replay->player->scanner, feed->next, feed->left))
        feed_skip(feed, 1);
    replay->is_skipping = !is_whole(feed);
}

static void note_bad_record(struct replay *replay, uint64_t offset)
{
    recording_note_damage(replay->recording,
                          "the record at offset %" PRIu64 " is damaged, so events are missing; "
                          "copy or record it again",
                          offset);
    int64_t time = replay->player->scanner.latest;
    gaps_add(&replay->player->stream.gaps, (struct gap){time, time});
}

/* With `2>&1`, perf's closing words follow its last record. */
static bool is_perf_talking(const struct feed *feed)
{
    static const char start[] = "[ perf record:";
    return feed->left >= strlen(start) && memcmp(feed->next, start, strlen(start)) == 0;
}

/* ---- The kernel's records -------------------------------------------------------------------- */

static void release_settled(struct replay *replay)
{
    struct player *player = replay->player;
    struct stream *stream = &player->stream;
    int64_t horizon = player->scanner.settled, limit;
    /* No loss matters before the first sample, and until that is taken none can be sifted. */
    for (const struct run *run; horizon > 0 && !stream->started && stream->rows.status == PAV_OK &&
                                (run = order_first(&stream->order, horizon, &limit));)
        player_release(player, run->time);
    if (replay->holds_back && stream->pool.bytes_in_use <= MAX_HELD_BYTES &&
        stream->order.n_runs <= MAX_HELD_RUNS)
        horizon =
            MIN(horizon, scanner_losses_known_until(&player->scanner, stream->now - stream->shift));
    if (horizon != replay->released && horizon > 0)
        player_release(player, horizon);
    replay->released = horizon;
    replay->scanned_since_release = 0;
}

/* False if the feed does not start with a record for the stream. */
static bool scan(struct replay *replay, struct feed *feed)
{
    struct player *player = replay->player;
    const struct stream *stream = &player->stream;
    size_t slice = MIN(feed->left, SLICE_SIZE);
    size_t size = slice > 0 ? scanner_scan(&player->scanner, feed->block, feed->next, slice) : 0;
    if (size == 0)
        return false;
    feed_skip(feed, size);
    replay->scanned_since_release += size;
    if (replay->scanned_since_release >= WORTH_A_RELEASE)
        release_settled(replay);
    if (stream->pool.bytes_in_use > MAX_WAITING_BYTES || stream->order.n_runs > MAX_WAITING_RUNS)
        player_release(player, INT64_MAX);
    return true;
}

/* ---- perf's own records ---------------------------------------------------------------------- */

static bool scan_inflated(struct replay *replay)
{
    struct feed *feed = &replay->inflated;
    while (is_whole(feed)) {
        if (is_tool_record(feed->next))
            feed_skip(feed, record_size(feed->next));
        else if (!scan(replay, feed))
            return false;
    }
    return true;
}

static bool inflate(struct replay *replay, const uint8_t *record)
{
    struct cursor body = cursor_over_body(record);
    uint64_t size =
        record_type(record) == TOOL_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);
    ZSTD_inBuffer in = {cursor_take(&body, size), size, 0};
    if (!replay->inflater)
        replay->inflater = ZSTD_createDStream();
    ZSTD_outBuffer out = {0};
    while (!body.overrun && (in.pos < in.size || out.pos == out.size) &&
           replay->player->stream.rows.status == PAV_OK) {
        out.pos = 0;
        out.dst = feed_make_room(&replay->inflated, &out.size);
        replay->is_broken = ZSTD_isError(ZSTD_decompressStream(replay->inflater, &out, &in));
        replay->inflated.left += out.pos;
        replay->is_broken |= !scan_inflated(replay);
        if (replay->is_broken)
            return false;
    }
    return !body.overrun;
}

static bool add_attr(struct metadata *metadata, const uint8_t *record)
{
    struct cursor ids = cursor_over_body(record);
    struct cursor peek = ids;
    cursor_u32(&peek); /* type */
    uint32_t size = cursor_u32(&peek);
    size = size ? size : PERF_ATTR_SIZE_VER0;
    struct cursor attr = cursor_part(&ids, size);
    return !ids.overrun && metadata_add_attr(metadata, attr, ids);
}

/* These two are followed by bytes that their size does not count. */
static bool take_payload(struct replay *replay, uint32_t type, struct cursor body)
{
    if (type == TOOL_AUXTRACE)
        return feed_take(replay->feed, cursor_u64(&body), NULL);
    uint32_t size = cursor_u32(&body);
    g_autoptr(GByteArray) data = g_byte_array_new();
    return size > 0 && size <= MAX_TRACING_DATA && feed_take(replay->feed, size, data) &&
           metadata_add_tracing_data(&replay->recording->metadata,
                                     cursor_over(data->data, data->len));
}

static bool apply_tool_record(struct replay *replay, const uint8_t *record)
{
    struct metadata *metadata = &replay->recording->metadata;
    struct cursor body = cursor_over_body(record);
    switch (record_type(record)) {
    case TOOL_ATTR:
        return add_attr(metadata, record);
    case TOOL_TRACING_DATA:
    case TOOL_AUXTRACE:
        return take_payload(replay, record_type(record), body);
    case TOOL_BUILD_ID:
        return metadata_add_build_id(metadata, record);
    case TOOL_EVENT_UPDATE:
        return metadata_update_event(metadata, record);
    case TOOL_FEATURE: {
        uint64_t number = cursor_u64(&body);
        return cursor_left(&body) == 0 || metadata_add_feature(metadata, number, body);
    }
    case TOOL_COMPRESSED:
    case TOOL_COMPRESSED2:
        return inflate(replay, record);
    default:
        return true;
    }
}

static void take_tool_record(struct replay *replay)
{
    const uint8_t *record = replay->feed->next;
    uint64_t offset = replay->feed->offset;
    feed_skip(replay->feed, record_size(record));
    if (!apply_tool_record(replay, record))
        note_bad_record(replay, offset);
}

/* ---- The walk -------------------------------------------------------------------------------- */

static void note_end(struct replay *replay, int64_t result)
{
    const struct feed *feed = replay->feed;
    if (result < 0 && result != -ECANCELED)
        recording_note_damage(replay->recording, "cannot read on from offset %" PRIu64 ": %s",
                              feed->offset + feed->left, g_strerror((int)-result));
    else if (result == 0 && (feed->left > 0 || replay->inflated.left > 0))
        recording_note_damage(replay->recording,
                              "it is truncated or damaged at offset %" PRIu64
                              ", in the middle of a record; copy or record it again",
                              feed->offset);
}

/* False at the end. When a pipe falls silent after a round, perf has nothing older to send. */
static bool read_more(struct replay *replay)
{
    struct scanner *scanner = &replay->player->scanner;
    release_settled(replay);
    int64_t result = feed_fill(replay->feed, scanner->round_is_over ? IDLE_MS : -1);
    if (result == -EAGAIN) {
        scanner->round_is_over = false;
        player_release(replay->player, INT64_MAX);
    } else if (result <= 0) {
        note_end(replay, result);
    } else if (replay->feed->mapped && pav_wait_for_stop(replay->recording->self, 0)) {
        replay->player->stream.rows.status = PAV_STOP;
    }
    return result > 0 || result == -EAGAIN;
}

static bool is_preamble(const uint8_t *record)
{
    uint32_t type = record_type(record);
    return is_tool_record(record) && type != TOOL_FINISHED_INIT && type != TOOL_COMPRESSED &&
           type != TOOL_COMPRESSED2;
}

void replay_preamble(struct recording *recording)
{
    struct feed *feed = &g_array_index(recording->feeds, struct feed, 0);
    struct replay replay = {recording, recording->player, feed};
    for (;;) {
        if (is_whole(feed) && is_preamble(feed->next))
            take_tool_record(&replay);
        else if (is_whole(feed) || !read_more(&replay))
            return;
    }
}

/* Returns false if there is nothing more to do. */
static bool take_next(struct replay *replay)
{
    struct feed *feed = replay->feed;
    if (replay->is_skipping)
        skip_damage(replay);
    if (!replay->is_skipping && scan(replay, feed))
        return true;
    if (is_perf_talking(feed))
        return false;
    if (!is_whole(feed))
        return read_more(replay);
    if (!is_tool_record(feed->next)) {
        note_bad_record(replay, feed->offset);
        replay->is_skipping = true;
        feed_skip(feed, 1);
        return true;
    }
    take_tool_record(replay);
    struct recording *recording = replay->recording;
    if (metadata_declare(&recording->metadata, recording->file->name) != PAV_OK)
        replay->player->stream.rows.status = PAV_ERROR;
    return !replay->is_broken;
}

int32_t replay_events(struct recording *recording)
{
    struct stream *stream = recording->stream;
    for (guint i = 0; i < recording->feeds->len && stream->rows.status == PAV_OK; i++) {
        struct feed *feed = &g_array_index(recording->feeds, struct feed, i);
        /* Whoever is at the other end of a pipe is waiting for findings. */
        struct replay replay = {recording, recording->player, feed, .holds_back = feed->mapped,
                                .inflated.pool = &stream->pool};
        while (stream->rows.status == PAV_OK && take_next(&replay))
            continue;
        ZSTD_freeDStream(replay.inflater);
        feed_clear(&replay.inflated);
    }
    return stream->rows.status == PAV_OK ? player_finish(recording->player) : stream->rows.status;
}
