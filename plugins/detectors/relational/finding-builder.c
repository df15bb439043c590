#include "finding-builder.h"

#include "figures.h"

void builder_add(struct finding_builder *builder, const char *name, struct pav_value value)
{
    g_assert(builder->n_details < BUILDER_MAX_DETAILS);
    if (value.kind != PAV_NONE)
        builder->details[builder->n_details++] = (struct pav_detail){name, NULL, value};
}

const char *builder_add_text(struct finding_builder *builder, const char *name, char *text)
{
    g_ptr_array_add(builder->texts, text);
    builder_add(builder, name, pav_text(text));
    return text;
}

struct finding_builder builder_start(struct pav_instance *self, int64_t time, const char *verdict,
                                     unsigned rank)
{
    struct finding_builder builder = {self, time, rank, g_string_new(NULL),
                                      g_ptr_array_new_with_free_func(g_free)};
    builder_add(&builder, "verdict", pav_text(verdict));
    builder_add(&builder, "rank", pav_uint(rank));
    return builder;
}

struct finding_builder builder_start_cause(struct pav_instance *self, int64_t time, unsigned rank)
{
    struct finding_builder builder = builder_start(self, time, "root_cause", rank);
    g_string_append_printf(builder.message, "Root cause %u: ", rank);
    return builder;
}

struct finding_builder builder_start_input(struct pav_instance *self, int64_t time, unsigned rank,
                                           const char *entry, double growth)
{
    struct finding_builder builder = builder_start(self, time, "more_input", rank);
    builder_add_text(&builder, "entry", g_strdup(entry));
    builder_add(&builder, "input_growth", pav_float(growth));
    g_string_append_printf(builder.message,
                           "More input, it seems: the same things were done %s times as often.\n",
                           figure(growth).text);
    return builder;
}

void builder_report(struct finding_builder *builder)
{
    struct pav_finding finding = {
        .size = sizeof finding,
        .n_details = builder->n_details,
        .details = builder->details,
        .message = builder->message->str,
        .time = builder->time,
    };
    builder->self->host->report(builder->self, NULL, 0, &finding);
    g_string_free(builder->message, TRUE);
    g_ptr_array_unref(builder->texts);
}

void relation_put_sentence(GString *out, struct described_relation relation)
{
    g_string_append_printf(out, "%s went from %s to %s.", relation.words,
                           figure_in_words(relation.means[GOOD]).text,
                           figure_in_words(relation.means[BAD]).text);
    g_free(relation.event);
    g_free(relation.reference);
    g_free(relation.words);
}

void builder_put_relation(struct finding_builder *builder, struct described_relation relation)
{
    builder_add(builder, "kind", pav_text(relation.kind));
    builder_add_text(builder, "event", g_strdup(relation.event));
    builder_add_text(builder, "reference", g_strdup(relation.reference));
    builder_add_text(builder, "relation",
                     g_strdup_printf("R(%s | %s)", relation.event, relation.reference));
    builder_add(builder, "good_mean", pav_float(relation.means[GOOD]));
    builder_add(builder, "bad_mean", pav_float(relation.means[BAD]));
    relation_put_sentence(builder->message, relation);
}

void builder_put_share(struct finding_builder *builder, double share, const char *counted,
                       const char *symptom)
{
    builder_add(builder, "share", pav_float(share));
    builder_add_text(builder, "symptom", g_strdup(symptom));
    g_string_append_printf(builder->message, "\nThat explains %.0f%% of the extra ", 100 * share);
    if (counted)
        g_string_append_printf(builder->message, "%s of %s.", counted, symptom);
    else
        g_string_append_printf(builder->message, "work; the main symptom is %s.", symptom);
}
