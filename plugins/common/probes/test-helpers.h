/* What the suites of probes share. */
#pragma once

#include "harness.h"

static inline const struct outcome *watch(const char *rule, const char *program)
{
    const struct outcome *outcome = run_pavcore("-r", rule, "--", workload(program));
    assert_status(outcome, 0);
    return outcome;
}

/* One field of each finding, as "1 2 3", with "-" where it is absent. */
static inline const char *column(const struct outcome *outcome, const char *field)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count_findings(outcome); i++) {
        JsonObject *fields = json_object_get_object_member(finding_at(outcome, i), "fields");
        JsonNode *node = json_object_get_member(fields, field);
        g_string_append(text, i ? " " : "");
        if (!node)
            g_string_append(text, "-");
        else if (json_node_get_value_type(node) == G_TYPE_STRING)
            g_string_append(text, json_node_get_string(node));
        else if (json_node_get_value_type(node) == G_TYPE_DOUBLE)
            g_string_append_printf(text, "%g", json_node_get_double(node));
        else
            g_string_append_printf(text, "%" G_GINT64_FORMAT, json_node_get_int(node));
    }
    return keep(g_string_free(text, FALSE));
}

#define assert_column(outcome, field, expected)                                                    \
    g_assert_cmpstr(column(outcome, field), ==, expected)
