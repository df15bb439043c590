/* A stand-in for a server: writes SIZE bytes to /dev/null from flush_log(), until it is ended. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static int flush_log(int fd, size_t size)
{
    static char log[1 << 16];
    return size <= sizeof log && write(fd, log, size) >= 0;
}

int main(int argc, char **argv)
{
    int fd = open("/dev/null", O_WRONLY);
    /* A change of user cancels the signal with which a failed test would end it. */
    alarm(300);
    while (argc == 2 && flush_log(fd, strtoul(argv[1], NULL, 10)))
        usleep(20000);
    return 1;
}
