/* The plugins around the one under test. They give it awkward but lawful input. */
#include "checker.h"

#include <math.h>

enum { N_ROWS = 3000, GAP_AT = 2000, SPIKE_EVERY = 500 };

static uint32_t rows_per_batch;
static uint64_t digest;
static bool has_heard;

static int32_t source_create(struct pav_instance *self)
{
    static const struct pav_field fields[] = {
        PAV_FIELD(.name = "value", .flags = PAV_FIELD_DEFAULT),
        PAV_FIELD(.name = "text", .kind = PAV_TEXT),
        PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID),
        {0},
    };
    struct pav_declaration event = {.size = sizeof event, .name = "test", .fields = fields};
    self->state = (void *)self->host->declare(self, &event);
    return PAV_OK;
}

static struct pav_value value_of_row(int row)
{
    const struct pav_value odd[] = {pav_none(), pav_uint(UINT64_MAX), pav_int(INT64_MIN),
                                    pav_float(NAN), pav_text("n/a")};
    if (row >= N_ROWS - (int)G_N_ELEMENTS(odd))
        return odd[N_ROWS - 1 - row];
    return row % SPIKE_EVERY == SPIKE_EVERY - 1 ? pav_float(1e6) : pav_int(row % 7);
}

static const struct pav_frames *resolve_stack(struct pav_stack *stack)
{
    static const struct pav_frame frames[] = {
        {sizeof *frames, PAV_FRAME_KERNEL, 0xffffffff81000000, "[kernel]", "schedule"},
        {sizeof *frames},
        {sizeof *frames, PAV_FRAME_INLINED, 0x10, "a;b", "%s \xff\"</script>\n", "/no/such.c", 7},
        {sizeof *frames, PAV_FRAME_JIT, UINT64_MAX, NULL, ""},
    };
    static const struct pav_frame *const pointers[] = {frames, frames + 1, frames + 2, frames + 3};
    static const struct pav_frames stacks[] = {
        {sizeof *stacks, 0, pointers, G_N_ELEMENTS(pointers)},
        {sizeof *stacks, PAV_FRAMES_TRUNCATED, pointers, 1, "the rest is missing"},
        {sizeof *stacks, PAV_FRAMES_LOST},
    };
    return stack->weight < G_N_ELEMENTS(stacks) ? &stacks[stack->weight] : NULL;
}

static void release_stack(struct pav_stack *stack)
{
    g_free(stack);
}

/* Its weight picks its frames. Some rows have no stack, and some stacks no frames. */
static struct pav_stack *stack_of_row(int row)
{
    enum { KINDS = 5 };
    struct pav_stack stack = {sizeof stack, (uint32_t)(row % KINDS), resolve_stack, release_stack};
    return stack.weight == KINDS - 1 ? NULL : g_memdup2(&stack, sizeof stack);
}

static int32_t source_run(struct pav_instance *self)
{
    struct pav_writer *writer = pav_writer_new(self);
    for (int row = 0; row < N_ROWS; row++) {
        int64_t time = self->run->origin + row * PAV_MILLISECOND;
        if (row % rows_per_batch == 0 || row == GAP_AT)
            pav_writer_flush(writer);
        if (row == GAP_AT)
            self->host->lose(self, time, 1);
        struct pav_value values[] = {
            value_of_row(row), pav_text(row % 2 ? "%s \xff\"</script>" : ""), pav_int(1 + row % 3)};
        pav_writer_add(writer, self->state, time, values, stack_of_row(row));
    }
    pav_writer_flush(writer);
    pav_writer_free(writer);
    return PAV_OK;
}

static int32_t detector_create(struct pav_instance *self)
{
    if (self->subject)
        self->host->subscribe(self, NULL, 0);
    else
        self->host->subscribe(self, "*", PAV_INPUT_MAIN | PAV_INPUT_OPTIONAL);
    return PAV_OK;
}

static int32_t detector_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    for (uint32_t row = 0; row < batch->n_rows; row++)
        self->host->report(self, batch, row,
                           &(struct pav_finding){.size = sizeof(struct pav_finding)});
    return PAV_OK;
}

/* A finding need not have a row, an event or a value, and a table need not have rows. */
static int32_t detector_finish(struct pav_instance *self)
{
    static const char *const columns[] = {"nothing"};
    self->host->report(
        self, NULL, 0,
        &(struct pav_finding){.size = sizeof(struct pav_finding), .time = self->run->origin});
    self->host->publish(self, &(struct pav_table){.size = sizeof(struct pav_table),
                                                  .name = "empty",
                                                  .title = "Empty",
                                                  .n_columns = 1,
                                                  .columns = columns});
    return PAV_OK;
}

static int32_t action_create(struct pav_instance *self)
{
    self->host->need_stacks(self);
    return PAV_OK;
}

static int32_t action_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    self->host->row_frames(finding->row);
    has_heard |= finding->row || !g_str_equal(finding->detector, "test-detector");
    digest += 1 + (uint64_t)(finding->time - self->run->origin);
    return PAV_OK;
}

bool partners_heard_of_any(void)
{
    return has_heard;
}

uint64_t partners_digest(void)
{
    return digest;
}

void add_partners(struct loader *loader, uint32_t batch_rows)
{
    static const struct pav_plugin partners[] = {
        {.kind = PAV_SOURCE, .name = "test-source", .create = source_create, .run = source_run},
        {.kind = PAV_DETECTOR,
         .name = "test-detector",
         .create = detector_create,
         .consume = detector_consume,
         .finish = detector_finish},
        {.kind = PAV_ACTION,
         .name = "test-action",
         .create = action_create,
         .finding = action_finding},
    };
    rows_per_batch = batch_rows;
    for (size_t i = 0; i < G_N_ELEMENTS(partners); i++) {
        struct plugin *plugin = pool_new(loader->pool, struct plugin, 1);
        *plugin = (struct plugin){.name = partners[i].name,
                                  .path = "built in",
                                  .tried = true,
                                  .api = partners[i],
                                  .options = pool_list(loader->pool),
                                  .aliases = pool_list(loader->pool)};
        g_ptr_array_add(loader->plugins, plugin);
    }
}
