/* Loads the BPF objects that were compiled into pavcore, and says why the kernel refuses one.
 * Everything is held by descriptors, so nothing outlasts the process. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>
#include <stdbool.h>

/* An ELF object, from `bpf_images` in meson.build. */
struct ebpf_image {
    const char *name;
    const void *bytes;
    size_t size;
};

/* Whether this process can load tracing programs. The error gives the cause and the remedy. It
 * changes nothing, so it may be asked while planning. */
bool ebpf_check(GError **error);
/* The cause and the remedy for an errno of bpf(2). To be freed. */
char *ebpf_explain(int cause);
/* Sets the error to "cannot ACTION: ..." from errno, and returns false. */
bool ebpf_fail(GError **error, const char *action);

/* Maps and programs may be adjusted between these two. Close the object with bpf_object__close. */
struct bpf_object *ebpf_open(const struct ebpf_image *image, GError **error);
bool ebpf_load(struct bpf_object *object, GError **error);
/* As ebpf_open, for a quicker load; see trimmed-btf.h. Close `*btf_fd`, unless it is -1, after
 * that. */
struct bpf_object *ebpf_open_trimmed(const struct ebpf_image *image, int *btf_fd, GError **error);
/* Before loading: whether the program of this name is to be loaded. */
void ebpf_choose(struct bpf_object *object, const char *program, bool is_wanted);
/* Before loading: has the object use a map that exists already, in place of its own. */
bool ebpf_share_map(struct bpf_object *object, const char *map, int fd, GError **error);

/* An array of struct bpf_link, which detaches them as it is emptied or freed. */
GPtrArray *ebpf_links_new(void);
/* Attaches every loaded program whose section names a tracepoint, in the order of the source. */
bool ebpf_attach(struct bpf_object *object, GPtrArray *links, GError **error);
/* Runs a loaded iterator that writes nothing, to its end. */
bool ebpf_iterate(struct bpf_program *program, GError **error);
/* How often the kernel has skipped one of the object's programs, since that was running already on
 * the same CPU. */
uint64_t ebpf_count_skipped(const struct bpf_object *object);
uint64_t ebpf_count_skipped_by_fd(int program);
