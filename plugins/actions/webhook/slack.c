/* A message for Slack's incoming webhooks: findings as the console shows them. */
#include "common/output/finding-text.h"
#include "common/output/frames.h"
#include "common/output/json.h"
#include "format.h"

#include <inttypes.h>

/* Slack cuts a message at 40,000 characters. */
enum { MOST_ITEMS = 20, LONGEST_ITEM = 1900, MOST_FRAMES = 8 };

/* These three start Slack's mentions and links, even with its markup switched off. */
static void put_escaped(GString *out, const char *text)
{
    size_t limit = out->len + LONGEST_ITEM;
    for (; *text && out->len < limit; text = g_utf8_next_char(text)) {
        const char *entity = *text == '&'   ? "&amp;"
                             : *text == '<' ? "&lt;"
                             : *text == '>' ? "&gt;"
                                            : NULL;
        if (entity)
            g_string_append(out, entity);
        else
            g_string_append_len(out, text, g_utf8_next_char(text) - text);
    }
    if (*text)
        g_string_append(out, "...\n");
}

static void put_item(struct webhook *webhook, GString *out, const struct pav_finding *finding)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct printout printout = {.text = text, .shows_clock = true};
    finding_put_headline(&printout, finding, webhook->self->run->origin);
    finding_put_context(&printout, finding);
    const struct pav_frames *stack =
        finding->row ? webhook->self->host->row_frames(finding->row) : NULL;
    if (stack)
        frames_put_tree(&printout, stack, "  ", MOST_FRAMES);
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    put_escaped(out, valid);
}

static void put_request(const struct webhook *webhook, GString *out, const char *items,
                        uint64_t n_omitted)
{
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "%s on %s", webhook->job, webhook->host);
    for (guint i = 0; i < webhook->tags->len; i += 2)
        g_string_append_printf(title, ", %s %s", (char *)webhook->tags->pdata[i],
                               (char *)webhook->tags->pdata[i + 1]);
    g_autofree char *valid = pav_text_printable(title->str, title->len, false);
    g_autoptr(GString) text = g_string_new(NULL);
    put_escaped(text, valid);
    g_string_append_printf(text, "\n%s", items);
    if (n_omitted > 0)
        g_string_append_printf(text, "and %" PRIu64 " more\n", n_omitted);
    json_put_syntax(out, "{\"mrkdwn\": false, \"unfurl_links\": false, \"unfurl_media\": false");
    json_put_member(out, "text", pav_text(text->str));
    json_put_syntax(out, "}\n");
}

const struct format slack_format = {
    .name = "slack",
    .most_items = MOST_ITEMS,
    .is_brief = true,
    .put_item = put_item,
    .put_request = put_request,
    .separator = "",
};
