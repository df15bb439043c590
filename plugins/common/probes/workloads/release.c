/* One of two releases of a service, as a program or, with -DLIBRARY, as a library for it.
 * For each line of input it calls handle(), in the library that the line names if it does, and
 * prints a checksum and whether the function starts with a breakpoint.
 * The line `exec PATH` makes it run that program instead. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEEP __attribute__((noipa))
#else
#define KEEP __attribute__((noinline))
#endif

long handle(long request);

#if RELEASE == 1
KEEP long handle(long request)
{
    return request + 1;
}
#else
/* This lies where the first release has handle(), and goes wrong if that one's probe stays. */
KEEP static long scramble(long number)
{
    return (long)((uint64_t)number * 0x1122334455667788U >> 48);
}

KEEP long handle(long request)
{
    return scramble(request) + 2;
}
#endif

#ifndef LIBRARY
static int has_breakpoint(long (*function)(long))
{
    const volatile uint8_t *code;
    memcpy(&code, &function, sizeof code);
#ifdef __aarch64__
    return code[3] == 0xd4;
#else
    return code[0] == 0xcc;
#endif
}

int main(void)
{
    char line[4096];
    puts("ready");
    fflush(stdout);
    for (long request = 1; fgets(line, sizeof line, stdin); request++) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "exec ", strlen("exec ")) == 0)
            return execl(line + strlen("exec "), "next", (char *)NULL);
        long (*function)(long) = handle;
        void *symbol = *line ? dlsym(dlopen(line, RTLD_NOW), "handle") : NULL;
        if (symbol)
            memcpy(&function, &symbol, sizeof function);
        printf("request %ld gave %ld\n", request, function(request));
        fprintf(stderr, "request %ld %s\n", request, has_breakpoint(function) ? "probed" : "free");
        fflush(stdout);
    }
    return 0;
}
#endif
