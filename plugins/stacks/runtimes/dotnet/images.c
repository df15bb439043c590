#include "stacks/runtimes/dotnet/images.h"

#include "common/dotnet/process.h"
#include "common/symbols/process.h"

enum { MAX_WEIGHT = 48 << 20, MAX_REGIONS = 4096 };

struct images {
    const struct pav_process *process;
    GPtrArray *regions; /* Images and, with no name, the other code that has been asked about. */
    size_t weight;
    uint64_t wanted; /* During a search. */
};

static void image_free(void *data)
{
    struct precompiled_image *image = data;
    unwind_table_free(image->table);
    g_free(image->name);
    g_free(image);
}

struct images *images_new(const struct pav_process *process)
{
    struct images *images = g_new0(struct images, 1);
    images->process = process;
    images->regions = g_ptr_array_new_with_free_func(image_free);
    return images;
}

void images_free(struct images *images)
{
    g_ptr_array_unref(images->regions);
    g_free(images);
}

static void add_if_wanted(void *context, const struct pav_mapping *mapping)
{
    struct images *images = context;
    if (images->wanted - mapping->start >= mapping->length)
        return;
    struct precompiled_image *image = g_new(struct precompiled_image, 1);
    *image = (struct precompiled_image){mapping->start, mapping->start + mapping->length};
    g_ptr_array_add(images->regions, image);
    if (!g_str_has_suffix(mapping->path, ".dll") && !strstr(mapping->path, ".dll (deleted)"))
        return;
    image->name = dotnet_path_stem(mapping->path);
    if (images->weight < MAX_WEIGHT)
        image->table = unwind_table_of_image(images->process, mapping->start);
    images->weight += unwind_table_weight(image->table);
}

static struct precompiled_image *region_at(const struct images *images, uint64_t address)
{
    for (guint i = 0; i < images->regions->len; i++) {
        struct precompiled_image *region = images->regions->pdata[i];
        if (address >= region->start && address < region->end)
            return region;
    }
    return NULL;
}

struct precompiled_image *images_peek(const struct images *images, uint64_t address)
{
    struct precompiled_image *region = region_at(images, address);
    return region && region->name ? region : NULL;
}

struct precompiled_image *images_find(struct images *images, uint64_t address)
{
    if (!region_at(images, address) && images->regions->len < MAX_REGIONS) {
        images->wanted = address;
        process_each_mapping(images->process->pid, add_if_wanted, images);
    }
    return images_peek(images, address);
}
