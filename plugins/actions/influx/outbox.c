#include "outbox.h"

#include "client.h"
#include "common/http/back-off.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { MIN_BATCH_BYTES = 16 << 10, MAX_BATCH_BYTES = 4 << 20, MAX_SERVER_ERRORS = 8 };

struct batch {
    char *lines;
    size_t length;
    uint64_t n_points;
    bool was_tried; /* Its bytes then stay as they are. */
    unsigned n_server_errors;
};

struct outbox {
    const struct endpoint *endpoint;
    struct pav_instance *self;
    size_t capacity;
    uint64_t batch_points;
    GPtrArray *threads;
    atomic_bool cancelled;

    GMutex lock; /* For all that follows. */
    GCond changed;
    GQueue batches;
    size_t length; /* With the batches that are being sent. */
    unsigned n_sending;
    _Atomic size_t batch_bytes;
    /* The batches rejected whole since the server last took a point. The fault may be the request's
     * rather than theirs, so they are kept to be saved. */
    GQueue rejected;
    size_t rejected_length;
    char *rejection; /* The cause of the last one. */

    struct back_off back_off;
    bool misconfigured;
    char *cause; /* Of the last failure. */
    int64_t warned_of_outage;
    int64_t warned_of_drops;
    int64_t warned_of_rejects;
    bool owes_all_clear;

    struct {
        uint64_t *written, *rejected, *dropped, *saved, *buffered, *requests, *retries;
    } counters;
};

static struct batch *batch_new(const char *lines, size_t length, uint64_t n_points)
{
    struct batch batch = {g_memdup2(lines, length), length, n_points};
    return g_memdup2(&batch, sizeof batch);
}

static void batch_free(void *batch)
{
    g_free(((struct batch *)batch)->lines);
    g_free(batch);
}

/* The length of the most whole lines that fit into `room`. */
static size_t measure_lines(const char *lines, size_t room, uint64_t *n_points)
{
    const char *at = lines;
    *n_points = 0;
    for (const char *end; (end = memchr(at, '\n', lines + room - at)); at = end + 1)
        ++*n_points;
    return at - lines;
}

static bool wait_until(struct outbox *outbox, int64_t time)
{
    return g_cond_wait_until(&outbox->changed, &outbox->lock, time / PAV_MICROSECOND + 1);
}

/* ---- What follows a reply, with the lock held ------------------------------------------------ */

static void retire(struct outbox *outbox, struct batch *batch, uint64_t n_rejected)
{
    pav_count(outbox->counters.written, batch->n_points - n_rejected);
    pav_count(outbox->counters.rejected, n_rejected);
    pav_count(outbox->counters.buffered, -batch->n_points);
    outbox->length -= batch->length;
    if (n_rejected < batch->n_points) {
        g_queue_clear_full(&outbox->rejected, batch_free);
        outbox->rejected_length = 0;
    } else if (outbox->rejected_length + batch->length <= outbox->capacity) {
        outbox->rejected_length += batch->length;
        g_queue_push_tail(&outbox->rejected, batch);
        return;
    }
    batch_free(batch);
}

static void reject(struct outbox *outbox, struct batch *batch, const struct reply *reply)
{
    bool counted = reply->n_rejected > 0 && reply->n_rejected <= batch->n_points;
    uint64_t n_rejected = counted ? reply->n_rejected : batch->n_points;
    if (is_time_to_warn(&outbox->warned_of_rejects))
        pav_log(outbox->self, PAV_LOG_WARNING,
                "the server rejected %s%" PRIu64 " of %" PRIu64 " points: %s",
                counted ? "" : "up to ", n_rejected, batch->n_points, reply->cause);
    g_free(outbox->rejection);
    outbox->rejection = g_strdup(reply->cause);
    retire(outbox, batch, n_rejected);
}

static void split(struct outbox *outbox, struct batch *batch)
{
    const char *first_end = memchr(batch->lines, '\n', batch->length);
    size_t room = MAX(batch->length / 2, (size_t)(first_end + 1 - batch->lines));
    uint64_t n_points = 0;
    size_t length = measure_lines(batch->lines, room, &n_points);
    struct batch *halves[] = {
        batch_new(batch->lines + length, batch->length - length, batch->n_points - n_points),
        batch_new(batch->lines, length, n_points),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(halves); i++) {
        halves[i]->was_tried = true;
        g_queue_push_head(&outbox->batches, halves[i]);
    }
    outbox->batch_bytes = MIN(outbox->batch_bytes, MAX(batch->length / 2, MIN_BATCH_BYTES));
    batch_free(batch);
}

static void pause_for_outage(struct outbox *outbox, const struct reply *reply)
{
    back_off_grow(&outbox->back_off, reply->retry_after);
    if (is_time_to_warn(&outbox->warned_of_outage)) {
        pav_log(outbox->self, PAV_LOG_WARNING, "cannot write to %s: %s; buffering and retrying",
                outbox->endpoint->write_url, reply->cause);
        outbox->owes_all_clear = true;
    }
}

static void pause_for_repair(struct outbox *outbox, const struct reply *reply)
{
    if (!outbox->misconfigured)
        pav_log(outbox->self, PAV_LOG_WARNING,
                "%s refuses points: %s; buffering, and asking again each minute or on SIGHUP",
                outbox->endpoint->write_url, reply->cause);
    outbox->misconfigured = true;
    outbox->owes_all_clear = true;
    back_off_await_repair(&outbox->back_off);
}

static void keep_for_later(struct outbox *outbox, struct batch *batch, const struct reply *reply)
{
    g_free(outbox->cause);
    outbox->cause = g_strdup(reply->cause);
    batch->n_server_errors += reply->verdict == VERDICT_SERVER_ERROR;
    if (reply->verdict == VERDICT_MISCONFIGURED || batch->n_server_errors == MAX_SERVER_ERRORS) {
        /* At the back, in case the batch itself is at fault. */
        batch->n_server_errors = 0;
        g_queue_push_tail(&outbox->batches, batch);
        pause_for_repair(outbox, reply);
    } else {
        g_queue_push_head(&outbox->batches, batch);
        pause_for_outage(outbox, reply);
    }
}

static void note_recovery(struct outbox *outbox)
{
    /* During a pause, an answer is to a request from before it. */
    if (pav_now() < outbox->back_off.resume_at)
        return;
    if (outbox->owes_all_clear)
        pav_log(outbox->self, PAV_LOG_NOTE, "the server takes points again");
    outbox->owes_all_clear = false;
    outbox->misconfigured = false;
    outbox->back_off.pause = 0;
}

static void settle(struct outbox *outbox, struct batch *batch, const struct reply *reply)
{
    pav_count(outbox->counters.requests, 1);
    switch (reply->verdict) {
    case VERDICT_STORED:
        note_recovery(outbox);
        retire(outbox, batch, 0);
        break;
    case VERDICT_TOO_LARGE:
    case VERDICT_REJECTED:
        note_recovery(outbox);
        if (reply->verdict == VERDICT_TOO_LARGE && batch->n_points > 1)
            split(outbox, batch);
        else
            reject(outbox, batch, reply);
        break;
    default:
        pav_count(outbox->counters.retries, 1);
        keep_for_later(outbox, batch, reply);
    }
}

/* ---- The threads ----------------------------------------------------------------------------- */

/* Waits with the lock held. NULL once cancelled. */
static struct batch *take_batch(struct outbox *outbox)
{
    while (!outbox->cancelled) {
        /* One request at a time is enough to learn that a server is back. */
        if (outbox->batches.length == 0 || (outbox->back_off.pause > 0 && outbox->n_sending > 0))
            g_cond_wait(&outbox->changed, &outbox->lock);
        else if (pav_now() < outbox->back_off.resume_at)
            wait_until(outbox, outbox->back_off.resume_at);
        else
            return g_queue_pop_head(&outbox->batches);
    }
    return NULL;
}

static void *deliver(void *data)
{
    struct outbox *outbox = data;
    struct client *client = client_new(outbox->endpoint, &outbox->cancelled);
    g_mutex_lock(&outbox->lock);
    for (struct batch *batch; (batch = take_batch(outbox));) {
        batch->was_tried = true;
        outbox->n_sending++;
        g_mutex_unlock(&outbox->lock);
        struct reply reply = client_post(client, batch->lines, batch->length);
        g_mutex_lock(&outbox->lock);
        outbox->n_sending--;
        if (outbox->cancelled && reply.verdict == VERDICT_UNAVAILABLE)
            g_queue_push_head(&outbox->batches, batch);
        else
            settle(outbox, batch, &reply);
        g_cond_broadcast(&outbox->changed);
    }
    g_mutex_unlock(&outbox->lock);
    client_free(client);
    return NULL;
}

static void join_thread(void *thread)
{
    g_thread_join(thread);
}

static void stop_threads(struct outbox *outbox)
{
    g_mutex_lock(&outbox->lock);
    outbox->cancelled = true;
    g_cond_broadcast(&outbox->changed);
    g_mutex_unlock(&outbox->lock);
    g_clear_pointer(&outbox->threads, g_ptr_array_unref);
}

struct outbox *outbox_new(const struct endpoint *endpoint)
{
    struct pav_instance *self = endpoint->self;
    struct outbox *outbox = g_new0(struct outbox, 1);
    outbox->endpoint = endpoint;
    outbox->self = self;
    outbox->capacity = pav_option_int(self, "buffer-size");
    outbox->batch_points = pav_option_int(self, "batch-size");
    outbox->batch_bytes = MIN(outbox->capacity / 4, MAX_BATCH_BYTES);
    outbox->counters.written = self->host->counter(self, "written");
    outbox->counters.rejected = self->host->counter(self, "bad-points");
    outbox->counters.dropped = self->host->counter(self, "omitted-points");
    outbox->counters.saved = self->host->counter(self, "saved");
    outbox->counters.buffered = self->host->counter(self, "buffered");
    outbox->counters.requests = self->host->counter(self, "requests");
    outbox->counters.retries = self->host->counter(self, "retries");
    g_mutex_init(&outbox->lock);
    g_cond_init(&outbox->changed);
    outbox->threads = g_ptr_array_new_with_free_func(join_thread);
    for (int64_t i = 0; i < pav_option_int(self, "connections"); i++)
        g_ptr_array_add(outbox->threads, g_thread_new("influx-sender", deliver, outbox));
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    stop_threads(outbox);
    g_queue_clear_full(&outbox->batches, batch_free);
    g_queue_clear_full(&outbox->rejected, batch_free);
    g_free(outbox->rejection);
    g_cond_clear(&outbox->changed);
    g_mutex_clear(&outbox->lock);
    g_free(outbox->cause);
    g_free(outbox);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

bool outbox_is_full_batch(const struct outbox *outbox, size_t length, uint64_t n_points)
{
    return n_points >= outbox->batch_points || length >= outbox->batch_bytes;
}

/* Small batches pile up in an outage; joined, they take fewer requests when it ends. */
static void enqueue(struct outbox *outbox, const char *lines, size_t length, uint64_t n_points)
{
    struct batch *last = g_queue_peek_tail(&outbox->batches);
    if (last && !last->was_tried &&
        !outbox_is_full_batch(outbox, last->length + length, last->n_points + n_points)) {
        last->lines = g_realloc(last->lines, last->length + length);
        memcpy(last->lines + last->length, lines, length);
        last->length += length;
        last->n_points += n_points;
    } else {
        g_queue_push_tail(&outbox->batches, batch_new(lines, length, n_points));
    }
    outbox->length += length;
    pav_count(outbox->counters.buffered, n_points);
    g_cond_broadcast(&outbox->changed);
}

void outbox_add(struct outbox *outbox, const char *lines, size_t length, uint64_t n_points)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    bool may_wait = !(outbox->self->run->flags & PAV_RUN_LIVE);
    while (may_wait && outbox->back_off.pause == 0 && outbox->length > 0 &&
           outbox->length + length > outbox->capacity)
        g_cond_wait(&outbox->changed, &outbox->lock);

    uint64_t n_kept = n_points;
    if (outbox->length + length > outbox->capacity) {
        length = measure_lines(lines, outbox->capacity - outbox->length, &n_kept);
        pav_count(outbox->counters.dropped, n_points - n_kept);
        if (is_time_to_warn(&outbox->warned_of_drops))
            pav_log(outbox->self, PAV_LOG_WARNING,
                    "the `buffer-size` of %zu bytes is full, so new points are dropped and counted",
                    outbox->capacity);
    }
    if (n_kept > 0)
        enqueue(outbox, lines, length, n_kept);
}

void outbox_retry_now(struct outbox *outbox)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    outbox->back_off.resume_at = 0;
    g_cond_broadcast(&outbox->changed);
}

/* ---- The end --------------------------------------------------------------------------------- */

/* Returns the path of a new file with the batches, or NULL. */
static char *save_in(struct outbox *outbox, const GQueue *batches, const char *folder)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *date = g_date_time_format(now, "%Y%m%dT%H%M%S");
    g_autofree char *name = g_strdup_printf("pavcore-undelivered-%s-%08x.lp", date, g_random_int());
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *path = g_build_filename(absolute, name, NULL);
    int fd = outbox->self->host->open_output(outbox->self, path,
                                             PAV_OUTPUT_PRIVATE | PAV_OUTPUT_OPTIONAL);
    if (fd < 0)
        return NULL;
    FILE *file = fdopen(fd, "w");
    bool saved = file != NULL;
    for (const GList *link = batches->head; link && saved; link = link->next) {
        const struct batch *batch = link->data;
        saved = fwrite(batch->lines, batch->length, 1, file) == 1;
    }
    if (file && fclose(file) == 0 && saved)
        return g_steal_pointer(&path);
    pav_log(outbox->self, PAV_LOG_WARNING, "cannot save points in %s: %s", absolute,
            g_strerror(errno));
    unlink(path);
    return NULL;
}

/* Sets `count` to the number of their points. Returns as above. */
static char *save(struct outbox *outbox, const GQueue *batches, uint64_t *count)
{
    *count = 0;
    for (const GList *link = batches->head; link; link = link->next)
        *count += ((const struct batch *)link->data)->n_points;
    char *path = save_in(outbox, batches, pav_option_text(outbox->self, "save-dir"));
    if (!path)
        path = save_in(outbox, batches, g_get_tmp_dir());
    if (path)
        pav_count(outbox->counters.saved, *count);
    return path;
}

static int32_t save_undelivered(struct outbox *outbox)
{
    uint64_t count = 0;
    g_autofree char *path = save(outbox, &outbox->batches, &count);
    if (!path)
        pav_count(outbox->counters.dropped, count);
    pav_count(outbox->counters.buffered, -count);
    return pav_fail(outbox->self, "%" PRIu64 " points were not delivered: %s; they are %s%s", count,
                    outbox->cause ? outbox->cause : "`drain-timeout` ran out",
                    path ? "saved in " : "lost", path ? path : "");
}

static void save_rejected(struct outbox *outbox)
{
    uint64_t count = 0;
    g_autofree char *path = save(outbox, &outbox->rejected, &count);
    bool took_none = *outbox->counters.written == 0;
    pav_log(outbox->self, took_none ? PAV_LOG_ERROR : PAV_LOG_WARNING,
            "the server rejected %s: %s; %" PRIu64 " are %s%s",
            took_none ? "every point" : "the last points", outbox->rejection, count,
            path ? "saved in " : "lost", path ? path : "");
}

int32_t outbox_drain(struct outbox *outbox)
{
    int64_t deadline = pav_now() + pav_option_int(outbox->self, "drain-timeout");
    g_mutex_lock(&outbox->lock);
    if (outbox->length > 0 && outbox->back_off.pause > 0 && !outbox->misconfigured)
        pav_log(outbox->self, PAV_LOG_NOTE, "still trying to deliver %" PRIu64 " points",
                *outbox->counters.buffered);
    while (outbox->length > 0 &&
           !(outbox->misconfigured && outbox->back_off.resume_at > pav_now()) &&
           wait_until(outbox, deadline))
        continue;
    g_mutex_unlock(&outbox->lock);
    stop_threads(outbox);

    if (outbox->rejected.length > 0)
        save_rejected(outbox);
    int32_t status = outbox->length > 0 ? save_undelivered(outbox) : PAV_OK;
    uint64_t rejected = *outbox->counters.rejected;
    uint64_t dropped = *outbox->counters.dropped;
    g_autofree char *losses =
        g_strdup_printf("; %" PRIu64 " rejected, %" PRIu64 " dropped", rejected, dropped);
    pav_log(outbox->self, PAV_LOG_SUMMARY, "wrote %" PRIu64 " points to %s%s",
            *outbox->counters.written, pav_option_text(outbox->self, "url"),
            rejected + dropped > 0 ? losses : "");
    return status;
}
