/* The few structures of the kernel's BTF that one object refers to.
 *
 * To relocate an object, libbpf keeps two copies of all of it, and searches them for each name.
 * That would be half of the time and memory of a short run. */
#pragma once

#include <bpf/btf.h>

/* A file that holds the structures named in `local`, with the members named there. It does for
 * relocations of fields and sizes, and not of enumerators. -1 on failure. */
int trimmed_btf_open(const char *kernel_path, const struct btf *local);
