/* Findings as the json action writes them, in an object that says where they come from. */
#include "common/output/json.h"
#include "format.h"

#include <pavcore/helpers.h>

static void put_item(struct webhook *webhook, GString *out, const struct pav_finding *finding)
{
    records_put_finding(webhook->records, out, finding);
    g_string_truncate(out, out->len - strlen("\n"));
}

static void put_request(const struct webhook *webhook, GString *out, const char *items,
                        uint64_t n_omitted)
{
    json_put_syntax(out, "{");
    json_put_member(out, "host", pav_text(webhook->host));
    json_put_member(out, "job", pav_text(webhook->job));
    json_put_syntax(out, ", \"tags\": {");
    for (guint i = 0; i < webhook->tags->len; i += 2)
        json_put_member(out, webhook->tags->pdata[i], pav_text(webhook->tags->pdata[i + 1]));
    json_put_syntax(out, "}");
    json_put_member(out, "omitted", pav_uint(n_omitted));
    g_string_append_printf(out, ", \"findings\": [\n%s\n]}\n", items);
}

const struct format json_format = {
    .name = "json",
    .most_items = 500,
    .put_item = put_item,
    .put_request = put_request,
    .separator = ",\n",
};
