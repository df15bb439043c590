#include "endpoint.h"

#include "common/http/http.h"

static const char *api_of(struct pav_instance *self)
{
    const char *api = pav_option_text(self, "api");
    if (api)
        return api;
    return pav_option_text(self, "bucket") || pav_option_text(self, "org") ? "v2" : "v1";
}

/* ---- Credentials ----------------------------------------------------------------------------- */

static char *read_secret(struct pav_instance *self, const char *option, char **secret)
{
    g_autofree char *file_option = g_strconcat(option, "-file", NULL);
    const char *path = pav_option_text(self, file_option);
    const char *text = pav_option_text(self, option);
    if (path && text)
        return g_strdup_printf("give either `%s` or `%s`", option, file_option);
    g_autoptr(GError) error = NULL;
    if (!path)
        *secret = g_strdup(text);
    else if (g_file_get_contents(path, secret, NULL, &error))
        g_strstrip(*secret);
    else
        return g_strdup_printf("%s: %s", file_option, error->message);

    if (*secret && **secret == '\0')
        return g_strdup_printf("the %s is empty", option);
    for (const char *at = *secret; at && *at; at++)
        if (g_ascii_iscntrl(*at))
            return g_strdup_printf("the %s has to be one line of text", option);
    return NULL;
}

char *credentials_read(struct credentials *credentials, struct pav_instance *self)
{
    const char *api = api_of(self);
    const char *user = pav_option_text(self, "username");
    *credentials = (struct credentials){0};
    char *problem = read_secret(self, user ? "password" : "token", &credentials->secret);
    const char *secret = credentials->secret;
    if (problem || !secret)
        return problem;

    if (user) {
        g_autofree char *pair = g_strconcat(user, ":", secret, NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
        credentials->header = g_strconcat("Authorization: Basic ", encoded, NULL);
    } else {
        credentials->header = g_strconcat(
            "Authorization: ", strcmp(api, "v3") == 0 ? "Bearer " : "Token ", secret, NULL);
    }
    return NULL;
}

void credentials_hide(const struct credentials *credentials, GString *text)
{
    if (!credentials->header)
        return;
    g_string_replace(text, strrchr(credentials->header, ' ') + 1, "***", 0);
    g_string_replace(text, credentials->secret, "***", 0);
}

void credentials_clear(struct credentials *credentials)
{
    g_clear_pointer(&credentials->header, g_free);
    g_clear_pointer(&credentials->secret, g_free);
}

static int32_t check_credentials(struct pav_instance *self)
{
    bool has_user = pav_option_text(self, "username") != NULL;
    bool has_password = pav_option_text(self, "password") || pav_option_text(self, "password-file");
    if (has_user != has_password)
        return pav_fail(self, "a `username` goes with a `password` or a `password-file`");
    if (has_user && (pav_option_text(self, "token") || pav_option_text(self, "token-file")))
        return pav_fail(self, "give either a token or a username and password");

    struct credentials credentials;
    g_autofree char *problem = credentials_read(&credentials, self);
    credentials_clear(&credentials);
    return problem ? pav_fail(self, "%s", problem) : http_check_options(self);
}

/* ---- URLs ------------------------------------------------------------------------------------ */

/* Never quotes the URL, which may hold a password. */
static int32_t check_url(struct pav_instance *self, const char *url)
{
    g_autoptr(GUri) uri = http_parse_url(url);
    if (!uri)
        return pav_fail_option(self, "url", "write it as http://HOST:PORT or https://HOST:PORT");
    if (g_uri_get_userinfo(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return pav_fail_option(self, "url",
                               "give only the server's address; the database and the credentials "
                               "have options of their own");
    return PAV_OK;
}

static void add_parameter(GString *url, const char *key, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(url, "%c%s=", strchr(url->str, '?') ? '&' : '?', key);
    g_string_append_uri_escaped(url, value, NULL, FALSE);
}

static char *make_write_url(struct pav_instance *self, const char *server, const char *database)
{
    const char *api = api_of(self);
    GString *url = g_string_new(server);
    if (strcmp(api, "v1") == 0) {
        g_string_append(url, "/write");
        add_parameter(url, "db", database);
        add_parameter(url, "rp", pav_option_text(self, "retention-policy"));
    } else if (strcmp(api, "v2") == 0) {
        g_string_append(url, "/api/v2/write");
        add_parameter(url, "org", pav_option_text(self, "org"));
        add_parameter(url, "bucket", database);
    } else {
        g_string_append(url, "/api/v3/write_lp");
        add_parameter(url, "db", database);
    }
    add_parameter(url, "precision", strcmp(api, "v3") == 0 ? "nanosecond" : "ns");
    return g_string_free(url, FALSE);
}

static char *make_create_url(const char *server, const char *database)
{
    g_autoptr(GString) name = g_string_new(database);
    g_string_replace(name, "\\", "\\\\", 0);
    g_string_replace(name, "\"", "\\\"", 0);
    g_autofree char *query = g_strdup_printf("CREATE DATABASE \"%s\"", name->str);
    GString *url = g_string_new(server);
    g_string_append(url, "/query");
    add_parameter(url, "q", query);
    return g_string_free(url, FALSE);
}

int32_t endpoint_init(struct endpoint *endpoint, struct pav_instance *self)
{
    const char *url = pav_option_text(self, "url");
    const char *bucket = pav_option_text(self, "bucket");
    const char *database = pav_option_text(self, "database");
    bool creates = pav_option_bool(self, "create-database");
    if (check_url(self, url) != PAV_OK || check_credentials(self) != PAV_OK)
        return PAV_ERROR;
    if ((bucket != NULL) == (database != NULL))
        return pav_fail(self, "give either a `database` (InfluxDB 1.x and 3.x, VictoriaMetrics) or "
                              "a `bucket` (2.x)");
    if ((creates || pav_option_text(self, "retention-policy")) && strcmp(api_of(self), "v1") != 0)
        return pav_fail(self, "`create-database` and `retention-policy` are only for `api: v1`");

    size_t length = strlen(url);
    g_autofree char *server = g_strndup(url, length - (url[length - 1] == '/'));
    database = database ? database : bucket;
    endpoint->self = self;
    endpoint->write_url = make_write_url(self, server, database);
    endpoint->create_url = creates ? make_create_url(server, database) : NULL;
    return PAV_OK;
}

void endpoint_clear(struct endpoint *endpoint)
{
    g_free(endpoint->write_url);
    g_free(endpoint->create_url);
}
