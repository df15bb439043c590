#include "client.h"

#include <curl/curl.h>
#include <libdeflate.h>

/* An error's body quotes every bad line in full. */
enum { BODY_KEPT = 4096, BODY_SHOWN = 300 };

struct client {
    const struct endpoint *endpoint;
    CURL *curl;
    struct credentials credentials;
    bool gzip;
    struct libdeflate_compressor *compressor;
    GByteArray *compressed;
    GString *body;
    GString *cause;
    char error[CURL_ERROR_SIZE];
};

static size_t keep_body(char *data, size_t size, size_t count, void *context)
{
    GString *body = context;
    g_string_append_len(body, data, MIN(count, BODY_KEPT - body->len));
    return count;
}

static int check_cancelled(void *cancelled, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                           curl_off_t sent)
{
    return atomic_load((const atomic_bool *)cancelled);
}

static void configure(struct client *client, const atomic_bool *cancelled)
{
    struct pav_instance *self = client->endpoint->self;
    CURL *curl = client->curl;
    g_autofree char *agent = g_strconcat("pavcore/", self->run->version, NULL);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     (long)(pav_option_int(self, "timeout") / PAV_MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client->body);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, pav_option_text(self, "cert-file"));
    curl_easy_setopt(curl, CURLOPT_SSLKEY, pav_option_text(self, "key-file"));
    if (pav_option_text(self, "ca-file")) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, pav_option_text(self, "ca-file"));
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

struct client *client_new(const struct endpoint *endpoint, const atomic_bool *cancelled)
{
    enum { FASTEST = 1 };
    struct client *client = g_new0(struct client, 1);
    client->endpoint = endpoint;
    client->curl = curl_easy_init();
    client->gzip = pav_option_bool(endpoint->self, "gzip");
    client->compressed = g_byte_array_new();
    client->body = g_string_new(NULL);
    client->cause = g_string_new(NULL);
    client->compressor = libdeflate_alloc_compressor(FASTEST);
    if (!client->curl || !client->compressor)
        g_error("out of memory");
    configure(client, cancelled);
    return client;
}

void client_free(struct client *client)
{
    curl_easy_cleanup(client->curl);
    libdeflate_free_compressor(client->compressor);
    credentials_clear(&client->credentials);
    g_byte_array_unref(client->compressed);
    g_string_free(client->body, TRUE);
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

static CURLcode perform(struct client *client, const char *url, const void *data, size_t length,
                        bool gzipped)
{
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: text/plain; charset=utf-8");
    headers = curl_slist_append(headers, "Expect:");
    if (gzipped)
        headers = curl_slist_append(headers, "Content-Encoding: gzip");
    if (client->credentials.header)
        headers = curl_slist_append(headers, client->credentials.header);
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, data);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
    g_string_truncate(client->body, 0);
    CURLcode code = curl_easy_perform(client->curl);
    curl_slist_free_all(headers);
    return code;
}

static struct reply judge_failure(struct client *client, CURLcode code)
{
    g_string_assign(client->cause, *client->error ? client->error : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        g_string_append(client->cause, " (check the name in `url`, or set `ca-file`)");
    bool hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                    code == CURLE_SSL_CERTPROBLEM || code == CURLE_URL_MALFORMAT;
    return (struct reply){hopeless ? VERDICT_MISCONFIGURED : VERDICT_UNAVAILABLE,
                          client->cause->str};
}

static enum verdict verdict_of(long status, const char *body)
{
    if (status >= 200 && status < 300)
        return VERDICT_STORED;
    if (status == 400 || status == 422)
        return VERDICT_REJECTED;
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
    if (status == 401 || status == 403)
        return " (check the token, or the username and password)";
    if (status == 404 && strstr(body, "database not found"))
        return " (create it, or set `create-database: true`)";
    return status == 404 || status / 100 == 3 ? " (check `url`, `api`, and the database or bucket)"
                                              : "";
}

static struct reply judge_answer(struct client *client)
{
    long status = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    const char *body = client->body->str;
    struct reply reply = {.verdict = verdict_of(status, body),
                          .retry_after = CLAMP(seconds, 0, G_MAXINT32) * PAV_SECOND};
    const char *dropped = strstr(body, "partial write") ? g_strrstr(body, " dropped=") : NULL;
    if (dropped)
        reply.n_rejected = g_ascii_strtoull(dropped + strlen(" dropped="), NULL, 10);

    const char *remedy = remedy_for(status, body);
    credentials_hide(&client->credentials, client->body);
    g_string_printf(client->cause, "HTTP %ld %.*s", status, BODY_SHOWN, client->body->str);
    g_string_truncate(client->cause, strlen(g_strchomp(client->cause->str)));
    reply.cause = g_string_append(client->cause, remedy)->str;
    return reply;
}

static bool lacks_database(struct client *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status == 404 && strstr(client->body->str, "database not found");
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
    CURLcode code = perform(client, endpoint->write_url, lines, length, client->gzip);
    if (code == CURLE_OK && endpoint->create_url && lacks_database(client)) {
        perform(client, endpoint->create_url, "", 0, false);
        code = perform(client, endpoint->write_url, lines, length, client->gzip);
    }
    return code == CURLE_OK ? judge_answer(client) : judge_failure(client, code);
}
