#include "client.h"

#include "common/http/http.h"

#include <libdeflate.h>

enum { BODY_SHOWN = 300 };

struct client {
    const struct endpoint *endpoint;
    struct http *http;
    struct credentials credentials;
    bool gzip;
    struct libdeflate_compressor *compressor;
    GByteArray *compressed;
    GString *cause;
};

struct client *client_new(const struct endpoint *endpoint, const atomic_bool *cancelled)
{
    enum { FASTEST = 1 };
    struct client *client = g_new0(struct client, 1);
    client->endpoint = endpoint;
    client->http = http_new(endpoint->self, cancelled);
    client->gzip = pav_option_bool(endpoint->self, "gzip");
    client->compressed = g_byte_array_new();
    client->cause = g_string_new(NULL);
    client->compressor = libdeflate_alloc_compressor(FASTEST);
    if (!client->compressor)
        g_error("out of memory");
    return client;
}

void client_free(struct client *client)
{
    http_free(client->http);
    libdeflate_free_compressor(client->compressor);
    credentials_clear(&client->credentials);
    g_byte_array_unref(client->compressed);
    g_string_free(client->cause, TRUE);
    g_free(client);
}

static void gzip_lines(struct client *client, const char *lines, size_t length)
{
    GByteArray *out = client->compressed;
    g_byte_array_set_size(out, libdeflate_gzip_compress_bound(client->compressor, length));
    g_byte_array_set_size(
        out, libdeflate_gzip_compress(client->compressor, lines, length, out->data, out->len));
}

static struct http_reply post(struct client *client, const char *url, const void *data,
                              size_t length, bool gzipped)
{
    const char *headers[4] = {"Content-Type: text/plain; charset=utf-8"}, **next = headers + 1;
    if (gzipped)
        *next++ = "Content-Encoding: gzip";
    *next = client->credentials.header;
    return http_post(client->http, url, headers, data, length);
}

/* A proxy that wants a login answers 200, with its form. */
static bool is_web_page(const struct http_reply *answer)
{
    const char *body = answer->body->str, *type = answer->type;
    if (type && g_ascii_strncasecmp(type, "text/html", strlen("text/html")) == 0)
        return strchr(body, '<') != NULL;
    return body[strspn(body, "\xef\xbb\xbf \t\r\n")] == '<';
}

/* 2.x gives this the status of bad points. */
static bool lacks_organisation(long status, const char *body)
{
    return status == 400 && strstr(body, "either orgID or org");
}

static enum verdict verdict_of(long status, const char *body)
{
    if (status >= 200 && status < 300)
        return VERDICT_STORED;
    if (status == 400 || status == 422)
        return lacks_organisation(status, body) ? VERDICT_MISCONFIGURED : VERDICT_REJECTED;
    if (status == 413)
        return VERDICT_TOO_LARGE;
    if (status == 500)
        return strstr(body, "retention policy not found") ? VERDICT_MISCONFIGURED
                                                          : VERDICT_SERVER_ERROR;
    return status == 408 || status == 429 || status > 500 ? VERDICT_UNAVAILABLE
                                                          : VERDICT_MISCONFIGURED;
}

static const char *remedy_for(long status, const char *body)
{
    if (lacks_organisation(status, body))
        return " (set `org`)";
    if (status == 401 || status == 403)
        return " (check the token, or the username and password)";
    if (status == 404 && strstr(body, "database not found"))
        return " (create it, or set `create-database: true`)";
    return status == 404 || status / 100 == 3 ? " (check `url`, `api`, and the database or bucket)"
                                              : "";
}

static struct reply judge_answer(struct client *client, const struct http_reply *answer)
{
    if (answer->failure)
        return (struct reply){answer->is_hopeless ? VERDICT_MISCONFIGURED : VERDICT_UNAVAILABLE,
                              answer->failure};
    long status = answer->status;
    const char *body = answer->body->str;
    struct reply reply = {.verdict = verdict_of(status, body), .retry_after = answer->retry_after};
    if (reply.verdict == VERDICT_STORED && is_web_page(answer)) {
        g_string_printf(client->cause,
                        "HTTP %ld with a web page, perhaps a proxy's login form, in place of a "
                        "database's answer (check `url` and the credentials)",
                        status);
        return (struct reply){VERDICT_MISCONFIGURED, client->cause->str};
    }
    const char *dropped = strstr(body, "partial write") ? g_strrstr(body, " dropped=") : NULL;
    if (dropped)
        reply.n_rejected = g_ascii_strtoull(dropped + strlen(" dropped="), NULL, 10);

    const char *remedy = remedy_for(status, body);
    credentials_hide(&client->credentials, answer->body);
    g_string_printf(client->cause, "HTTP %ld %.*s", status, BODY_SHOWN, answer->body->str);
    g_string_truncate(client->cause, strlen(g_strchomp(client->cause->str)));
    reply.cause = g_string_append(client->cause, remedy)->str;
    return reply;
}

static bool lacks_database(const struct http_reply *answer)
{
    return answer->status == 404 && strstr(answer->body->str, "database not found");
}

struct reply client_post(struct client *client, const char *lines, size_t length)
{
    const struct endpoint *endpoint = client->endpoint;
    credentials_clear(&client->credentials);
    g_autofree char *problem = credentials_read(&client->credentials, endpoint->self);
    if (problem)
        return (struct reply){VERDICT_UNAVAILABLE, g_string_assign(client->cause, problem)->str};

    if (client->gzip) {
        gzip_lines(client, lines, length);
        lines = (const char *)client->compressed->data;
        length = client->compressed->len;
    }
    struct http_reply answer = post(client, endpoint->write_url, lines, length, client->gzip);
    if (endpoint->create_url && lacks_database(&answer)) {
        post(client, endpoint->create_url, "", 0, false);
        answer = post(client, endpoint->write_url, lines, length, client->gzip);
    }
    return judge_answer(client, &answer);
}
