#include "preload/sites/elf_image.h"

#include <string.h>

static const void *dynamic_table(const struct loaded_module *module, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        /* The loader has added the bias, unless the section is read-only. */
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (const void *)(address < module->start ? address + module->bias : address);
    }
    return NULL;
}

struct gnu_hash_table {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[]; /* then the buckets, then a word for each symbol */
};

void *image_symbol(const struct loaded_module *module, const char *name)
{
    const struct gnu_hash_table *table = dynamic_table(module, DT_GNU_HASH);
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    if (!table || !symbols || !names || !table->bucket_count)
        return NULL;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
    const uint32_t *chain = buckets + table->bucket_count;
    for (uint32_t i = buckets[hash % table->bucket_count]; i && i >= table->first_symbol; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return (void *)(module->bias + symbols[i].st_value);
        if (chain[i - table->first_symbol] & 1)
            break;
    }
    return NULL;
}

bool image_is_unversioned(const struct loaded_module *module, const Elf64_Sym *symbol)
{
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const Elf64_Versym *versions = dynamic_table(module, DT_VERSYM);
    return !versions || versions[symbol - symbols] <= VER_NDX_GLOBAL;
}

static void write_hex(char *text, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *text++ = "0123456789abcdef"[bytes[i] >> 4];
        *text++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *text = '\0';
}

void image_build_id(const struct loaded_module *module, char text[BUILD_ID_TEXT_BYTES])
{
    *text = '\0';
    for (int i = 0; i < module->segment_count; i++) {
        const Elf64_Phdr *segment = &module->segments[i];
        uintptr_t next = module->bias + segment->p_vaddr;
        uintptr_t end = next + segment->p_memsz;
        uintptr_t padding = segment->p_align == 8 ? 7 : 3;
        if (segment->p_type != PT_NOTE || next < module->start || end > module->end)
            continue;
        while (next + sizeof(Elf64_Nhdr) <= end) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)next;
            uintptr_t value = (next + sizeof *note + note->n_namesz + padding) & ~padding;
            next = (value + note->n_descsz + padding) & ~padding;
            if (next <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
                memcmp(note + 1, "GNU", sizeof "GNU") == 0 &&
                note->n_descsz <= BUILD_ID_TEXT_BYTES / 2)
                write_hex(text, (const unsigned char *)value, note->n_descsz);
        }
    }
}
