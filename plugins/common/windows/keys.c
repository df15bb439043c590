#include "keys.h"

static void yield_name(const struct pav_instance *self, struct pav_field *field, GPtrArray *names)
{
    if (!g_strv_contains(self->keys, field->name))
        return;
    field->name = g_strconcat("window_", field->name, NULL);
    g_ptr_array_add(names, (void *)field->name);
}

void window_describe_keys(const struct pav_instance *self, struct pav_field *fields,
                          struct pav_field *next, const struct pav_field *const *keys,
                          GPtrArray *names)
{
    for (struct pav_field *field = fields; field < next; field++)
        yield_name(self, field, names);
    for (uint32_t i = 0; self->keys[i]; i++, next++) {
        *next = keys ? *keys[i] : (struct pav_field)PAV_FIELD(.name = self->keys[i]);
        next->size = sizeof *next;
        next->flags = next->role == PAV_ROLE_STACK
                          ? PAV_FIELD_QUIET
                          : PAV_FIELD_LABEL | (next->flags & (PAV_FIELD_HEX | PAV_FIELD_COMPUTED));
    }
    *next = (struct pav_field)PAV_FIELD(.name = "partial", .kind = PAV_UINT,
                                        .role = PAV_ROLE_PARTIAL, .flags = PAV_FIELD_QUIET);
    yield_name(self, next, names);
}

void window_want_keys(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                      bool is_first, const struct pav_field **keys)
{
    for (uint32_t i = 0; self->keys[i]; i++) {
        keys[i] = event->fields[pav_event_field(event, self->keys[i])];
        if (is_first)
            self->host->want(self, input, self->keys[i], PAV_ROLE_NONE, 0);
    }
}
