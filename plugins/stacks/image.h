/* A binary as stacks see it: by file offset, and with every answer remembered. In a build without
 * libdw, no image can be opened. */
#pragma once

#include <pavcore/plugin.h>

#include <glib.h>

#include "stacks/unwind.h"

#define IMAGE_MAX_DWARF_GIB 1

struct image;

struct image *image_new(const char *path, const char *name);
/* Takes NULL. */
void image_free(struct image *image);

/* An image that was closed may be opened again, on the same contents. */
bool image_open(struct image *image, int fd, const char *path, const char *symfs, GError **error);
/* The running kernel's; false if it has none. */
bool image_open_vdso(struct image *image);
/* Frees what was read of the file, but not the frames that were given out. */
void image_close(struct image *image);

/* The rest needs it to be open. */

const char *image_build_id(const struct image *image);
/* Reads all that naming and unwinding need, so that the file may then be overwritten. False if that
 * happened meanwhile. */
bool image_load(struct image *image);
/* Gives back the descriptor. No more callees are named. */
void image_finish_reading(struct image *image);
/* The bytes of debug information that were loaded, and whether it had too many for that. */
uint64_t image_dwarf_size(const struct image *image);
bool image_skips_dwarf(const struct image *image);

/* At least one struct pav_frame: any inlined functions, then their host. They last as long as the
 * image. */
const GArray *image_frames(struct image *image, uint64_t offset);
/* Moves from a frame whose code is at `offset` to its caller. */
enum unwind_result image_unwind(struct image *image, uint64_t offset, struct unwinder *unwinder);
/* Likewise where that finds no rule, by a guess that needs checking; see code-flow.h. */
enum unwind_result image_unwind_by_code(struct image *image, uint64_t offset,
                                        struct unwinder *unwinder);
/* Whether a signal handler returns to this offset. */
bool image_is_signal_return(struct image *image, uint64_t offset);

/* Whether the code here is known to run without a frame pointer of its own. */
bool image_lacks_frame_pointer(struct image *image, uint64_t offset);
/* Fills in the function that the call before a return address goes to, if that can be told. */
bool image_name_callee(struct image *image, uint64_t return_offset, struct pav_frame *frame);

/* For a search of the stack; see frame-search.h. */
bool image_needs_frame_pointer(struct image *image, uint64_t offset, uint64_t *least);
bool image_may_follow_call(struct image *image, uint64_t offset);
