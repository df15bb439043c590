/* Stands in for image.c and exports.c in a build without libdw. */
#include "stacks/exports.h"
#include "stacks/image.h"

struct image *image_new(const char *path, const char *name)
{
    return NULL;
}

void image_free(struct image *image)
{
}

bool image_open(struct image *image, int fd, const char *path, const char *symfs, GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS, "pavcore was built without libdw");
    return false;
}

bool image_open_vdso(struct image *image)
{
    return false;
}

void image_close(struct image *image)
{
}

const char *image_build_id(const struct image *image)
{
    return NULL;
}

bool image_load(struct image *image)
{
    return false;
}

void image_finish_reading(struct image *image)
{
}

uint64_t image_dwarf_size(const struct image *image)
{
    return 0;
}

bool image_skips_dwarf(const struct image *image)
{
    return false;
}

const GArray *image_frames(struct image *image, uint64_t offset)
{
    return NULL;
}

enum unwind_result image_unwind(struct image *image, uint64_t offset, struct unwinder *unwinder)
{
    return UNWIND_NO_RULE;
}

enum unwind_result image_unwind_by_code(struct image *image, uint64_t offset,
                                        struct unwinder *unwinder)
{
    return UNWIND_NO_RULE;
}

bool image_is_signal_return(struct image *image, uint64_t offset)
{
    return false;
}

bool image_lacks_frame_pointer(struct image *image, uint64_t offset)
{
    return false;
}

bool image_name_callee(struct image *image, uint64_t return_offset, struct pav_frame *frame)
{
    return false;
}

bool image_needs_frame_pointer(struct image *image, uint64_t offset, uint64_t *least)
{
    return false;
}

bool image_may_follow_call(struct image *image, uint64_t offset)
{
    return false;
}

struct exports *exports_open(const struct region *region, int32_t pid)
{
    return NULL;
}

void exports_close(struct exports *exports)
{
}

uint64_t exports_bias(const struct exports *exports)
{
    return 0;
}

uint64_t exports_find(const struct exports *exports, const char *name)
{
    return 0;
}
