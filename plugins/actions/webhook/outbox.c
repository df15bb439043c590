#include "outbox.h"

#include "common/http/back-off.h"
#include "common/http/http.h"
#include "destination.h"

#include <inttypes.h>

enum { MOST_BYTES = 512 << 10, BODY_SHOWN = 200, MOST_SERVER_ERRORS = 8 };

struct item {
    enum item_kind kind;
    size_t length;
    char text[];
};

struct outbox {
    const struct webhook *webhook;
    struct pav_instance *self;
    size_t capacity;
    int64_t interval;
    GThread *thread;
    atomic_bool cancelled;

    GMutex lock; /* For all that follows. */
    GCond changed;
    GQueue items; /* With those that are being sent, which come first. */
    size_t length;
    unsigned most_items;
    uint64_t n_untold; /* Omitted findings that the receiver has not been told of. */
    int64_t next_request;
    bool is_draining;

    struct back_off back_off;
    unsigned n_server_errors;
    bool needs_repair;
    GString *cause; /* Of the last failure. */
    int64_t warned_of_outage, warned_of_drops, warned_of_rejects;
    bool owes_all_clear;

    struct {
        uint64_t *sent, *rejected, *omitted, *buffered, *requests, *retries;
    } counters;
};

struct request {
    GString *body;
    unsigned n_items;
    uint64_t n_untold;
};

#define LOCK(outbox)                                                                               \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(outbox)->lock)

static bool wait_until(struct outbox *outbox, int64_t time)
{
    return g_cond_wait_until(&outbox->changed, &outbox->lock, time / PAV_MICROSECOND + 1);
}

static void retire(struct outbox *outbox, unsigned n_items, uint64_t *counter)
{
    for (unsigned i = 0; i < n_items; i++) {
        g_autofree struct item *item = g_queue_pop_head(&outbox->items);
        uint64_t counts = item->kind != ITEM_REPEAT;
        outbox->length -= item->length;
        pav_count(outbox->counters.buffered, -counts);
        pav_count(counter, counts);
    }
}

/* ---- What follows a reply, with the lock held ------------------------------------------------ */

static void note_cause(struct outbox *outbox, const struct http_reply *reply)
{
    if (reply->failure) {
        g_string_assign(outbox->cause, reply->failure);
        return;
    }
    destination_hide_secrets(outbox->webhook->destination, reply->body);
    const char *body = g_strstrip(reply->body->str);
    g_string_printf(outbox->cause, "HTTP %ld%s%.*s", reply->status, *body ? " " : "", BODY_SHOWN,
                    body);
}

static void note_recovery(struct outbox *outbox)
{
    if (outbox->owes_all_clear)
        pav_log(outbox->self, PAV_LOG_NOTE, "%s answers again",
                outbox->webhook->destination->server);
    outbox->owes_all_clear = outbox->needs_repair = false;
    outbox->back_off = (struct back_off){0};
    outbox->n_server_errors = 0;
}

static void reject(struct outbox *outbox, const struct request *request)
{
    note_recovery(outbox);
    retire(outbox, request->n_items, outbox->counters.rejected);
    if (is_time_to_warn(&outbox->warned_of_rejects))
        pav_log(outbox->self, PAV_LOG_WARNING,
                "%s rejects findings: %s; they are counted, and not sent again (check `format`)",
                outbox->webhook->destination->server, outbox->cause->str);
}

static void try_later(struct outbox *outbox, const struct http_reply *reply)
{
    long status = reply->status;
    bool may_pass = status ? status == 408 || status == 429 || status >= 500 : !reply->is_hopeless;
    pav_count(outbox->counters.retries, 1);
    outbox->needs_repair = !may_pass;
    if (may_pass)
        back_off_grow(&outbox->back_off, reply->retry_after);
    else
        back_off_await_repair(&outbox->back_off);
    if (!is_time_to_warn(&outbox->warned_of_outage))
        return;
    pav_log(outbox->self, PAV_LOG_WARNING, "cannot post to %s: %s; %s",
            outbox->webhook->destination->server, outbox->cause->str,
            may_pass ? "buffering and retrying"
                     : "check `url` and the credentials; trying again each minute, or on SIGHUP");
    outbox->owes_all_clear = true;
}

static void settle(struct outbox *outbox, const struct request *request,
                   const struct http_reply *reply)
{
    long status = reply->status;
    pav_count(outbox->counters.requests, 1);
    if (status >= 200 && status < 300) {
        note_recovery(outbox);
        retire(outbox, request->n_items, outbox->counters.sent);
        outbox->n_untold -= request->n_untold;
        return;
    }
    note_cause(outbox, reply);
    /* A request that breaks the server must not block those behind it for ever. */
    bool breaks_server = status == 500 && ++outbox->n_server_errors == MOST_SERVER_ERRORS;
    if (status == 413 && request->n_items > 1)
        outbox->most_items = request->n_items / 2;
    else if (status == 400 || status == 413 || status == 422 || breaks_server)
        reject(outbox, request);
    else
        try_later(outbox, reply);
}

/* ---- The thread ------------------------------------------------------------------------------ */

/* With the lock held. False once cancelled. */
static bool wait_for_turn(struct outbox *outbox)
{
    while (!outbox->cancelled) {
        bool is_full =
            outbox->items.length >= outbox->most_items || outbox->length >= outbox->capacity / 2;
        bool hurries = outbox->is_draining || (is_full && !outbox->webhook->format->is_brief);
        int64_t due = MAX(outbox->back_off.resume_at, hurries ? 0 : outbox->next_request);
        if (outbox->items.length == 0)
            g_cond_wait(&outbox->changed, &outbox->lock);
        else if (pav_now() < due)
            wait_until(outbox, due);
        else
            return true;
    }
    return false;
}

static struct request make_request(const struct outbox *outbox)
{
    const struct format *format = outbox->webhook->format;
    struct request request = {.body = g_string_new(NULL), .n_untold = outbox->n_untold};
    g_autoptr(GString) items = g_string_new(NULL);
    for (const GList *link = outbox->items.head;
         link && request.n_items < outbox->most_items && items->len < MOST_BYTES;
         link = link->next) {
        g_string_append(items, request.n_items++ > 0 ? format->separator : "");
        g_string_append(items, ((const struct item *)link->data)->text);
    }
    format->put_request(outbox->webhook, request.body, items->str, request.n_untold);
    return request;
}

static void *deliver(void *data)
{
    struct outbox *outbox = data;
    const struct destination *destination = outbox->webhook->destination;
    struct http *http = http_new(outbox->self, &outbox->cancelled);
    g_mutex_lock(&outbox->lock);
    while (wait_for_turn(outbox)) {
        struct request request = make_request(outbox);
        outbox->next_request = pav_now() + outbox->interval;
        g_mutex_unlock(&outbox->lock);
        struct http_reply reply =
            http_post(http, destination->url, (const char *const *)destination->headers->pdata,
                      request.body->str, request.body->len);
        g_mutex_lock(&outbox->lock);
        if (reply.status || !outbox->cancelled)
            settle(outbox, &request, &reply);
        g_string_free(request.body, TRUE);
        g_cond_broadcast(&outbox->changed);
    }
    g_mutex_unlock(&outbox->lock);
    http_free(http);
    return NULL;
}

static void stop_thread(struct outbox *outbox)
{
    g_mutex_lock(&outbox->lock);
    outbox->cancelled = true;
    g_cond_broadcast(&outbox->changed);
    g_mutex_unlock(&outbox->lock);
    if (outbox->thread)
        g_thread_join(g_steal_pointer(&outbox->thread));
}

struct outbox *outbox_new(const struct webhook *webhook)
{
    struct pav_instance *self = webhook->self;
    struct outbox *outbox = g_new0(struct outbox, 1);
    outbox->webhook = webhook;
    outbox->self = self;
    outbox->capacity = pav_option_int(self, "buffer-size");
    outbox->interval = pav_option_int(self, "flush-interval");
    outbox->most_items = webhook->format->most_items;
    outbox->cause = g_string_new("`drain-timeout` ran out");
    outbox->counters.sent = self->host->counter(self, "sent");
    outbox->counters.rejected = self->host->counter(self, "bad-findings");
    outbox->counters.omitted = self->host->counter(self, "omitted-findings");
    outbox->counters.buffered = self->host->counter(self, "buffered");
    outbox->counters.requests = self->host->counter(self, "requests");
    outbox->counters.retries = self->host->counter(self, "retries");
    g_mutex_init(&outbox->lock);
    g_cond_init(&outbox->changed);
    outbox->thread = g_thread_new("webhook-sender", deliver, outbox);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    stop_thread(outbox);
    g_queue_clear_full(&outbox->items, g_free);
    g_string_free(outbox->cause, TRUE);
    g_cond_clear(&outbox->changed);
    g_mutex_clear(&outbox->lock);
    g_free(outbox);
}

/* ---- The action's side ----------------------------------------------------------------------- */

bool outbox_admit(struct outbox *outbox, enum item_kind kind)
{
    LOCK(outbox);
    const struct format *format = outbox->webhook->format;
    bool is_enough =
        kind == ITEM_FINDING && format->is_brief && outbox->items.length >= format->most_items;
    size_t room = kind == ITEM_FINDING ? outbox->capacity / 4 * 3 : outbox->capacity;
    bool may_wait = !is_enough && !(outbox->self->run->flags & PAV_RUN_LIVE);
    while (may_wait && outbox->back_off.pause == 0 && outbox->length >= room)
        g_cond_wait(&outbox->changed, &outbox->lock);
    if (!is_enough && outbox->length < room)
        return true;
    if (kind == ITEM_REPEAT)
        return false;
    pav_count(outbox->counters.omitted, 1);
    outbox->n_untold++;
    if (!is_enough && is_time_to_warn(&outbox->warned_of_drops))
        pav_log(outbox->self, PAV_LOG_WARNING,
                "the `buffer-size` of %zu bytes is full, so new findings are dropped and counted",
                outbox->capacity);
    return false;
}

void outbox_add(struct outbox *outbox, enum item_kind kind, const char *text)
{
    size_t length = strlen(text);
    struct item *item = g_malloc(sizeof *item + length + 1);
    *item = (struct item){kind, length};
    memcpy(item->text, text, length + 1);
    LOCK(outbox);
    g_queue_push_tail(&outbox->items, item);
    outbox->length += length;
    pav_count(outbox->counters.buffered, kind != ITEM_REPEAT);
    g_cond_broadcast(&outbox->changed);
}

bool outbox_is_failing(struct outbox *outbox)
{
    LOCK(outbox);
    return outbox->back_off.pause > 0;
}

void outbox_retry_now(struct outbox *outbox)
{
    LOCK(outbox);
    if (outbox->needs_repair)
        outbox->back_off.resume_at = 0;
    g_cond_broadcast(&outbox->changed);
}

int32_t outbox_drain(struct outbox *outbox)
{
    struct pav_instance *self = outbox->self;
    int64_t deadline = pav_now() + pav_option_int(self, "drain-timeout");
    g_mutex_lock(&outbox->lock);
    outbox->is_draining = true;
    g_cond_broadcast(&outbox->changed);
    while (*outbox->counters.buffered > 0 && outbox->back_off.resume_at < deadline &&
           wait_until(outbox, deadline))
        continue;
    g_mutex_unlock(&outbox->lock);
    stop_thread(outbox);

    uint64_t sent = *outbox->counters.sent, rejected = *outbox->counters.rejected;
    uint64_t n_failed = *outbox->counters.buffered + (sent == 0 ? rejected : 0);
    retire(outbox, outbox->items.length, outbox->counters.omitted);
    uint64_t omitted = *outbox->counters.omitted;
    g_autofree char *losses =
        g_strdup_printf("; %" PRIu64 " rejected, %" PRIu64 " left out", rejected, omitted);
    const char *server = outbox->webhook->destination->server;
    if (sent + rejected + omitted > 0)
        pav_log(self, PAV_LOG_SUMMARY, "sent %" PRIu64 " finding%s to %s%s", sent,
                sent == 1 ? "" : "s", server, rejected + omitted > 0 ? losses : "");
    if (n_failed == 0)
        return PAV_OK;
    return pav_fail(self, "%" PRIu64 " finding%s not delivered to %s: %s", n_failed,
                    n_failed == 1 ? " was" : "s were", server, outbox->cause->str);
}
