#include "connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 128 * 1024,
    WRITE_SIZE = 32 * 1024,
    MAX_HEADER = 4096,
    MAX_BODY = 16 * 1024 * 1024,
    MAX_REPLIES_OWED = 4 * 1024 * 1024, /* A client so far behind is not reading them at all. */
    IDLE_BODY = 64 * 1024,
};

enum reply { ACCEPTED, CONTINUE, MALFORMED, UNAUTHORISED, TOO_LARGE };

#define EMPTY_REPLY(status) "HTTP/1.1 " status "\r\nContent-Length: 0\r\n\r\n"

static const struct {
    const char *text;
    const char *refusal;
} replies[] = {
    [ACCEPTED] = {"HTTP/1.1 204 No Content\r\n\r\n"},
    [CONTINUE] = {"HTTP/1.1 100 Continue\r\n\r\n"},
    [MALFORMED] = {EMPTY_REPLY("400 Bad Request"), "it is not valid HTTP"},
    [UNAUTHORISED] = {EMPTY_REPLY("401 Unauthorized"),
                      "its token is wrong; IOTRACE_INFLUX_TOKEN has to match the `token` option"},
    [TOO_LARGE] = {EMPTY_REPLY("413 Content Too Large"), "its body is larger than 16 MiB"},
};

static void reply(struct connection *connection, enum reply kind)
{
    if (connection->replies->len < MAX_REPLIES_OWED)
        g_byte_array_append(connection->replies, &(guint8){kind}, 1);
    if (replies[kind].refusal)
        connection->client->refuse(connection->client->context, replies[kind].refusal);
}

/* Takes as long wherever the two differ. */
static bool is_token(const char *given, const char *token)
{
    size_t length = strlen(token);
    if (strlen(given) != length)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= given[i] ^ token[i];
    return difference == 0;
}

static bool starts_with_any_case(const char *text, const char *start)
{
    return g_ascii_tolower(text[0]) == start[0] &&
           g_ascii_strncasecmp(text, start, strlen(start)) == 0;
}

static void end_header(struct connection *connection)
{
    const char *header = connection->header->str;
    if (connection->token && (starts_with_any_case(header, "authorization:token ") ||
                              starts_with_any_case(header, "authorization:bearer ")))
        connection->authorised = is_token(strchr(header, ' ') + 1, connection->token);
    else if (starts_with_any_case(header, "expect:100-continue"))
        reply(connection, CONTINUE);
    g_string_truncate(connection->header, 0);
    connection->in_value = false;
}

static int on_message_begin(http_parser *parser)
{
    struct connection *connection = parser->data;
    g_string_truncate(connection->header, 0);
    g_string_truncate(connection->body, 0);
    connection->in_value = connection->too_large = false;
    connection->authorised = !connection->token;
    return 0;
}

static int on_header_field(http_parser *parser, const char *text, size_t length)
{
    struct connection *connection = parser->data;
    if (connection->in_value)
        end_header(connection);
    if (connection->header->len < MAX_HEADER)
        g_string_append_len(connection->header, text, (gssize)length);
    return 0;
}

static int on_header_value(http_parser *parser, const char *text, size_t length)
{
    struct connection *connection = parser->data;
    if (!connection->in_value)
        g_string_append_c(connection->header, ':');
    connection->in_value = true;
    if (connection->header->len < MAX_HEADER)
        g_string_append_len(connection->header, text, (gssize)length);
    return 0;
}

static int on_headers_complete(http_parser *parser)
{
    end_header(parser->data);
    return 0;
}

static int on_body(http_parser *parser, const char *text, size_t length)
{
    struct connection *connection = parser->data;
    connection->too_large |= connection->body->len + length > MAX_BODY;
    if (connection->authorised && !connection->too_large)
        g_string_append_len(connection->body, text, (gssize)length);
    return 0;
}

static int on_message_complete(http_parser *parser)
{
    struct connection *connection = parser->data;
    GString *body = connection->body;
    if (!connection->authorised || connection->too_large) {
        reply(connection, connection->authorised ? TOO_LARGE : UNAUTHORISED);
    } else {
        connection->client->take(connection->client->context, body->str, body->len);
        reply(connection, ACCEPTED);
    }
    if (body->allocated_len > IDLE_BODY) {
        g_string_free(body, TRUE);
        connection->body = g_string_new(NULL);
    }
    return 0;
}

static void restart_parser(struct connection *connection)
{
    http_parser_init(&connection->parser, HTTP_REQUEST);
    connection->parser.data = connection;
}

static void parse(struct connection *connection, const char *at, const char *end)
{
    static const http_parser_settings settings = {
        .on_message_begin = on_message_begin,
        .on_header_field = on_header_field,
        .on_header_value = on_header_value,
        .on_headers_complete = on_headers_complete,
        .on_body = on_body,
        .on_message_complete = on_message_complete,
    };
    while (at < end) {
        if (connection->astray && !(at = memmem(at, end - at, "POST /", strlen("POST /"))))
            return;
        size_t parsed = http_parser_execute(&connection->parser, &settings, at, end - at);
        connection->astray = HTTP_PARSER_ERRNO(&connection->parser) != HPE_OK;
        if (connection->astray) {
            reply(connection, MALFORMED);
            restart_parser(connection);
        }
        at += MAX(parsed, 1);
    }
}

static void receive(struct connection *connection)
{
    char buffer[READ_SIZE];
    ssize_t length = recv(connection->fd, buffer, sizeof buffer, 0);
    if (length > 0) {
        parse(connection, buffer, buffer + length);
    } else if (length == 0 || (errno != EAGAIN && errno != EINTR)) {
        connection->ended = true;
        if (!connection->astray &&
            http_parser_execute(&connection->parser, &(http_parser_settings){0}, NULL, 0) != 0)
            connection->client->refuse(connection->client->context,
                                       "the connection closed in the middle of it");
    }
}

static void format_replies(struct connection *connection)
{
    GByteArray *owed = connection->replies;
    while (connection->n_replied < owed->len && connection->output->len < WRITE_SIZE)
        g_string_append(connection->output, replies[owed->data[connection->n_replied++]].text);
    if (connection->n_replied > owed->len / 2) {
        g_byte_array_remove_range(owed, 0, connection->n_replied);
        connection->n_replied = 0;
    }
}

bool connection_owes_replies(const struct connection *connection)
{
    return connection->output->len > 0 || connection->n_replied < connection->replies->len;
}

void connection_serve(struct connection *connection, const struct server_client *client)
{
    connection->client = client;
    if (!connection->ended)
        receive(connection);
    while (connection_owes_replies(connection)) {
        GString *output = connection->output;
        format_replies(connection);
        ssize_t sent = send(connection->fd, output->str, output->len, MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        /* After any other failure there is nobody to reply to, but perhaps more to read. */
        g_string_erase(output, 0, sent < 0 ? (gssize)output->len : sent);
    }
}

struct connection *connection_new(int fd, const char *token)
{
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){
        .fd = fd,
        .token = token,
        .header = g_string_new(NULL),
        .body = g_string_new(NULL),
        .replies = g_byte_array_new(),
        .output = g_string_new(NULL),
    };
    restart_parser(connection);
    return connection;
}

void connection_free(struct connection *connection)
{
    close(connection->fd);
    g_string_free(connection->header, TRUE);
    g_string_free(connection->body, TRUE);
    g_byte_array_unref(connection->replies);
    g_string_free(connection->output, TRUE);
    g_free(connection);
}
