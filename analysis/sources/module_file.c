#include "analysis/sources/module_file.h"

#include "analysis/sources/tuning.h"
#include "analysis/support/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool module_file_read(const struct module_file *file, uint64_t position, void *to, size_t bytes)
{
    return position <= INT64_MAX &&
           pread(file->descriptor, to, bytes, (off_t)position) == (ssize_t)bytes;
}

static bool read_headers(struct module_file *file)
{
    const Elf64_Ehdr *header = &file->header;
    if (!module_file_read(file, 0, &file->header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        !header->e_phnum || header->e_phnum > MAX_ELF_HEADERS)
        return false;
    Elf64_Shdr section;
    for (size_t i = 0; i < header->e_shnum && i < MAX_ELF_HEADERS; i++)
        if (module_file_read(file, header->e_shoff + i * sizeof section, &section, sizeof section))
            file->has_symbols |= section.sh_type == SHT_SYMTAB;
    size_t bytes = header->e_phnum * sizeof *file->segments;
    file->segments = allocate_zeroed(bytes);
    return module_file_read(file, header->e_phoff, file->segments, bytes);
}

static bool spells(const char *hex, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++, hex += 2) {
        char pair[sizeof "ff"];
        snprintf(pair, sizeof pair, "%02x", bytes[i]);
        if (strncmp(hex, pair, 2) != 0)
            return false;
    }
    return !*hex;
}

static bool notes_hold(const struct module_file *file, const Elf64_Phdr *segment, const char *id)
{
    unsigned char notes[MAX_ELF_NOTE_BYTES];
    size_t end = segment->p_filesz < sizeof notes ? segment->p_filesz : sizeof notes;
    size_t padding = segment->p_align == 8 ? 7 : 3;
    if (!module_file_read(file, segment->p_offset, notes, end))
        return false;
    Elf64_Nhdr note;
    for (size_t next = 0; next + sizeof note <= end;) {
        memcpy(&note, notes + next, sizeof note);
        size_t value = (next + sizeof note + note.n_namesz + padding) & ~padding;
        next = (value + note.n_descsz + padding) & ~padding;
        if (next <= end && note.n_type == NT_GNU_BUILD_ID &&
            spells(id, notes + value, note.n_descsz))
            return true;
    }
    return false;
}

static bool is_the_same(const struct module_file *file, const struct stat *status,
                        const struct module_identity *identity)
{
    uint64_t modified_ns =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    if (!*identity->build_id)
        return (uint64_t)status->st_size == identity->bytes && modified_ns == identity->modified_ns;
    for (int i = 0; i < file->header.e_phnum; i++)
        if (file->segments[i].p_type == PT_NOTE &&
            notes_hold(file, &file->segments[i], identity->build_id))
            return true;
    return false;
}

enum obstacle module_file_open(struct module_file *file, const struct module_identity *identity)
{
    /* Merely opening a device or a pipe can have an effect, or block. */
    struct stat status;
    if (*identity->path != '/' || stat(identity->path, &status) || !S_ISREG(status.st_mode) ||
        (size_t)status.st_size < sizeof file->header)
        return MISSING;
    *file = (struct module_file){
        .descriptor = open(identity->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    if (file->descriptor < 0)
        return MISSING;
    if (read_headers(file) && is_the_same(file, &status, identity))
        return NO_OBSTACLE;
    module_file_close(file);
    return REBUILT;
}

void module_file_close(struct module_file *file)
{
    close(file->descriptor);
    free(file->segments);
}

static bool read_code(const struct module_file *file, uint64_t address, void *to, size_t bytes)
{
    for (int i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            address - segment->p_vaddr < segment->p_filesz)
            return module_file_read(file, address - segment->p_vaddr + segment->p_offset, to,
                                    bytes);
    }
    return false;
}

bool module_file_has_code(const struct module_file *file, uint64_t offset)
{
    return read_code(file, offset, &(char){0}, 1);
}

uint64_t module_file_callee(const struct module_file *file, uint64_t offset)
{
    enum {
        X86_CALL = 0xe8, /* then 32 bits of distance from the next instruction */
        ARM_CALL = 0x25, /* over 26 bits of distance from this one, in instructions */
        ARM_DISTANCE_BITS = 26
    };
    uint64_t next = offset + 1;
    uint8_t opcode = 0;
    uint32_t word = 0;
    if (!read_code(file, next - sizeof word, &word, sizeof word))
        return 0;
    if (file->header.e_machine == EM_AARCH64 && word >> ARM_DISTANCE_BITS == ARM_CALL) {
        int64_t distance =
            (int32_t)(word << (32 - ARM_DISTANCE_BITS)) / (1 << (32 - ARM_DISTANCE_BITS));
        return next + (uint64_t)(distance - 1) * sizeof word;
    }
    bool is_call = file->header.e_machine == EM_X86_64 &&
                   read_code(file, next - sizeof word - 1, &opcode, 1) && opcode == X86_CALL;
    return is_call ? next + (uint64_t)(int64_t)(int32_t)word : 0;
}
