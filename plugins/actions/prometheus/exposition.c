#include "exposition.h"

#include "common/output/json.h"

#include <math.h>

char *exposition_join_labels(const GPtrArray *labels)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < labels->len; i += 2) {
        g_string_append_printf(out, "%s%s=\"", i > 0 ? "," : "", (char *)labels->pdata[i]);
        for (const char *at = labels->pdata[i + 1]; *at; at++) {
            if (*at == '"' || *at == '\\')
                g_string_append_c(out, '\\');
            g_string_append_c(out, *at);
        }
        g_string_append_c(out, '"');
    }
    return g_string_free(out, FALSE);
}

void exposition_put_family(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_put_number(GString *out, double number)
{
    if (isfinite(number))
        json_put_double(out, number);
    else
        g_string_append(out, isnan(number) ? "NaN" : number > 0 ? "+Inf" : "-Inf");
}

void exposition_put_sample(GString *out, const char *name, const char *suffix, const char *labels,
                           double value)
{
    g_string_append_printf(out, "%s%s{%s} ", name, suffix, labels);
    exposition_put_number(out, value);
    g_string_append_c(out, '\n');
}
