/* Sends the input to a connection of the libiotrace receiver, through a pair of sockets. */
#include "targets.h"

#include "sources/libiotrace/connection.h"
#include "sources/libiotrace/reader.h"

#include <sys/socket.h>
#include <unistd.h>

/* What the receiver made of the input. */
struct session {
    struct reader *reader;
    uint64_t n_accepted;
    uint64_t n_refused;
    uint64_t records;
    uint64_t bad_lines;
};

static uint64_t *find_counter(struct pav_instance *self, const char *name)
{
    struct session *session = self->state;
    return strcmp(name, "records") == 0 ? &session->records : &session->bad_lines;
}

static void ignore_message(struct pav_instance *self, uint32_t level, const char *message)
{
}

static void keep_call(void *context, const struct packed_call *call, size_t size)
{
    g_string_append_len(context, (const char *)call, (gssize)size);
}

static void take_body(void *context, char *body, size_t length)
{
    struct session *session = context;
    reader_add_body(session->reader, body, length, ++session->n_accepted);
}

static void count_refusal(void *context, const char *reason)
{
    ((struct session *)context)->n_refused++;
}

static void serve(struct connection *connection, struct session *session, int peer)
{
    char replies[4096];
    do
        connection_serve(connection, &(struct server_client){session, take_body, count_refusal});
    while (read(peer, replies, sizeof replies) > 0);
}

static void send_in_pieces(struct session *session, const char *bytes, size_t size, size_t piece)
{
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends));
    struct connection *connection = connection_new(ends[0], "demo-token");
    for (size_t sent = 0; sent < size;) {
        ssize_t length = write(ends[1], bytes + sent, MIN(piece, size - sent));
        g_assert_cmpint(length, >, 0);
        sent += length;
        serve(connection, session, ends[1]);
        g_assert(!connection->ended); /* Closing would kill a traced program. */
    }
    shutdown(ends[1], SHUT_WR);
    serve(connection, session, ends[1]);
    g_assert(connection->ended && !connection_owes_replies(connection));
    connection_free(connection);
    close(ends[1]);
}

static struct session receive(GString *calls, const char *bytes, size_t size, size_t piece)
{
    static const struct pav_host host = {.log = ignore_message, .counter = find_counter};
    static const struct pav_run run = {.flags = PAV_RUN_LIVE};
    struct session session = {0};
    struct pav_instance self = {.host = &host, .run = &run, .state = &session};
    struct decoder decoder = {0};
    decoder_init(&decoder);
    session.reader = reader_new(&self, &decoder, keep_call, calls);
    reader_set_place(session.reader, "request ");
    send_in_pieces(&session, bytes, size, piece);
    g_clear_pointer(&session.reader, reader_free);
    decoder_clear(&decoder);
    return session;
}

/* Good requests have to give the same calls, wherever the network splits them. */
void fuzz_receiver(const char *path)
{
    enum { LARGEST_PIECE = 16384, MOST_PIECES = 23 };
    g_autofree char *bytes = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    g_autoptr(GString) calls = g_string_new(NULL);
    g_autoptr(GString) split_calls = g_string_new(NULL);
    struct session whole = receive(calls, bytes, size, LARGEST_PIECE);
    struct session split = receive(split_calls, bytes, size, 1 + size / (2 + size % MOST_PIECES));
    if (whole.n_refused > 0 || split.n_refused > 0)
        return;
    g_assert_cmpuint(split.n_accepted, ==, whole.n_accepted);
    g_assert_cmpuint(split.bad_lines, ==, whole.bad_lines);
    g_assert_true(g_string_equal(split_calls, calls));
}
