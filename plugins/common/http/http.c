#include "common/http/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A database's error quotes every bad line in full. */
enum { BODY_KEPT = 4096 };

struct http {
    CURL *curl;
    GString *body;
    GString *failure;
    char error[CURL_ERROR_SIZE];
};

int32_t http_check_options(struct pav_instance *self)
{
    static const char *const files[] = {"ca-file", "cert-file", "key-file"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const char *path = pav_option_text(self, files[i]);
        if (path && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
            return pav_fail_option(self, files[i], "cannot read %s: %s", path, g_strerror(errno));
    }
    return PAV_OK;
}

GUri *http_parse_url(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    bool is_web = strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0;
    return is_web && g_uri_get_host(uri) && *g_uri_get_host(uri) ? g_steal_pointer(&uri) : NULL;
}

int32_t http_start(struct pav_instance *self)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    return code == CURLE_OK ? PAV_OK
                            : pav_fail(self, "cannot start libcurl: %s", curl_easy_strerror(code));
}

void http_end(void)
{
    curl_global_cleanup();
}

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

struct http *http_new(struct pav_instance *self, const atomic_bool *cancelled)
{
    struct http *http = g_new0(struct http, 1);
    http->body = g_string_new(NULL);
    http->failure = g_string_new(NULL);
    CURL *curl = http->curl = curl_easy_init();
    if (!curl)
        g_error("out of memory");
    g_autofree char *agent = g_strconcat("pavcore/", self->run->version, NULL);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                     (long)(pav_option_int(self, "timeout") / PAV_MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, http->body);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, cancelled);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, pav_option_text(self, "cert-file"));
    curl_easy_setopt(curl, CURLOPT_SSLKEY, pav_option_text(self, "key-file"));
    if (pav_option_text(self, "ca-file")) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, pav_option_text(self, "ca-file"));
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return http;
}

void http_free(struct http *http)
{
    curl_easy_cleanup(http->curl);
    g_string_free(http->body, TRUE);
    g_string_free(http->failure, TRUE);
    g_free(http);
}

static struct http_reply describe_failure(struct http *http, CURLcode code)
{
    g_string_assign(http->failure, *http->error ? http->error : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        g_string_append(http->failure, " (check the name in `url`, or set `ca-file`)");
    return (struct http_reply){
        .failure = http->failure->str,
        .is_hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                       code == CURLE_SSL_CERTPROBLEM || code == CURLE_URL_MALFORMAT,
        .body = http->body,
    };
}

static struct http_reply describe_answer(struct http *http)
{
    struct http_reply reply = {.body = http->body};
    curl_off_t seconds = 0;
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_easy_getinfo(http->curl, CURLINFO_CONTENT_TYPE, &reply.type);
    curl_easy_getinfo(http->curl, CURLINFO_RETRY_AFTER, &seconds);
    reply.retry_after = CLAMP(seconds, 0, G_MAXINT32) * PAV_SECOND;
    return reply;
}

struct http_reply http_post(struct http *http, const char *url, const char *const *headers,
                            const void *data, size_t length)
{
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    for (; *headers; headers++)
        list = curl_slist_append(list, *headers);
    curl_easy_setopt(http->curl, CURLOPT_URL, url);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDS, data);
    curl_easy_setopt(http->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
    g_string_truncate(http->body, 0);
    CURLcode code = curl_easy_perform(http->curl);
    curl_slist_free_all(list);
    return code == CURLE_OK ? describe_answer(http) : describe_failure(http, code);
}
