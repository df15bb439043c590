#include "recording.h"

static void machine_function_free(void *data)
{
    struct machine_function *function = data;
    g_array_unref(function->marks);
    g_array_unref(function->instructions);
    g_array_unref(function->flows);
    g_array_unref(function->calls);
    g_free(function->symbol);
    g_free(function);
}

struct recording *recording_new(void)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->functions = g_ptr_array_new_with_free_func(machine_function_free);
    recording->texts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    g_ptr_array_unref(recording->functions);
    g_hash_table_unref(recording->texts);
    g_free(recording->program);
    g_free(recording->arguments);
    g_free(recording);
}

struct machine_function *recording_add_function(struct recording *recording, const char *symbol)
{
    struct machine_function *function = g_new(struct machine_function, 1);
    *function = (struct machine_function){
        .symbol = g_strdup(symbol),
        .marks = array_of(struct mark),
        .instructions = array_of(struct instruction),
        .flows = array_of(struct flow),
        .calls = array_of(struct call_site),
    };
    g_ptr_array_add(recording->functions, function);
    return function;
}

int mark_compare(const void *a, const void *b)
{
    const struct mark *left = a;
    const struct mark *right = b;
    if (left->function != right->function)
        return COMPARE(left->function, right->function);
    if (left->offset != right->offset)
        return COMPARE(left->offset, right->offset);
    return COMPARE(left->column, right->column);
}

void marks_sort(GArray *marks)
{
    g_array_sort(marks, mark_compare);
    guint kept = 0;
    FOR_ELEMENTS (struct mark, mark, marks) {
        if (kept == 0 || mark_compare(mark, &g_array_index(marks, struct mark, kept - 1)) != 0)
            g_array_index(marks, struct mark, kept++) = *mark;
    }
    g_array_set_size(marks, kept);
}
