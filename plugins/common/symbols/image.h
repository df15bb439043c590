/* A binary as stacks see it: by file offset, and with every answer remembered. In a build without
 * libdw, no image can be opened. */
#pragma once

#include <pavcore/plugin.h>

#include <glib.h>

#include "common/symbols/unwind.h"

struct image;

struct image *image_open(const char *path, const char *symfs, GError **error);
/* The running kernel's; NULL if it has none. */
struct image *image_open_vdso(void);
/* Takes NULL. */
void image_free(struct image *image);

const char *image_build_id(const struct image *image);

/* At least one struct pav_frame: any inlined functions, then their host. They last as long as the
 * image. `module` is borrowed, and is the same each time. */
const GArray *image_frames(struct image *image, uint64_t offset, const char *module);
/* Moves from a frame whose code is at `offset` to its caller. */
enum unwind_result image_unwind(struct image *image, uint64_t offset, struct unwinder *unwinder);

/* Whether the code here is known to run without a frame pointer of its own. */
bool image_lacks_frame_pointer(struct image *image, uint64_t offset);
/* Fills in the function that the call before a return address goes to, if that can be told. */
bool image_name_callee(struct image *image, uint64_t return_offset, struct pav_frame *frame);
