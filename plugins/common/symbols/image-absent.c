/* Stands in for image.c in a build without libdw. */
#include "common/symbols/image.h"

struct image *image_open(const char *path, const char *symfs, GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS, "pavcore was built without libdw");
    return NULL;
}

struct image *image_open_vdso(void)
{
    return NULL;
}

void image_free(struct image *image)
{
}

const char *image_build_id(const struct image *image)
{
    return NULL;
}

const GArray *image_frames(struct image *image, uint64_t offset, const char *module)
{
    return NULL;
}

enum unwind_result image_unwind(struct image *image, uint64_t offset, struct unwinder *unwinder)
{
    return UNWIND_NO_RULE;
}

bool image_lacks_frame_pointer(struct image *image, uint64_t offset)
{
    return false;
}

bool image_name_callee(struct image *image, uint64_t return_offset, struct pav_frame *frame)
{
    return false;
}
