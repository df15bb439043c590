/* Faults that a real runtime does not give on demand. The target is a shell, and the test listens
 * where its runtime would. */
#include "fixtures.h"

#include "common/dotnet/eventpipe/procfs.h"

#include "common/parse/cursor.h"

#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HEADER_SIZE = 20, STOP_TRACING = 0x0102, COLLECT_TRACING = 0x0302, SESSION_ID = 77 };
enum { REPLY_OK = 0x00, REPLY_ERROR = 0xff };

struct mock {
    struct process *target;
    const char *pid;
    int listener;
};

static int bind_socket(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    g_assert_no_errno(bind(fd, &address, sizeof address));
    return fd;
}

static struct process *start_target(void)
{
    const char *folder = format("TMPDIR=%s", keep(g_get_current_dir()));
    struct process *target =
        start_program(ARGS("env", folder, "sh", "-c", "echo ready; read -r x"));
    wait_for_text(target->out_path, "ready");
    return target;
}

static const char *socket_of(const struct process *target)
{
    return format("dotnet-diagnostic-%d-%" PRIu64 "-socket", target->pid,
                  procfs_stat(target->pid, PROCFS_START_TIME));
}

static struct mock mock_start(void)
{
    struct process *target = start_target();
    struct mock mock = {target, format("%d", target->pid), bind_socket(socket_of(target))};
    g_assert_no_errno(listen(mock.listener, 8));
    return mock;
}

/* Ends the target, and with it the run. */
static const struct outcome *mock_finish(struct mock *mock, struct process *pavcore)
{
    close(mock->listener);
    wait_for_exit(mock->target);
    return wait_for_exit(pavcore);
}

/* Returns the connection. `payload` may be NULL. */
static int mock_accept(const struct mock *mock, uint16_t command, struct cursor *payload)
{
    static uint8_t message[UINT16_MAX];
    int fd = accept4(mock->listener, NULL, NULL, SOCK_CLOEXEC);
    ssize_t size = recv(fd, message, sizeof message, 0);
    g_assert_cmpint(size, >=, HEADER_SIZE);
    g_assert_cmpstr((char *)message, ==, "DOTNET_IPC_V1");
    g_assert_cmpint(load_uint(message + 14, 2), ==, size);
    g_assert_cmphex(load_uint(message + 16, 2), ==, command);
    if (payload)
        *payload = cursor_over(message + HEADER_SIZE, (size_t)size - HEADER_SIZE);
    return fd;
}

static void reply(int fd, uint8_t kind, uint64_t value)
{
    uint8_t size = HEADER_SIZE + (kind == REPLY_OK ? 8 : 4);
    uint8_t message[HEADER_SIZE + 8] = "DOTNET_IPC_V1";
    memcpy(message + 14, (uint8_t[]){size, 0, 0xff, kind}, 4);
    memcpy(message + HEADER_SIZE, &(uint64_t){GUINT64_TO_LE(value)}, 8);
    g_assert_cmpint(send(fd, message, size, MSG_NOSIGNAL), ==, size);
}

static int accept_session(const struct mock *mock)
{
    int fd = mock_accept(mock, COLLECT_TRACING, NULL);
    reply(fd, REPLY_OK, SESSION_ID);
    return fd;
}

static void send_stream(int fd, const GByteArray *stream)
{
    g_assert_cmpint(send(fd, stream->data, stream->len, MSG_NOSIGNAL), ==, stream->len);
    close(fd);
}

static const struct outcome *serve(const char *rule, const GByteArray *stream)
{
    struct mock mock = mock_start();
    struct process *pavcore = start_pavcore("-p", mock.pid, "-r", rule);
    send_stream(accept_session(&mock), stream);
    return mock_finish(&mock, pavcore);
}

/* As a runtime does, this answers the stop only after its stream has been taken. */
static void test_two_sessions(void)
{
    struct mock mock = mock_start();
    struct process *pavcore = start_pavcore("-p", mock.pid, "-r", LARGE_ALLOCATIONS);
    int events = accept_session(&mock);
    int rundown = accept_session(&mock);
    struct cursor payload;
    int stop = mock_accept(&mock, STOP_TRACING, &payload);
    g_assert_cmpuint(cursor_u64(&payload), ==, SESSION_ID);
    send_stream(rundown, fixture_bytes("net10-live-rundown.nettrace"));
    close(stop);
    send_stream(events, fixture_bytes("net10-live-stream.nettrace"));

    const struct outcome *outcome = mock_finish(&mock, pavcore);
    assert_status(outcome, 0);
    check_large_allocations(outcome, 4);
    g_assert_cmpint(
        int_at(outcome->stats, "events", "GC/AllocationTick"), ==,
        int_at(expected_of("net10-live-stream.nettrace"), "counts", "GC/AllocationTick"));
}

static void test_only_what_is_needed(void)
{
    static const struct {
        const char *rule, *provider;
        uint64_t keywords;
        uint32_t level;
        bool rundown;
    } cases[] = {
        {"GC/Pause > 1ms", "Microsoft-Windows-DotNETRuntime", 0x1, 4},
        {"GC/AllocationTick", "Microsoft-Windows-DotNETRuntime", 0x1, 5},
        {"Exception/Start", "Microsoft-Windows-DotNETRuntime", 0x8000, 2},
        {"Contention/Start : stack", "Microsoft-Windows-DotNETRuntime", 0x4018, 4, true},
        {"My.Shop/Sold.Price > 1", "My.Shop", UINT64_MAX, 5, true},
        {"System.Runtime/EventCounters.Mean > 1", "System.Runtime", 0, 4},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct mock mock = mock_start();
        struct process *pavcore = start_pavcore("-p", mock.pid, "-r", cases[i].rule);
        struct cursor in;
        close(mock_accept(&mock, COLLECT_TRACING, &in));
        cursor_u64(&in); /* The buffer's size and the format */
        g_assert_cmpint(cursor_u8(&in), ==, cases[i].rundown);
        g_assert_cmpuint(cursor_u32(&in), ==, 1);
        g_assert_cmphex(cursor_u64(&in), ==, cases[i].keywords);
        g_assert_cmpuint(cursor_u32(&in), ==, cases[i].level);
        g_assert_cmpuint(cursor_u32(&in), ==, strlen(cases[i].provider) + 1);
        g_assert_cmpstr(keep(cursor_utf16_text(&in)), ==, cases[i].provider);
        assert_contains(mock_finish(&mock, pavcore)->err, "closed the connection");
    }
}

static void test_dropped_events(void)
{
    const struct outcome *outcome = serve("GC/Start", fixture_bytes("net10-dropped.nettrace"));
    assert_status(outcome, 0);
    g_assert_cmpint(int_at(outcome->stats, "lost"), ==, 28627);
}

static void test_stream_cut_short(void)
{
    const struct outcome *outcome =
        serve("GC/HeapStats.GenerationSize0 > 0", fixture_bytes("net10-killed.nettrace"));
    assert_contains(outcome->err, "was killed or crashed");
    g_assert_cmpuint(count_findings(outcome), ==, 28);
}

static void test_unknown_version(void)
{
    g_autoptr(GByteArray) stream = g_byte_array_new();
    g_byte_array_append(stream, (const uint8_t *)"Nettrace\0\0\0\0\7\0\0\0\0\0\0", 20);
    const struct outcome *outcome = serve("GC/Start", stream);
    assert_status(outcome, 1);
    assert_contains(outcome->err, "nettrace format version 7 is not supported");
}

static void test_refusal(void)
{
    struct mock mock = mock_start();
    struct process *pavcore = start_pavcore("-p", mock.pid, "-r", "GC/Start");
    int fd = mock_accept(&mock, COLLECT_TRACING, NULL);
    reply(fd, REPLY_ERROR, 0x80131385);
    close(fd);
    const struct outcome *outcome = mock_finish(&mock, pavcore);
    assert_status(outcome, 1);
    assert_contains(outcome->err, "error 0x80131385; pavcore needs .NET 5 or later");
}

static void test_something_else_listens(void)
{
    struct mock mock = mock_start();
    struct process *pavcore = start_pavcore("-p", mock.pid, "-r", "GC/Start");
    g_autoptr(GByteArray) answer = g_byte_array_new();
    g_byte_array_append(answer, (const uint8_t *)"HTTP/1.1 400 Bad Request", 24);
    send_stream(mock_accept(&mock, COLLECT_TRACING, NULL), answer);
    assert_contains(mock_finish(&mock, pavcore)->err, "is not a .NET runtime");
}

static void check_refused(const struct process *target, const char *message)
{
    const struct outcome *outcome = run_pavcore("-p", format("%d", target->pid), "-r", "GC/Start");
    assert_status(outcome, 1);
    assert_contains(outcome->err, message);
}

static void test_no_runtime(void)
{
    struct process *target = start_target();
    check_refused(target, "it is not a .NET process: it has no diagnostics socket");
    close(bind_socket(format("dotnet-diagnostic-%d-1-socket", target->pid)));
    check_refused(target, "is a stale socket, left by an earlier process");
    close(bind_socket(socket_of(target)));
    check_refused(target, "is a stale socket on which no runtime listens");
    wait_for_exit(target);

    const struct outcome *outcome = run_pavcore("-r", "GC/Start", "--", "true");
    assert_status(outcome, 1);
    assert_contains(outcome->err, "true is not a .NET program");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_test("/eventpipe/mock/two-sessions", test_two_sessions);
    add_test("/eventpipe/mock/only-what-is-needed", test_only_what_is_needed);
    add_test("/eventpipe/mock/dropped-events", test_dropped_events);
    add_test("/eventpipe/mock/stream-cut-short", test_stream_cut_short);
    add_test("/eventpipe/mock/unknown-version", test_unknown_version);
    add_test("/eventpipe/mock/refusal", test_refusal);
    add_test("/eventpipe/mock/something-else-listens", test_something_else_listens);
    add_test("/eventpipe/mock/no-runtime", test_no_runtime);
    return g_test_run();
}
