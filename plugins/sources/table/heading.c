#include "heading.h"

struct heading *heading_new(const struct heading *model)
{
    struct heading *heading = g_rc_box_new0(struct heading);
    if (model)
        *heading = (struct heading){model->columns ? g_ptr_array_ref(model->columns) : NULL,
                                    model->date, g_strdup(model->stamp)};
    return heading;
}

static void heading_clear(gpointer data)
{
    struct heading *heading = data;
    g_clear_pointer(&heading->columns, g_ptr_array_unref);
    g_free(heading->stamp);
}

void heading_release(struct heading *heading)
{
    g_rc_box_release_full(heading, heading_clear);
}

struct heading *heading_renew(struct heading **heading)
{
    struct heading *old = *heading;
    *heading = heading_new(old);
    heading_release(old);
    return *heading;
}
