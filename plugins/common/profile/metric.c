#include "metric.h"

#include <math.h>
#include <pavcore/helpers.h>

bool metric_is_reading(const struct pav_row *row, uint32_t field)
{
    const struct pav_field *declared = row->event->fields[field];
    return !declared->role && !(declared->flags & PAV_FIELD_LABEL) &&
           pav_is_number(&row->values[field]) && isfinite(pav_to_double(&row->values[field]));
}

void metric_read_labels(GString *labels, const struct pav_row *row)
{
    g_string_truncate(labels, 0);
    for (uint32_t i = 0; i < row->event->n_fields; i++) {
        const struct pav_field *field = row->event->fields[i];
        const struct pav_value *value = &row->values[i];
        if (!(field->flags & PAV_FIELD_LABEL) || field->role || value->kind == PAV_NONE)
            continue;
        char number[PAV_NUMBER_TEXT];
        g_string_append_printf(labels, "%s%s %s", labels->len > 0 ? ", " : "", field->name,
                               value->kind == PAV_TEXT ? value->as.text
                                                       : pav_number_format(value, NULL, number));
    }
}
