/* Puts assets and data together into a page. */
#include "html.h"

#include "common/output/file.h"

#include <pavcore/helpers.h>

extern const struct html_asset html_shared_assets[];

/* The policy makes sure that the page can reach nothing outside itself. */
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline' data:; style-src 'unsafe-inline'\">\n"
    "<title>pavcore</title>\n";

static void put_styles(GString *page, const struct html_asset *assets)
{
    for (const struct html_asset *asset = assets; asset->name; asset++)
        if (g_str_has_suffix(asset->name, ".css"))
            g_string_append_printf(page, "<style>\n%s</style>\n", asset->text);
}

/* An import map of data: URLs lets modules stay modules in a lone file, with no bundler. */
static void put_imports(GString *page, const struct html_asset *assets)
{
    for (const struct html_asset *asset = assets; asset->name; asset++) {
        if (!g_str_has_suffix(asset->name, ".js"))
            continue;
        g_autofree char *code = g_base64_encode((const guchar *)asset->text, strlen(asset->text));
        g_string_append_printf(page, "%s\n\"pavcore/%s\": \"data:text/javascript;base64,%s\"",
                               page->str[page->len - 1] == '{' ? "" : ",", asset->name, code);
    }
}

/* In JSON a `<` can only be inside a string. With none left, no text can end the element. */
static void put_data(GString *page, const char *json)
{
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        g_string_append_len(page, json, bracket - json);
        g_string_append(page, "\\u003c");
    }
    g_string_append(page, json);
}

void html_render(GString *page, const struct html_asset *assets, const char *main, GString *data)
{
    g_string_append(page, head);
    put_styles(page, html_shared_assets);
    put_styles(page, assets);
    g_string_append(page, "<script type=\"importmap\">{\"imports\": {");
    put_imports(page, html_shared_assets);
    put_imports(page, assets);
    g_string_append(page,
                    "\n}}</script>\n<body>\n<noscript>This page needs JavaScript.</noscript>\n"
                    "<script type=\"application/json\" id=\"data\">");
    put_data(page, g_string_append_c(data, '}')->str);
    g_string_append_printf(
        page, "</script>\n<script type=\"module\">import \"pavcore/%s\";</script>\n</html>\n",
        main);
}

int32_t html_write(struct pav_instance *self, const char *path, const struct html_asset *assets,
                   const char *main, GString *data)
{
    struct output_file file = {0};
    if (output_file_open(&file, self, path, false) != PAV_OK)
        return PAV_ERROR;
    html_render(file.text, assets, main, data);
    int32_t status = output_file_flush(&file);
    output_file_close(&file);
    return status;
}
