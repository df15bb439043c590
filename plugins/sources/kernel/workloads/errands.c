/* Work whose waits, disk requests and connections are known.
 *
 *   nap N               sleeps N times beside a busy thread, and prints its /proc schedstat
 *   disk N              with O_DIRECT, writes 64 KiB N times, and reads 8 KiB N times
 *   serve N             prints "port NUMBER", and answers N connections with 3000 bytes each
 *   call PORT SIZE      sends SIZE bytes, ends its side, and reads the answer
 *   post PORT SIZE      sends SIZE bytes, and closes at once
 *   reset PORT          prints "connected", and resets the connection when its input ends */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 64 * 1024, READ_SIZE = 8 * 1024, ANSWER_SIZE = 3000 };

static _Alignas(4096) char buffer[16 * BLOCK];

static long check(long result)
{
    if (result < 0) {
        perror("errands");
        exit(1);
    }
    return result;
}

static void *spin(void *unused)
{
    for (volatile int forever = 1; forever;)
        continue;
    return unused;
}

static void print_schedstat(void)
{
    int fd = (int)check(open("/proc/thread-self/schedstat", O_RDONLY));
    check(write(STDOUT_FILENO, buffer, check(read(fd, buffer, sizeof buffer))));
    close(fd);
}

static void *sleep_often(void *count)
{
    pthread_setname_np(pthread_self(), "napper");
    for (long i = 0; i < *(long *)count; i++)
        usleep(200);
    print_schedstat();
    return NULL;
}

static void nap(long count)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    check(sched_setaffinity(0, sizeof one, &one));
    pthread_t spinner, napper;
    pthread_create(&spinner, NULL, spin, NULL);
    pthread_create(&napper, NULL, sleep_often, &count);
    pthread_join(napper, NULL);
}

static void use_disk(long count)
{
    int fd = (int)check(open("blocks", O_RDWR | O_CREAT | O_DIRECT, 0600));
    for (long i = 0; i < count; i++)
        check(pwrite(fd, buffer, BLOCK, i * BLOCK));
    for (long i = 0; i < count; i++)
        check(pread(fd, buffer, READ_SIZE, i * BLOCK));
}

static struct sockaddr_in loopback(long port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

static void read_to_end(int fd)
{
    while (read(fd, buffer, sizeof buffer) > 0)
        continue;
}

static void serve(long count)
{
    struct sockaddr_in address = loopback(0);
    int listener = (int)check(socket(AF_INET, SOCK_STREAM, 0));
    check(bind(listener, (struct sockaddr *)&address, sizeof address));
    check(listen(listener, 16));
    check(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    printf("port %d\n", ntohs(address.sin_port));
    for (long i = 0; i < count; i++) {
        int fd = (int)check(accept(listener, NULL, NULL));
        puts("accepted");
        read_to_end(fd);
        send(fd, buffer, ANSWER_SIZE, MSG_NOSIGNAL);
        close(fd);
    }
}

static int connect_to(long port)
{
    struct sockaddr_in address = loopback(port);
    int fd = (int)check(socket(AF_INET, SOCK_STREAM, 0));
    check(connect(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

static void call(long port, long size, int reads_answer)
{
    int fd = connect_to(port);
    check(write(fd, buffer, size));
    if (reads_answer) {
        check(shutdown(fd, SHUT_WR));
        read_to_end(fd);
    }
    close(fd);
}

static void reset(long port)
{
    int fd = connect_to(port);
    puts("connected");
    read_to_end(STDIN_FILENO);
    check(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    close(fd);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    const char *mode = argc > 2 ? argv[1] : "";
    long first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    long second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    if (strcmp(mode, "nap") == 0)
        nap(first);
    else if (strcmp(mode, "disk") == 0)
        use_disk(first);
    else if (strcmp(mode, "serve") == 0)
        serve(first);
    else if (strcmp(mode, "call") == 0 || strcmp(mode, "post") == 0)
        call(first, second, strcmp(mode, "call") == 0);
    else if (strcmp(mode, "reset") == 0)
        reset(first);
    else
        return 2;
    return 0;
}
