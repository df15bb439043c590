/* Distributions compress their DWARF, and libdw inflates all of it with zlib before the first frame
 * has a name. libdeflate takes a third of the time. Whatever is left here, libdw still does. */
#include "common/symbols/binary-private.h"

#if HAVE_LIBDEFLATE
#include <libdeflate.h>

/* No deflate stream grows by more. */
#define GREATEST_RATIO 1032

static void *unpack(const void *packed, size_t packed_size, size_t size)
{
    void *bytes = size / GREATEST_RATIO <= packed_size ? g_try_malloc(size) : NULL;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!bytes || !inflater ||
        libdeflate_zlib_decompress(inflater, packed, packed_size, bytes, size, NULL) != 0)
        g_clear_pointer(&bytes, g_free);
    libdeflate_free_decompressor(inflater);
    return bytes;
}

static void inflate_section(Elf *elf, Elf_Scn *section, GPtrArray *buffers)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
        !gelf_getchdr(section, &packing) || packing.ch_type != ELFCOMPRESS_ZLIB)
        return;
    /* Which of the two libdw asks for depends on its version. */
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *raw = elf_rawdata(section, NULL);
    size_t start = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || !raw || raw->d_size < start)
        return;
    g_autofree void *bytes =
        unpack((const char *)raw->d_buf + start, raw->d_size - start, packing.ch_size);
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    if (!bytes || !gelf_update_shdr(section, &header))
        return;
    data->d_buf = raw->d_buf = bytes;
    data->d_size = raw->d_size = packing.ch_size;
    data->d_type = raw->d_type = ELF_T_BYTE;
    g_ptr_array_add(buffers, g_steal_pointer(&bytes));
}
#endif

Dwarf *inflate_dwarf(Elf *elf, GPtrArray *buffers)
{
#if HAVE_LIBDEFLATE
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        inflate_section(elf, section, buffers);
#endif
    return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}
