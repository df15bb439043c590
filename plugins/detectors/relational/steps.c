#include "steps.h"

#include <math.h>

#define MAX_LINE_LENGTH 400

static const char *const columns[] = {"step", "line", "good", "bad", "source", "here", "edited"};

static void step_clear(void *step)
{
    g_free(((struct step *)step)->words);
}

GArray *steps_new(void)
{
    GArray *steps = g_array_new(FALSE, TRUE, sizeof(struct step));
    g_array_set_clear_func(steps, step_clear);
    return steps;
}

struct step *steps_add(GArray *steps, char *words, struct source_line place)
{
    g_array_append_vals(steps, &(struct step){words, place}, 1);
    return &g_array_index(steps, struct step, steps->len - 1);
}

static struct pav_value count_of(const struct step_line *line, enum run run)
{
    return line->is_counted ? pav_float(round(line->counts[run])) : pav_none();
}

/* With no text, only the step's own line has a row. */
static void add_rows(GArray *values, const struct step *step, const char *title,
                     const struct source_text *text)
{
    for (int shift = -STEP_MARGIN; shift <= STEP_MARGIN; shift++) {
        int64_t number = (int64_t)step->place.number + shift;
        const char *source =
            text && number >= 1 && number <= text->n_lines ? text->lines[number - 1] : NULL;
        if (!source && shift != 0)
            continue;
        const struct step_line *line = &step->lines[STEP_MARGIN + shift];
        struct pav_value shown = pav_text(source);
        shown.length = MIN(shown.length, MAX_LINE_LENGTH);
        struct pav_value row[G_N_ELEMENTS(columns)] = {
            pav_text(title),
            number > 0 ? pav_int(number) : pav_none(),
            count_of(line, GOOD),
            count_of(line, BAD),
            shown,
            pav_bool(shift == 0),
            pav_bool(line->is_edited),
        };
        g_array_append_vals(values, row, G_N_ELEMENTS(row));
    }
}

static void publish(const struct finding_builder *builder, const GArray *values)
{
    g_autofree char *name = g_strdup_printf("source-%u", builder->rank);
    g_autofree char *title = g_strdup_printf("Cause %u: from cause to symptom", builder->rank);
    struct pav_table table = {
        .size = sizeof table,
        .n_columns = G_N_ELEMENTS(columns),
        .name = name,
        .title = title,
        .view = "source",
        .columns = columns,
        .values = &g_array_index(values, struct pav_value, 0),
        .n_rows = values->len / G_N_ELEMENTS(columns),
    };
    builder->self->host->publish(builder->self, &table);
}

void steps_put(const GArray *steps, struct finding_builder *builder, gint64 built)
{
    if (steps->len == 0)
        return;
    g_autoptr(GHashTable) texts = source_texts_new();
    g_autoptr(GPtrArray) titles = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    g_string_append(builder->message, "\nFrom cause to symptom:");
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = &g_array_index(steps, struct step, i);
        g_autofree char *place = source_line_name(step->place);
        g_autofree char *line =
            place ? g_strdup_printf("%s (%s)", step->words, place) : g_strdup(step->words);
        g_string_append_printf(builder->message, "\n  %s", line);

        const struct source_text *text = place ? source_texts_get(texts, step->place.file) : NULL;
        bool is_stale = text && text->modified > built;
        g_ptr_array_add(titles,
                        g_strdup_printf("%u. %s%s", i + 1, line,
                                        is_stale ? "; the file is newer than the program" : ""));
        add_rows(values, step, titles->pdata[i], is_stale ? NULL : text);
    }
    publish(builder, values);
}
