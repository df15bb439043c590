#include "word.h"

#include "counters.h"

static bool place(struct word *word, uint32_t start, uint32_t width, uint32_t kind)
{
    uint32_t end = start + width;
    *word = (struct word){end - sizeof(uint64_t), 64 - 8 * width, kind == PAV_INT};
    return G_BYTE_ORDER == G_LITTLE_ENDIAN && (kind == PAV_INT || kind == PAV_UINT) &&
           end <= RECORD_MAX_SIZE;
}

static bool locate_task_field(struct word *word, const struct layout *layout, enum task_field field)
{
    uint16_t part = field == TASK_CPU ? layout->cpu : layout->pid;
    return part && field != TASK_COMM && field != TASK_CGROUP &&
           place(word, part + (field == TASK_TID ? sizeof(int32_t) : 0), sizeof(int32_t), PAV_INT);
}

bool word_locate(struct word *word, const struct channel *channel, uint32_t field)
{
    const struct layout *layout = &channel->layout;
    const struct tracepoint *tracepoint = channel->tracepoint;
    uint32_t n_own = tracepoint ? tracepoint->n_fields : N_COUNTER_FIELDS;
    if (field >= n_own)
        return locate_task_field(word, layout, field - n_own);
    if (!tracepoint) {
        uint16_t part = counter_field_offset(layout, field);
        return part && place(word, part, sizeof(uint64_t), PAV_UINT);
    }
    const struct tracepoint_field *own = &tracepoint->fields[field];
    return layout->raw && tracepoint_field_is_plain(own) &&
           place(word, layout->raw + sizeof(uint32_t) + own->offset, own->width,
                 own->declared.kind);
}
