/* Sends its input to a port on loopback as libiotrace would, and prints how many replies were 204.
 * It reads none until it has sent everything, and fails if the receiver closes before that.
 *
 *     replayer [PORT] < CAPTURE      PORT defaults to $IOTRACE_DATABASE_PORT */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char buffer[1 << 16];
    const char *port = argc > 1 ? argv[1] : getenv("IOTRACE_DATABASE_PORT");
    if (!port)
        return 2;
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(port, NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return 1;
    for (ssize_t length; (length = read(STDIN_FILENO, buffer, sizeof buffer)) > 0;)
        if (write(fd, buffer, length) != length)
            return 1;
    shutdown(fd, SHUT_WR);

    FILE *replies = fdopen(fd, "r");
    unsigned long accepted = 0;
    while (fgets(buffer, sizeof buffer, replies))
        accepted += strcmp(buffer, "HTTP/1.1 204 No Content\r\n") == 0;
    printf("%lu\n", accepted);
    return ferror(replies);
}
