/* Builds batches a row at a time. */
#include "memory.h"

#include <pavcore/helpers.h>

#include <pthread.h>
#include <stdatomic.h>

enum { TEXT_CAPACITY = 256 * 1024, MAX_CELLS = 64 * PAV_BATCH_ROWS };

/* The core may ask for one row's stack once for each consumer, so the writer shares it. */
struct shared_stack {
    struct pav_stack *stack;
    atomic_uint references;
    pthread_mutex_t lock;
    bool resolved;
    const struct pav_frames *frames;
};

struct stack_share {
    struct pav_stack stack;
    struct shared_stack *shared;
};

struct pav_writer {
    struct pav_instance *self;
    uint64_t flags;
    uint32_t n_rows;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct shared_stack *stacks[PAV_BATCH_ROWS];
    struct pav_value **columns;
    uint32_t n_columns;
    uint32_t row_capacity; /* Fewer for very wide events, to bound the memory. */
    char *text;
    size_t text_size;
    size_t text_capacity;
};

static void unref_shared(struct shared_stack *shared)
{
    if (shared && atomic_fetch_sub(&shared->references, 1) == 1) {
        shared->stack->release(shared->stack);
        pthread_mutex_destroy(&shared->lock);
        free(shared);
    }
}

static const struct pav_frames *resolve_share(struct pav_stack *stack)
{
    struct shared_stack *shared = ((struct stack_share *)stack)->shared;
    pthread_mutex_lock(&shared->lock);
    if (!shared->resolved)
        shared->frames = shared->stack->resolve(shared->stack);
    shared->resolved = true;
    pthread_mutex_unlock(&shared->lock);
    return shared->frames;
}

static void release_share(struct pav_stack *stack)
{
    unref_shared(((struct stack_share *)stack)->shared);
    free(stack);
}

static struct pav_stack *share_stack(void *context, uint32_t row)
{
    struct shared_stack *shared = ((struct pav_writer *)context)->stacks[row];
    if (!shared)
        return NULL;
    struct stack_share *share = pav_checked(malloc(sizeof *share));
    share->stack = (struct pav_stack){.size = sizeof share->stack,
                                      .weight = shared->stack->weight,
                                      .flags = shared->stack->flags,
                                      .resolve = resolve_share,
                                      .release = release_share};
    share->shared = shared;
    atomic_fetch_add(&shared->references, 1);
    return &share->stack;
}

static struct shared_stack *adopt_stack(struct pav_stack *stack)
{
    if (!stack)
        return NULL;
    struct shared_stack *shared = pav_checked(calloc(1, sizeof *shared));
    shared->stack = stack;
    atomic_init(&shared->references, 1);
    pthread_mutex_init(&shared->lock, NULL);
    return shared;
}

static void clear_rows(struct pav_writer *writer)
{
    for (uint32_t row = 0; row < writer->n_rows; row++)
        unref_shared(writer->stacks[row]);
    writer->n_rows = 0;
    writer->text_size = 0;
}

static void free_columns(struct pav_writer *writer)
{
    if (writer->columns)
        free(writer->columns[0]);
    free(writer->columns);
}

/* Only while the writer is empty. */
static void make_room(struct pav_writer *writer, uint32_t n_columns, size_t text_size)
{
    if (n_columns > writer->n_columns) {
        uint32_t rows = MAX_CELLS / n_columns + 1;
        free_columns(writer);
        writer->n_columns = n_columns;
        writer->row_capacity = rows < PAV_BATCH_ROWS ? rows : PAV_BATCH_ROWS;
        /* The odd stride keeps a row's cells from competing for one cache set. */
        size_t stride = writer->row_capacity + 4;
        struct pav_value *cells = pav_checked(calloc(n_columns * stride, sizeof *cells));
        writer->columns = pav_checked(calloc(n_columns, sizeof(struct pav_value *)));
        for (uint32_t i = 0; i < n_columns; i++)
            writer->columns[i] = cells + i * stride;
    }
    if (text_size > writer->text_capacity) {
        writer->text_capacity = text_size;
        writer->text = pav_checked(realloc(writer->text, text_size));
    }
}

struct pav_writer *pav_writer_new(struct pav_instance *self)
{
    struct pav_writer *writer = pav_checked(calloc(1, sizeof *writer));
    writer->self = self;
    make_room(writer, 1, TEXT_CAPACITY);
    return writer;
}

void pav_writer_free(struct pav_writer *writer)
{
    if (!writer)
        return;
    clear_rows(writer);
    free_columns(writer);
    free(writer->text);
    free(writer);
}

void pav_writer_set_flags(struct pav_writer *writer, uint64_t flags)
{
    writer->flags = flags;
}

int32_t pav_writer_flush(struct pav_writer *writer)
{
    if (writer->n_rows == 0)
        return PAV_OK;
    struct pav_batch batch = {
        .size = sizeof batch,
        .n_rows = writer->n_rows,
        .times = writer->times,
        .ids = writer->ids,
        .columns = (const struct pav_value *const *)writer->columns,
        .context = writer,
        .stack = share_stack,
        .flags = writer->flags,
    };
    int32_t status = writer->self->host->emit(writer->self, &batch);
    clear_rows(writer);
    return status;
}

static struct pav_value keep_value(struct pav_writer *writer, struct pav_value value)
{
    if (pav_is_string(&value)) {
        char *copy = writer->text + writer->text_size;
        if (value.length > 0)
            memcpy(copy, value.as.text, value.length);
        copy[value.length] = '\0';
        writer->text_size += (size_t)value.length + 1;
        value.as.text = copy;
    }
    return value;
}

int32_t pav_writer_add(struct pav_writer *writer, const struct pav_event *event, int64_t time,
                       const struct pav_value *values, struct pav_stack *stack)
{
    if (!event->rows) {
        if (stack)
            stack->release(stack);
        return PAV_OK;
    }
    size_t text_size = 0;
    for (uint32_t i = 0; i < event->n_fields; i++)
        if (pav_is_string(&values[i]))
            text_size += (size_t)values[i].length + 1;

    int32_t status = PAV_OK;
    if (writer->n_rows == writer->row_capacity || event->n_fields > writer->n_columns ||
        writer->text_size + text_size > writer->text_capacity) {
        status = pav_writer_flush(writer);
        make_room(writer, event->n_fields, text_size);
    }
    uint32_t row = writer->n_rows++;
    writer->times[row] = time;
    writer->ids[row] = event->id;
    writer->stacks[row] = adopt_stack(stack);
    for (uint32_t i = 0; i < event->n_fields; i++)
        writer->columns[i][row] = keep_value(writer, values[i]);
    return status;
}
