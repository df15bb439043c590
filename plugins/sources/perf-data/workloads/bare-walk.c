/* Counts the samples in a perf.data and does nothing else: the limit for any reader's speed. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { DATA_SECTION_AT = 40 };

int main(int argc, char **argv)
{
    struct stat status;
    int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
    if (fd < 0 || fstat(fd, &status) != 0)
        return 1;
    const char *file = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED)
        return 1;
    struct {
        uint64_t offset, size;
    } data;
    memcpy(&data, file + DATA_SECTION_AT, sizeof data);

    unsigned long n_samples = 0;
    struct perf_event_header header;
    for (uint64_t at = data.offset; at < data.offset + data.size; at += header.size) {
        memcpy(&header, file + at, sizeof header);
        n_samples += header.type == PERF_RECORD_SAMPLE;
    }
    printf("%lu\n", n_samples);
    return 0;
}
