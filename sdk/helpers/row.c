/* Looking into events and rows. */
#include "memory.h"

#include <pavcore/helpers.h>

/* Whether the field is called `name` and then its unit, as in "power [W]" or "took (ms)". */
static bool adds_unit(const char *field, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(field, name, length) != 0 || field[length] != ' ')
        return false;
    char open = field[length + 1], close = field[strlen(field) - 1];
    return (open == '[' && close == ']') || (open == '(' && close == ')');
}

int32_t pav_event_field(const struct pav_event *event, const char *name)
{
    for (uint32_t i = 0; i < event->n_fields; i++)
        if (strcmp(event->fields[i]->name, name) == 0)
            return (int32_t)i;
    for (uint32_t i = 0; i < event->n_fields; i++)
        if (adds_unit(event->fields[i]->name, name))
            return (int32_t)i;
    return -1;
}

int32_t pav_event_role(const struct pav_event *event, uint32_t role)
{
    for (uint32_t i = 0; i < event->n_fields; i++)
        if (event->fields[i]->role == role)
            return (int32_t)i;
    return -1;
}

static const struct pav_value *value_at(const struct pav_row *row, int32_t field)
{
    static const struct pav_value absent;
    return field < 0 ? &absent : &row->values[field];
}

const struct pav_value *pav_row_field(const struct pav_row *row, const char *name)
{
    return value_at(row, pav_event_field(row->event, name));
}

const struct pav_value *pav_row_role(const struct pav_row *row, uint32_t role)
{
    return value_at(row, pav_event_role(row->event, role));
}

struct borrowed_stack {
    struct pav_stack stack;
    const struct pav_host *host;
    const struct pav_row *row;
};

static const struct pav_frames *resolve_borrowed(struct pav_stack *stack)
{
    static const struct pav_frames lost = {.size = sizeof lost, .flags = PAV_FRAMES_LOST};
    const struct borrowed_stack *borrowed = (struct borrowed_stack *)stack;
    return borrowed->row ? borrowed->host->row_frames(borrowed->row) : &lost;
}

static void release_borrowed(struct pav_stack *stack)
{
    struct borrowed_stack *borrowed = (struct borrowed_stack *)stack;
    if (borrowed->row)
        borrowed->host->row_unref(borrowed->row);
    free(borrowed);
}

struct pav_stack *pav_stack_of_row(struct pav_instance *self, const struct pav_row *row)
{
    enum { TYPICAL_STACK_COPY = 8192 };
    bool captured = self->host->row_has_stack(row);
    struct borrowed_stack *borrowed = pav_checked(malloc(sizeof *borrowed));
    *borrowed = (struct borrowed_stack){
        .stack = {.size = sizeof(struct pav_stack),
                  .weight = captured ? TYPICAL_STACK_COPY : sizeof *borrowed,
                  .flags = captured ? 0 : PAV_STACK_STAND_IN,
                  .resolve = resolve_borrowed,
                  .release = release_borrowed},
        .host = self->host,
        .row = row ? self->host->row_ref(row) : NULL,
    };
    return &borrowed->stack;
}
