#include "destination.h"

#include "common/http/http.h"

/* A server may quote any part of a request, and may have escaped what lies between the words. */
static void add_secrets(struct destination *destination, const char *text)
{
    enum { SHORTEST = 3 };
    g_auto(GStrv) words = g_strsplit_set(text ? text : "", "/?&=:@;,+% ", -1);
    for (char **word = words; *word; word++)
        if (strlen(*word) >= SHORTEST)
            g_ptr_array_add(destination->secrets, g_strdup(*word));
}

static int32_t read_url(struct destination *destination, struct pav_instance *self,
                        const char *default_path)
{
    g_autofree char *url = g_strstrip(g_strdup(pav_option_text(self, "url")));
    g_autoptr(GUri) uri = strpbrk(url, " \t\r\n") ? NULL : http_parse_url(url);
    if (!uri)
        return pav_fail_option(self, "url", "write `url` as https://HOST/PATH or http://HOST/PATH");
    const char *scheme = g_uri_get_scheme(uri), *login = g_uri_get_userinfo(uri);
    const char *host = g_uri_get_host(uri), *path = g_uri_get_path(uri);
    int port = g_uri_get_port(uri);
    destination->server = g_uri_join(0, scheme, NULL, host, port, "", NULL, NULL);
    destination->url = default_path && strlen(path) <= strlen("/")
                           ? g_uri_join(G_URI_FLAGS_ENCODED, scheme, login, host, port,
                                        default_path, g_uri_get_query(uri), NULL)
                           : g_strdup(url);
    add_secrets(destination, path);
    add_secrets(destination, g_uri_get_query(uri));
    g_autofree char *plain = login ? g_uri_unescape_string(login, NULL) : NULL;
    g_autofree char *encoded = plain ? g_base64_encode((guchar *)plain, strlen(plain)) : NULL;
    add_secrets(destination, plain);
    add_secrets(destination, encoded);
    return PAV_OK;
}

static int32_t add_header(struct destination *destination, struct pav_instance *self,
                          const char *option, const char *name, const char *given)
{
    g_autofree char *value = g_strstrip(g_strdup(given));
    if (!*name || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")])
        return pav_fail_option(self, option, "a header's name has only letters, digits and `-`");
    for (const char *at = value; *at; at++)
        if (g_ascii_iscntrl(*at))
            return pav_fail_option(self, option, "the header %s has to be one line of text", name);
    g_ptr_array_add(destination->headers, g_strconcat(name, ": ", value, NULL));
    add_secrets(destination, value);
    return PAV_OK;
}

static int32_t read_headers(struct destination *destination, struct pav_instance *self)
{
    const char *name, *token = pav_option_text(self, "token");
    bool has_type = false;
    for (uint32_t i = 0; (name = pav_option_item(self, "headers", i)); i += 2) {
        if (add_header(destination, self, "headers", name,
                       pav_option_item(self, "headers", i + 1)) != PAV_OK)
            return PAV_ERROR;
        has_type |= g_ascii_strcasecmp(name, "Content-Type") == 0;
    }
    g_autofree char *bearer = g_strconcat("Bearer ", token, NULL);
    if (token && add_header(destination, self, "token", "Authorization", bearer) != PAV_OK)
        return PAV_ERROR;
    if (!has_type)
        g_ptr_array_add(destination->headers, g_strdup("Content-Type: application/json"));
    g_ptr_array_add(destination->headers, NULL);
    return PAV_OK;
}

static int longest_first(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

struct destination *destination_new(struct pav_instance *self, const char *path)
{
    struct destination *destination = g_new0(struct destination, 1);
    destination->headers = g_ptr_array_new_with_free_func(g_free);
    destination->secrets = g_ptr_array_new_with_free_func(g_free);
    if (read_url(destination, self, path) != PAV_OK || read_headers(destination, self) != PAV_OK ||
        http_check_options(self) != PAV_OK) {
        destination_free(destination);
        return NULL;
    }
    g_ptr_array_sort(destination->secrets, longest_first);
    return destination;
}

void destination_free(struct destination *destination)
{
    if (!destination)
        return;
    g_free(destination->url);
    g_free(destination->server);
    g_ptr_array_unref(destination->headers);
    g_ptr_array_unref(destination->secrets);
    g_free(destination);
}

void destination_hide_secrets(const struct destination *destination, GString *text)
{
    for (guint i = 0; i < destination->secrets->len; i++)
        g_string_replace(text, destination->secrets->pdata[i], "***", 0);
}
