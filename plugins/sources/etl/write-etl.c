/* write-etl BUFFERS: prints a recording of allocation ticks with stacks, for the benchmark. */
#include "builder.h"

#include <stdio.h>
#include <stdlib.h>

enum { TICKS_PER_BUFFER = 18 };

int main(int argc, char **argv)
{
    static struct builder file;
    builder_begin_buffer(&file, 0);
    builder_add_log_header(&file);
    builder_add_process(&file, 1, "Shop.exe", "Shop.exe");
    builder_add_method(&file, 2, "Order");
    fwrite(file.bytes, BUFFER_SIZE, 1, stdout);

    uint64_t ms = 3;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        builder_begin_buffer(&file, 0);
        for (int i = 0; i < TICKS_PER_BUFFER; i++, ms++) {
            builder_add_tick(&file, ms);
            builder_add_walk(&file, ms);
        }
        fwrite(file.bytes, BUFFER_SIZE, 1, stdout);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
