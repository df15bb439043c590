/* Makes system calls whose arguments and results have names. Given a cgroup's folder, it moves
 * there after the first three of its seven calls of getppid. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_SUCH_CALL = 510, MAPPING_SIZE = 12345 };

static int connect_to_self(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    return bind(server, (struct sockaddr *)&address, size) || listen(server, 1) ||
           getsockname(server, (struct sockaddr *)&address, &size) ||
           connect(client, (struct sockaddr *)&address, size);
}

static int move_to(const char *cgroup)
{
    return chdir(cgroup) || dprintf(open("cgroup.procs", O_WRONLY), "0") < 0;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 7; i++) {
        if (i == 3 && argc > 1 && move_to(argv[1]))
            return 1;
        syscall(SYS_getppid);
    }
    syscall(NO_SUCH_CALL);
    return openat(AT_FDCWD, "/dev/null/x", O_WRONLY | O_CREAT | O_NOFOLLOW, 0600) != -1 ||
           mmap(NULL, MAPPING_SIZE, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ||
           kill(getpid(), SIGURG) || connect_to_self();
}
