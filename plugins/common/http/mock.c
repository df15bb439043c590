/* Stands in for a server, to give the answers that a real one cannot be made to give.
 *
 *     http-mock [ANSWER...]
 *
 * It prints its port, and gives each request the next ANSWER, repeating the last: `STATUS`,
 * `STATUS:RETRY-AFTER`, `STATUS=BODY`, `hang`, or `STATUS<BYTES`, which refuses a body of that size
 * or more with 413. Each request becomes a line of standard output, and its body a file request-N.
 * With no ANSWER it is a sink that takes everything and keeps nothing. It ends with its standard
 * input. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char **answers;
static int n_answers;
static atomic_int n_requests;

struct request {
    int number;
    FILE *body;
};

static enum MHD_Result print_pair(void *unused, enum MHD_ValueKind kind, const char *key,
                                  const char *value)
{
    printf(" [%s=%s]", key, value);
    return MHD_YES;
}

static struct request *start_request(void)
{
    struct request *request = calloc(1, sizeof *request);
    request->number = n_requests++;
    char path[32];
    snprintf(path, sizeof path, "request-%d", request->number);
    request->body = n_answers > 0 ? fopen(path, "w") : NULL;
    return request;
}

static void log_request(struct MHD_Connection *connection, const char *url, int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    flockfile(stdout);
    printf("request %d at %ld.%09ld %s", number, (long)now.tv_sec, now.tv_nsec, url);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, print_pair, NULL);
    MHD_get_connection_values(connection, MHD_HEADER_KIND, print_pair, NULL);
    printf("\n");
    fflush(stdout);
    funlockfile(stdout);
}

/* An error echoes the credentials, as a careless proxy might. */
static enum MHD_Result respond(struct MHD_Connection *connection, const char *answer, long length)
{
    while (strcmp(answer, "hang") == 0)
        pause();
    char *rest;
    int status = (int)strtol(answer, &rest, 10);
    if (*rest == '<' && length >= strtol(rest + 1, NULL, 10))
        status = MHD_HTTP_CONTENT_TOO_LARGE;
    const char *echo = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    echo = echo && status >= MHD_HTTP_BAD_REQUEST ? echo : "";
    echo = *rest == '=' ? rest + 1 : echo;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(echo), (void *)echo, MHD_RESPMEM_MUST_COPY);
    if (*rest == ':')
        MHD_add_response_header(response, "Retry-After", rest + 1);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result serve(void *unused, struct MHD_Connection *connection, const char *url,
                             const char *method, const char *version, const char *data,
                             size_t *size, void **state)
{
    struct request *request = *state;
    if (!request) {
        *state = start_request();
        return MHD_YES;
    }
    if (*size > 0) {
        if (request->body)
            fwrite(data, 1, *size, request->body);
        *size = 0;
        return MHD_YES;
    }
    const char *answer = "204";
    long length = 0;
    if (request->body) {
        length = ftell(request->body);
        fclose(request->body);
        log_request(connection, url, request->number);
        answer = answers[request->number < n_answers ? request->number : n_answers - 1];
    }
    free(request);
    return respond(connection, answer, length);
}

int main(int argc, char **argv)
{
    answers = argv + 1;
    n_answers = argc - 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD, 0, NULL,
                         NULL, serve, NULL, MHD_OPTION_SOCK_ADDR, &address,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)1 << 20, MHD_OPTION_END);
    if (!daemon)
        return 1;
    printf("%u\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
