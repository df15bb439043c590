#pragma once

/* A function that is active at an address, and where it is in the source. */
struct scope {
    const char *symbol; /* Any of these may be unknown. */
    const char *file;
    unsigned line;
    const char *folder; /* The compiler's, from which a relative `definition_file` starts. */
    const char *definition_file;
    unsigned definition_line;
};
