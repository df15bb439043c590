#include "server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <pavcore/helpers.h>

enum { MOST_CLIENTS = 32, IDLE_SECONDS = 120 };
/* A flood of requests shares one page, and so costs little time and memory. */
static const int64_t PAGE_LIFE = 250 * PAV_MILLISECOND;

struct server {
    struct MHD_Daemon *daemon;
    page_writer write_page;
    void *context;
    struct MHD_Response *page;
    int64_t page_expiry;
    GQueue clients; /* The one that has gone longest without a request comes first. */
};

static struct MHD_Response *make_response(GString *text)
{
    size_t length = text->len;
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        length, g_string_free(text, FALSE), g_free);
    if (!response)
        g_error("out of memory");
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

static enum MHD_Result refuse(struct MHD_Connection *client, unsigned status)
{
    struct MHD_Response *response = make_response(g_string_new("pavcore serves GET /metrics\n"));
    MHD_add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(client, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *client, const char *path,
                              const char *method, const char *version, const char *data,
                              size_t *size, void **state)
{
    struct server *server = context;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(client, MHD_HTTP_METHOD_NOT_ALLOWED);
    if (strcmp(path, "/metrics") != 0)
        return refuse(client, MHD_HTTP_NOT_FOUND);
    if (g_queue_remove(&server->clients, client))
        g_queue_push_tail(&server->clients, client);
    if (pav_now() >= server->page_expiry) {
        GString *text = g_string_new(NULL);
        server->write_page(server->context, text);
        g_clear_pointer(&server->page, MHD_destroy_response);
        server->page = make_response(text);
        server->page_expiry = pav_now() + PAGE_LIFE;
    }
    return MHD_queue_response(client, MHD_HTTP_OK, server->page);
}

/* Clients that dawdle make way for new ones, so they cannot lock a scraper out. */
static void track_client(void *context, struct MHD_Connection *client, void **state,
                         enum MHD_ConnectionNotificationCode change)
{
    struct server *server = context;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_queue_remove(&server->clients, client);
        return;
    }
    g_queue_push_tail(&server->clients, client);
    if (server->clients.length > MOST_CLIENTS) {
        struct MHD_Connection *oldest = g_queue_pop_head(&server->clients);
        shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                 SHUT_RDWR);
    }
}

struct server *server_start(int fd, page_writer write_page, void *context)
{
    struct server *server = g_new(struct server, 1);
    *server = (struct server){.write_page = write_page, .context = context};
    /* With a channel to wake its thread, the library does not shut down the shared socket. */
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, fcntl(fd, F_DUPFD_CLOEXEC, 0), MHD_OPTION_CONNECTION_LIMIT,
        2 * MOST_CLIENTS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
        track_client, server, MHD_OPTION_END);
    if (!server->daemon)
        g_clear_pointer(&server, g_free);
    return server;
}

void server_stop(struct server *server)
{
    MHD_stop_daemon(server->daemon);
    g_clear_pointer(&server->page, MHD_destroy_response);
    g_queue_clear(&server->clients);
    g_free(server);
}
