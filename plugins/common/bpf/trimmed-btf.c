#include "trimmed-btf.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct trimmer {
    GPtrArray *types; /* The kernel's, by id. */
    const char *strings;
    GHashTable *structures, *members; /* The sets of the names that are wanted. */
    GHashTable *copies;               /* Their ids, by the kernel's type. */
    struct btf *result;
};

/* ---- Reading --------------------------------------------------------------------------------- */

/* From Linux 6.16 on it can be mapped, which costs nothing. */
static GBytes *read_kernel(const char *path)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    char *contents;
    gsize size;
    if (mapped)
        return g_mapped_file_get_bytes(mapped);
    return g_file_get_contents(path, &contents, &size, NULL) ? g_bytes_new_take(contents, size)
                                                             : NULL;
}

/* What follows a type's header; -1 for a kind that is not known. */
static ssize_t size_of_details(const struct btf_type *type)
{
    static const uint8_t once[NR_BTF_KINDS] = {[BTF_KIND_INT] = sizeof(uint32_t),
                                               [BTF_KIND_ARRAY] = sizeof(struct btf_array),
                                               [BTF_KIND_VAR] = sizeof(struct btf_var),
                                               [BTF_KIND_DECL_TAG] = sizeof(struct btf_decl_tag)};
    static const uint8_t each[NR_BTF_KINDS] = {[BTF_KIND_STRUCT] = sizeof(struct btf_member),
                                               [BTF_KIND_UNION] = sizeof(struct btf_member),
                                               [BTF_KIND_ENUM] = sizeof(struct btf_enum),
                                               [BTF_KIND_ENUM64] = sizeof(struct btf_enum64),
                                               [BTF_KIND_FUNC_PROTO] = sizeof(struct btf_param),
                                               [BTF_KIND_DATASEC] = sizeof(struct btf_var_secinfo)};
    uint16_t kind = btf_kind(type);
    return kind < NR_BTF_KINDS ? once[kind] + (ssize_t)each[kind] * btf_vlen(type) : -1;
}

static bool index_types(struct trimmer *trimmer, GBytes *bytes)
{
    const struct btf_header *header = g_bytes_get_data(bytes, NULL);
    if (g_bytes_get_size(bytes) < sizeof *header || header->magic != BTF_MAGIC)
        return false;
    const char *body = (const char *)header + header->hdr_len;
    const char *at = body + header->type_off, *end = at + header->type_len;
    trimmer->strings = body + header->str_off;
    g_ptr_array_add(trimmer->types, NULL); /* void */
    while (at < end) {
        ssize_t size = size_of_details((const struct btf_type *)at);
        if (size < 0)
            return false;
        g_ptr_array_add(trimmer->types, (void *)at);
        at += sizeof(struct btf_type) + size;
    }
    return at == end;
}

/* A name may end in "___" and a flavour. */
static void want(GHashTable *names, const char *name)
{
    const char *flavour = strstr(name, "___");
    g_hash_table_add(names, flavour ? g_strndup(name, flavour - name) : g_strdup(name));
}

static void list_wanted(struct trimmer *trimmer, const struct btf *local)
{
    want(trimmer->members, ""); /* One without a name may hold any. */
    for (uint32_t id = 1; id < btf__type_cnt(local); id++) {
        const struct btf_type *type = btf__type_by_id(local, id);
        if (btf_is_composite(type) && type->name_off)
            want(trimmer->structures, btf__name_by_offset(local, type->name_off));
        for (uint32_t i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
            want(trimmer->members, btf__name_by_offset(local, btf_members(type)[i].name_off));
    }
}

/* ---- Copying --------------------------------------------------------------------------------- */

static int copy_type(struct trimmer *trimmer, uint32_t id);

/* A structure's fields have to be added straight after it, so their types come first. */
static int copy_composite(struct trimmer *trimmer, const struct btf_type *type)
{
    const struct btf_member *members = btf_members(type);
    g_autofree int *ids = g_new0(int, btf_vlen(type));
    for (uint32_t i = 0; i < btf_vlen(type); i++)
        if (g_hash_table_contains(trimmer->members, trimmer->strings + members[i].name_off))
            ids[i] = copy_type(trimmer, members[i].type);
    int id = (btf_is_struct(type) ? btf__add_struct : btf__add_union)(
        trimmer->result, trimmer->strings + type->name_off, type->size);
    for (uint32_t i = 0; i < btf_vlen(type) && id > 0; i++)
        if (ids[i] > 0)
            btf__add_field(trimmer->result, trimmer->strings + members[i].name_off, ids[i],
                           btf_member_bit_offset(type, i), btf_member_bitfield_size(type, i));
    return id;
}

static int copy_anew(struct trimmer *trimmer, const struct btf_type *type)
{
    const char *name = trimmer->strings + type->name_off;
    if (btf_is_composite(type))
        return copy_composite(trimmer, type);
    if (btf_is_mod(type) || btf_is_typedef(type))
        return copy_type(trimmer, type->type);
    if (btf_is_ptr(type))
        return btf__add_ptr(trimmer->result, 0);
    if (btf_is_int(type))
        return btf__add_int(trimmer->result, name, type->size, btf_int_encoding(type));
    if (btf_is_any_enum(type))
        return btf__add_enum(trimmer->result, name, type->size);
    if (!btf_is_array(type))
        return -1;
    int index = copy_type(trimmer, btf_array(type)->index_type);
    int element = copy_type(trimmer, btf_array(type)->type);
    return btf__add_array(trimmer->result, index, element, btf_array(type)->nelems);
}

/* Returns the copy's id, which is not positive if there is none. */
static int copy_type(struct trimmer *trimmer, uint32_t id)
{
    void *type = trimmer->types->pdata[id];
    if (type && !g_hash_table_contains(trimmer->copies, type))
        g_hash_table_insert(trimmer->copies, type, GINT_TO_POINTER(copy_anew(trimmer, type)));
    return GPOINTER_TO_INT(g_hash_table_lookup(trimmer->copies, type));
}

static int save(const struct btf *btf)
{
    uint32_t size;
    const void *bytes = btf__raw_data(btf, &size);
    int fd = bytes ? memfd_create("btf", MFD_CLOEXEC) : -1;
    if (fd < 0 || write(fd, bytes, size) == (ssize_t)size)
        return fd;
    close(fd);
    return -1;
}

int trimmed_btf_open(const char *kernel_path, const struct btf *local)
{
    g_autoptr(GBytes) kernel = read_kernel(kernel_path);
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    g_autoptr(GHashTable) structures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    struct trimmer trimmer = {types, NULL, structures, members, copies};
    if (!kernel || !local || !index_types(&trimmer, kernel) || !(trimmer.result = btf__new_empty()))
        return -1;
    list_wanted(&trimmer, local);
    btf__set_pointer_size(trimmer.result, sizeof(void *));
    for (guint id = 1; id < types->len; id++) {
        const struct btf_type *type = types->pdata[id];
        if (btf_is_composite(type) &&
            g_hash_table_contains(structures, trimmer.strings + type->name_off))
            copy_type(&trimmer, id);
    }
    int fd = save(trimmer.result);
    btf__free(trimmer.result);
    return fd;
}
