#include "common/symbols/dwarf-sections.h"

#include <string.h>
#include <unistd.h>

#include "common/symbols/unpack.h"

#define MAX_SECTIONS 64
#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, which older headers lack. */

/* The GNU form has "ZLIB" and a big-endian size before the stream. */
static bool read_gnu_header(struct dwarf_section *section)
{
    enum { MAGIC_SIZE = 4 };
    uint8_t header[MAGIC_SIZE + sizeof section->size];
    if (section->packed_size < sizeof header ||
        pread(section->fd, header, sizeof header, (off_t)section->offset) != sizeof header ||
        memcmp(header, "ZLIB", MAGIC_SIZE) != 0)
        return false;
    memcpy(&section->size, header + MAGIC_SIZE, sizeof section->size);
    section->size = GUINT64_FROM_BE(section->size);
    section->compression = ELFCOMPRESS_ZLIB;
    section->offset += sizeof header;
    section->packed_size -= sizeof header;
    return true;
}

/* gelf_getchdr would read the whole section, and keep it. */
static bool read_compression_header(Elf *elf, struct dwarf_section *section)
{
    union {
        Elf32_Chdr narrow;
        Elf64_Chdr wide;
    } header;
    size_t size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data data = {&header, ELF_T_CHDR, EV_CURRENT, size};
    if (section->packed_size < size ||
        pread(section->fd, &header, size, (off_t)section->offset) != (ssize_t)size ||
        !gelf_xlatetom(elf, &data, &data, (unsigned)elf_getident(elf, NULL)[EI_DATA]))
        return false;
    section->size = size == sizeof header.wide ? header.wide.ch_size : header.narrow.ch_size;
    section->compression = header.narrow.ch_type;
    section->offset += size;
    section->packed_size -= size;
    return true;
}

GArray *dwarf_sections_list(const struct elf_file *file)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(struct dwarf_section));
    GElf_Shdr header;
    for (Elf_Scn *each = NULL;
         sections->len < MAX_SECTIONS && (each = elf_nextscn(file->elf, each));) {
        if (!gelf_getshdr(each, &header) || header.sh_type == SHT_NOBITS ||
            header.sh_size > file->stamp.size)
            continue;
        const char *name = elf_section_name(file->elf, &header);
        bool is_gnu = g_str_has_prefix(name, ".zdebug_");
        if (!is_gnu && !g_str_has_prefix(name, ".debug_"))
            continue;
        struct dwarf_section section = {".",      header.sh_size,   NULL,
                                        file->fd, header.sh_offset, header.sh_size};
        g_strlcat(section.name, strchr(name, 'd'), sizeof section.name);
        if (is_gnu ? read_gnu_header(&section)
                   : !(header.sh_flags & SHF_COMPRESSED) ||
                         read_compression_header(file->elf, &section))
            g_array_append_val(sections, section);
    }
    return sections;
}

void dwarf_sections_add(GArray *sections, const char *name, const void *bytes, uint64_t size)
{
    struct dwarf_section section = {.size = size, .bytes = bytes};
    g_strlcpy(section.name, name, sizeof section.name);
    if (size)
        g_array_append_val(sections, section);
}

struct dwarf_section dwarf_sections_find(const GArray *sections, const char *name)
{
    for (guint i = 0; i < sections->len; i++)
        if (g_str_equal(g_array_index(sections, struct dwarf_section, i).name, name))
            return g_array_index(sections, struct dwarf_section, i);
    return (struct dwarf_section){.bytes = ""};
}

uint64_t dwarf_sections_size(const GArray *sections)
{
    uint64_t size = 0;
    for (guint i = 0; i < sections->len; i++)
        if (!g_uint64_checked_add(&size, size,
                                  g_array_index(sections, struct dwarf_section, i).size))
            return UINT64_MAX;
    return size;
}

/* ---- The image ------------------------------------------------------------------------------- */

static bool read_fully(int fd, uint8_t *bytes, uint64_t size, uint64_t offset)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t count = pread(fd, bytes + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return false;
        done += (uint64_t)count;
    }
    return true;
}

static bool copy_contents(const struct dwarf_section *section, uint8_t *to)
{
    if (section->bytes)
        return memcpy(to, section->bytes, section->size);
    if (!section->compression)
        return read_fully(section->fd, to, section->size, section->offset);
    g_autofree uint8_t *packed = g_try_malloc(section->packed_size);
    if (!packed || !read_fully(section->fd, packed, section->packed_size, section->offset))
        return false;
    if (section->compression == COMPRESSED_WITH_ZSTD)
        return unpack_zstd(packed, section->packed_size, to, section->size);
    return section->compression == ELFCOMPRESS_ZLIB &&
           unpack_zlib(packed, section->packed_size, to, section->size);
}

/* The contents of the sections follow. */
struct layout {
    Elf64_Ehdr header;
    Elf64_Shdr sections[2 + MAX_SECTIONS]; /* The null one, that of the names, and the rest. */
    char names[1 + MAX_SECTIONS][sizeof(((struct dwarf_section *)NULL)->name)];
};

static void finish_headers(struct layout *layout, unsigned n_sections, const GElf_Ehdr *model)
{
    Elf64_Ehdr *header = &layout->header;
    *header = (Elf64_Ehdr){
        .e_type = ET_EXEC,
        .e_machine = model->e_machine,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct layout, sections),
        .e_ehsize = sizeof *header,
        .e_shentsize = sizeof *layout->sections,
        .e_shnum = (Elf64_Half)(2 + n_sections),
        .e_shstrndx = 1,
    };
    memcpy(header->e_ident, model->e_ident, sizeof header->e_ident);
    header->e_ident[EI_CLASS] = ELFCLASS64;
    layout->sections[1] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                       .sh_offset = offsetof(struct layout, names),
                                       .sh_size = sizeof layout->names};
    Elf_Data parts[] = {{header, ELF_T_EHDR, EV_CURRENT, sizeof *header},
                        {layout->sections, ELF_T_SHDR, EV_CURRENT, sizeof layout->sections}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        elf64_xlatetof(&parts[i], &parts[i], model->e_ident[EI_DATA]);
}

GBytes *dwarf_sections_pack(GArray *sections, Elf *model)
{
    GElf_Ehdr model_header;
    gsize size;
    uint8_t *image = g_size_checked_add(&size, sizeof(struct layout), dwarf_sections_size(sections))
                         ? g_try_malloc0(size)
                         : NULL;
    if (!image || !gelf_getehdr(model, &model_header)) {
        g_free(image);
        g_array_set_size(sections, 0);
        return NULL;
    }
    struct layout *layout = (struct layout *)image;
    uint64_t at = sizeof *layout;
    for (guint i = 0; i < sections->len; i++) {
        struct dwarf_section *section = &g_array_index(sections, struct dwarf_section, i);
        section->size = copy_contents(section, image + at) ? section->size : 0;
        section->bytes = image + at;
        memcpy(layout->names[1 + i], section->name, sizeof section->name);
        layout->sections[2 + i] = (Elf64_Shdr){.sh_name = (1 + i) * sizeof *layout->names,
                                               .sh_type = SHT_PROGBITS,
                                               .sh_offset = at,
                                               .sh_size = section->size,
                                               .sh_addralign = 1};
        at += section->size;
    }
    finish_headers(layout, sections->len, &model_header);
    return g_bytes_new_take(image, size);
}

struct dwarf_image dwarf_image_open(GArray *sections, Elf *model)
{
    struct dwarf_image image = {sections};
    if (sections->len && (image.bytes = dwarf_sections_pack(sections, model))) {
        image.elf =
            elf_memory((char *)g_bytes_get_data(image.bytes, NULL), g_bytes_get_size(image.bytes));
        image.dwarf = image.elf ? dwarf_begin_elf(image.elf, DWARF_C_READ, NULL) : NULL;
    }
    return image;
}

void dwarf_image_close(struct dwarf_image *image)
{
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    g_clear_pointer(&image->bytes, g_bytes_unref);
    g_clear_pointer(&image->sections, g_array_unref);
    *image = (struct dwarf_image){0};
}
