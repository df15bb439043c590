#include "ipc.h"

#include "common/parse/cursor.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

static const char magic[] = "DOTNET_IPC_V1";

/* A command's set, then its number within the set. */
enum command {
    STOP_TRACING = 0x0201,
    COLLECT_TRACING_2 = 0x0203,
    RESUME_RUNTIME = 0x0401,
    REPLY_OK = 0xff00,
};

enum { HEADER_SIZE = 20, FORMAT_NETTRACE = 1 };
static const uint32_t unknown_command = 0x80131385;

static void put_uint(GByteArray *out, uint64_t number, guint size)
{
    number = GUINT64_TO_LE(number);
    g_byte_array_append(out, (const uint8_t *)&number, size);
}

static void put_text(GByteArray *out, const char *text)
{
    glong length = 0;
    g_autofree gunichar2 *units = text ? g_utf8_to_utf16(text, -1, NULL, &length, NULL) : NULL;
    guint count = units ? (guint)length + 1 : 0;
    put_uint(out, count, sizeof(uint32_t));
    for (guint i = 0; i < count; i++)
        put_uint(out, units[i], sizeof *units);
}

/* A message is far smaller than a socket's buffer, so one send takes it or none does. */
static bool send_command(int fd, enum command command, const GByteArray *payload)
{
    guint size = HEADER_SIZE + (payload ? payload->len : 0);
    if (size > UINT16_MAX) {
        errno = EMSGSIZE;
        return false;
    }
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_byte_array_append(message, (const uint8_t *)magic, sizeof magic);
    put_uint(message, size, sizeof(uint16_t));
    put_uint(message, GUINT16_SWAP_LE_BE(command), sizeof(uint16_t));
    put_uint(message, 0, sizeof(uint16_t));
    if (payload)
        g_byte_array_append(message, payload->data, payload->len);
    return send(fd, message->data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool refuse(GError **error, const char *message)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, message);
    return false;
}

static bool receive(int fd, int cancel_fd, uint8_t *buffer, size_t size, GError **error)
{
    while (size > 0) {
        struct pollfd fds[] = {{fd, POLLIN}, {cancel_fd, POLLIN}};
        if (poll(fds, G_N_ELEMENTS(fds), IPC_PATIENCE_MS) <= 0 || !fds[0].revents)
            return refuse(error, "its runtime did not answer; is the process stopped or hung?");
        ssize_t received = recv(fd, buffer, size, 0);
        if (received <= 0)
            return refuse(error, "its runtime closed the connection without an answer");
        buffer += received;
        size -= (size_t)received;
    }
    return true;
}

/* Takes exactly the reply off the connection: the stream follows it. */
static bool receive_reply(int fd, int cancel_fd, uint64_t *result, GError **error)
{
    uint8_t reply[HEADER_SIZE + sizeof *result];
    if (!receive(fd, cancel_fd, reply, HEADER_SIZE, error))
        return false;
    struct cursor in = cursor_over(reply + sizeof magic, HEADER_SIZE - sizeof magic);
    size_t size = cursor_u16(&in);
    uint16_t command = cursor_u16(&in);
    if (memcmp(reply, magic, sizeof magic) != 0 || size < HEADER_SIZE || size > sizeof reply)
        return refuse(error, "what listens on its diagnostics socket is not a .NET runtime");
    if (!receive(fd, cancel_fd, reply + HEADER_SIZE, size - HEADER_SIZE, error))
        return false;
    *result = load_uint(reply + HEADER_SIZE, size - HEADER_SIZE);
    if (GUINT16_SWAP_LE_BE(command) == REPLY_OK)
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                "its runtime refused to trace, with error 0x%08x; %s", (uint32_t)*result,
                *result == unknown_command ? "pavcore needs .NET 5 or later"
                                           : "it may have too many sessions, or be shutting down");
    return false;
}

static GByteArray *encode_request(const struct ipc_request *request)
{
    GByteArray *out = g_byte_array_new();
    put_uint(out, request->buffer_mb, sizeof(uint32_t));
    put_uint(out, FORMAT_NETTRACE, sizeof(uint32_t));
    put_uint(out, request->rundown, sizeof(uint8_t));
    put_uint(out, request->n_providers, sizeof(uint32_t));
    for (uint32_t i = 0; i < request->n_providers; i++) {
        const struct ipc_provider *provider = &request->providers[i];
        put_uint(out, provider->keywords, sizeof(uint64_t));
        put_uint(out, provider->level, sizeof(uint32_t));
        put_text(out, provider->name);
        put_text(out, provider->arguments);
    }
    return out;
}

bool ipc_collect(const struct endpoint *endpoint, const struct ipc_request *request, int cancel_fd,
                 struct ipc_session *session, GError **error)
{
    g_autoptr(GByteArray) payload = encode_request(request);
    session->fd = endpoint_connect(endpoint, error);
    if (session->fd < 0)
        return false;
    if (!send_command(session->fd, COLLECT_TRACING_2, payload))
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "its runtime did not take the request: %s", g_strerror(errno));
    else if (receive_reply(session->fd, cancel_fd, &session->id, error))
        return true;
    close(session->fd);
    return false;
}

int ipc_stop(const struct endpoint *endpoint, const struct ipc_session *session)
{
    g_autoptr(GByteArray) payload = g_byte_array_new();
    put_uint(payload, session->id, sizeof session->id);
    int fd = endpoint_connect(endpoint, NULL);
    if (fd >= 0)
        send_command(fd, STOP_TRACING, payload);
    return fd;
}

void ipc_resume(int fd)
{
    send_command(fd, RESUME_RUNTIME, NULL);
}
