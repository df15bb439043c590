/* One thread serves the connections and queues their calls, so that nothing downstream can hold up
 * a traced program. The source's own thread keeps each call for a while, because only those of one
 * connection arrive in order, and then emits it. */
#include "receiver.h"

#include "heap.h"
#include "reader.h"

#include <inttypes.h>

enum { SERVE_MS = 20, RELEASE_MS = 10 };

#define FINAL_READING (2 * PAV_SECOND)
#define CLOCK_TOLERANCE (5 * PAV_SECOND)

struct arrival {
    struct arrival *next;
    int64_t time;
    uint64_t size;
    char packed[]; /* A packed_call. */
};

struct receiver {
    struct pav_instance *self;
    struct server *server;
    size_t buffer_size;

    /* The serving thread's. */
    struct reader *reader;
    int64_t now;
    uint64_t *requests;
    uint64_t *refused;

    GMutex lock;
    struct arrival *queue;
    struct arrival **queue_end;
    size_t queued_size;
    uint64_t dropped;
    bool served; /* The serving thread has finished. */

    /* The emitting thread's. */
    struct emitter *emitter;
    GArray *waiting; /* A heap of arrivals, by their calls' starts. */
    size_t waiting_size;
    uint64_t n_arrivals;
    int64_t delay;
    int64_t clock_offset; /* From the trace's clock to the axis. */
    int64_t watermark;
};

static const struct packed_call *call_of(const struct arrival *arrival)
{
    return (const void *)arrival->packed;
}

/* ---- The serving thread ---------------------------------------------------------------------- */

static void queue_call(void *context, const struct packed_call *packed, size_t size)
{
    struct receiver *receiver = context;
    struct arrival *arrival = g_malloc(sizeof *arrival + size);
    *arrival = (struct arrival){.time = receiver->now, .size = sizeof *arrival + size};
    memcpy(arrival->packed, packed, size);

    g_mutex_lock(&receiver->lock);
    if (receiver->queued_size < receiver->buffer_size) {
        receiver->queued_size += arrival->size;
        *receiver->queue_end = arrival;
        receiver->queue_end = &arrival->next;
    } else {
        receiver->dropped++;
        g_free(arrival);
    }
    g_mutex_unlock(&receiver->lock);
}

static void take_body(void *context, char *body, size_t length)
{
    struct receiver *receiver = context;
    pav_count(receiver->requests, 1);
    receiver->now = pav_now();
    reader_add_body(receiver->reader, body, length, *receiver->requests);
}

static void count_refusal(void *context, const char *reason)
{
    struct receiver *receiver = context;
    pav_count(receiver->requests, 1);
    if (*receiver->refused == 0)
        pav_log(receiver->self, PAV_LOG_WARNING,
                "refused request %" PRIu64 ": %s; any more are only counted", *receiver->requests,
                reason);
    pav_count(receiver->refused, 1);
}

static void *serve(void *data)
{
    struct receiver *receiver = data;
    const struct server_client client = {receiver, take_body, count_refusal};
    while (!pav_wait_for_stop(receiver->self, 0))
        server_serve(receiver->server, &client, SERVE_MS);
    int64_t deadline = pav_now() + FINAL_READING;
    while (server_serve(receiver->server, &client, 0) && pav_now() < deadline)
        continue;

    unsigned n_open = server_abandon(receiver->server);
    if (n_open > 0)
        pav_log(receiver->self, PAV_LOG_NOTE,
                "closing would kill the traced programs, so a background process discards their "
                "calls until they end (open connections: %u); they cannot make new ones",
                n_open);
    g_mutex_lock(&receiver->lock);
    receiver->served = true;
    g_mutex_unlock(&receiver->lock);
    return NULL;
}

/* ---- The emitting thread --------------------------------------------------------------------- */

/* Moves the queue to the heap, and returns whether that was the last of it. */
static bool collect(struct receiver *receiver, uint64_t *dropped)
{
    g_mutex_lock(&receiver->lock);
    struct arrival *arrival = g_steal_pointer(&receiver->queue);
    receiver->queue_end = &receiver->queue;
    receiver->waiting_size += receiver->queued_size;
    *dropped = receiver->dropped;
    receiver->queued_size = receiver->dropped = 0;
    bool served = receiver->served;
    g_mutex_unlock(&receiver->lock);

    for (; arrival; arrival = arrival->next)
        heap_push(receiver->waiting, (struct heap_entry){call_of(arrival)->call.start,
                                                         receiver->n_arrivals++, arrival});
    return served;
}

/* A sender whose clock is far from ours, or that replays an old capture, keeps its intervals. */
static int64_t stamp(struct receiver *receiver, const struct arrival *arrival)
{
    int64_t start = call_of(arrival)->call.start, time;
    if (__builtin_add_overflow(start, receiver->clock_offset, &time) ||
        time < receiver->watermark - CLOCK_TOLERANCE || time > arrival->time + CLOCK_TOLERANCE) {
        time = MAX(arrival->time, receiver->watermark);
        receiver->clock_offset = time - start;
    }
    receiver->watermark = MAX(receiver->watermark, time);
    return receiver->watermark;
}

/* Emits the calls that arrived before `due`, and more if too many wait. */
static int32_t release(struct receiver *receiver, int64_t due)
{
    int32_t status = PAV_OK;
    for (struct heap_entry *top; status != PAV_ERROR && (top = heap_top(receiver->waiting));) {
        struct arrival *arrival = top->data;
        if (arrival->time > due && receiver->waiting_size < receiver->buffer_size)
            break;
        status = emitter_add(receiver->emitter, call_of(arrival), stamp(receiver, arrival));
        receiver->waiting_size -= arrival->size;
        heap_pop(receiver->waiting);
        g_free(arrival);
    }
    return status == PAV_ERROR ? status : emitter_flush(receiver->emitter);
}

static int32_t emit_until_served(struct receiver *receiver)
{
    struct pav_instance *self = receiver->self;
    for (bool served = false; !served;) {
        g_usleep(RELEASE_MS * G_TIME_SPAN_MILLISECOND);
        uint64_t dropped;
        served = collect(receiver, &dropped);
        int64_t due = pav_now() - receiver->delay;
        if (release(receiver, served || dropped > 0 ? INT64_MAX : due) == PAV_ERROR)
            return PAV_ERROR;
        if (dropped > 0)
            emitter_lose(receiver->emitter, receiver->watermark, dropped);
        if (receiver->waiting->len == 0) {
            receiver->watermark = MAX(receiver->watermark, due);
            self->host->advance(self, receiver->watermark);
        }
    }
    return PAV_OK;
}

int32_t receiver_run(struct pav_instance *self, struct server *server, struct decoder *decoder,
                     struct emitter *emitter)
{
    struct receiver receiver = {
        .self = self,
        .server = server,
        .buffer_size = pav_option_int(self, "buffer-size"),
        .requests = self->host->counter(self, "requests"),
        .refused = self->host->counter(self, "bad-requests"),
        .queue_end = &receiver.queue,
        .emitter = emitter,
        .waiting = g_array_new(FALSE, FALSE, sizeof(struct heap_entry)),
        .delay = pav_option_int(self, "delay"),
        .clock_offset = pav_now() - g_get_real_time() * PAV_MICROSECOND,
        .watermark = self->run->origin,
    };
    g_mutex_init(&receiver.lock);
    receiver.reader = reader_new(self, decoder, queue_call, &receiver);
    reader_set_place(receiver.reader, "request ");

    GThread *thread = g_thread_new("libiotrace", serve, &receiver);
    int32_t status = emit_until_served(&receiver);
    if (status == PAV_ERROR)
        self->host->stop(self, "the receiver failed");
    g_thread_join(thread);

    collect(&receiver, &(uint64_t){0});
    for (guint i = 0; i < receiver.waiting->len; i++)
        g_free(heap_top(receiver.waiting)[i].data);
    g_array_unref(receiver.waiting);
    reader_free(receiver.reader);
    g_mutex_clear(&receiver.lock);
    return status;
}
