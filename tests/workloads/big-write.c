/* Makes one write of 128 KiB, from flush_log. */
#include <fcntl.h>
#include <unistd.h>

static int flush_log(int fd)
{
    static char log[128 * 1024];
    return write(fd, log, sizeof log) != sizeof log;
}

int main(void)
{
    return flush_log(open("/dev/null", O_WRONLY | O_CLOEXEC));
}
