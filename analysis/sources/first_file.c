#include "analysis/sources/first_file.h"

#include "analysis/sources/tool.h"
#include "analysis/support/memory.h"

#include <stdlib.h>
#include <string.h>

/* File 1 is the first that has code, so its folder comes early too. */
#define FOLDERS_KEPT 64

/* One compilation unit's line table, as far as it has been read. */
struct unit {
    enum {
        IN_FOLDERS,
        IN_FILES,
        IN_STATEMENTS
    } part;
    const char *folders[FOLDERS_KEPT];
    const char *file_0, *file_1, *folder_1;
    bool is_suspect; /* some address was given file 0 */
    uint64_t address;
    uint64_t run_start; /* of code that is still in file 1, or 0 */
    bool has_begun, has_named_file;
};

static bool was_given(const struct address *address, const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *found = address->count ? strrchr(address->locations->path, '/') : NULL;
    return found && strcmp(found + 1, slash ? slash + 1 : name) == 0;
}

static char *path_of_file_1(const struct unit *unit)
{
    if (*unit->file_1 == '/')
        return copy_text(unit->file_1);
    if (*unit->folder_1 == '/' || unit->folder_1 == unit->folders[0] || !unit->folders[0])
        return format_text("%s/%s", unit->folder_1, unit->file_1);
    return format_text("%s/%s/%s", unit->folders[0], unit->folder_1, unit->file_1);
}

static void mend_run(const struct unit *unit, struct map *addresses)
{
    for (struct address *next = map_first(addresses); next; next = map_next(next))
        if (next->offset >= unit->run_start && next->offset < unit->address && !next->mended_path &&
            was_given(next, unit->file_0))
            next->locations->path = next->mended_path = path_of_file_1(unit);
}

/* `  1  2  (indirect line string, offset: 0x1e): f.h`; a folder has only the first number. Tables
 * before DWARF 5 have no entry 0. */
static void read_entry(struct unit *unit, const char *line, const struct map *addresses)
{
    char *rest = NULL;
    unsigned long number = strtoul(line, &rest, 10);
    const char *name = rest == line ? NULL : strstr(rest, "): ");
    if (!name)
        return;
    name += strlen("): ");
    unsigned long folder = strtoul(rest, NULL, 10);
    if (unit->part == IN_FOLDERS && number < FOLDERS_KEPT) {
        unit->folders[number] = name;
    } else if (unit->part == IN_FILES && number == 0) {
        unit->file_0 = name;
    } else if (unit->part == IN_FILES && number == 1 && unit->file_0 && folder < FOLDERS_KEPT) {
        unit->file_1 = name;
        unit->folder_1 = unit->folders[folder];
        for (struct address *next = map_first(addresses); next; next = map_next(next))
            unit->is_suspect |= unit->folder_1 && was_given(next, unit->file_0);
    }
}

static void read_statement(struct unit *unit, const char *line, struct map *addresses)
{
    const char *to = strstr(line, " to 0x");
    if (to)
        unit->address = strtoull(to + strlen(" to "), NULL, 16);
    unit->has_named_file |= strstr(line, "Set File Name") != NULL;
    bool ends = strstr(line, "End of Sequence");
    if (!ends && !strstr(line, "Special opcode") && !strstr(line, "Copy"))
        return;
    if (unit->run_start && (ends || unit->has_named_file)) {
        mend_run(unit, addresses);
        unit->run_start = 0;
    } else if (!unit->has_begun && !ends && !unit->has_named_file) {
        unit->run_start = unit->address; /* 0 for code that the linker dropped */
    }
    unit->has_begun = !ends;
    unit->has_named_file &= !ends;
}

void first_file_mend(const struct module_file *file, struct map *addresses, int64_t deadline_ms)
{
    char *words[] = {"readelf", "--debug-dump=rawline", TOOL_MODULE_PATH, NULL};
    char *output = NULL;
    tool_run(words, file->descriptor, file->descriptor, deadline_ms, &output);
    struct unit unit = {0};
    for (char *text = output, *line; (line = strsep(&text, "\n")) && text;) {
        if (strncmp(line, " The Directory Table", strlen(" The Directory Table")) == 0)
            unit = (struct unit){.part = IN_FOLDERS};
        else if (strncmp(line, " The File Name Table", strlen(" The File Name Table")) == 0)
            unit.part = IN_FILES;
        else if (strcmp(line, " Line Number Statements:") == 0)
            unit.part = IN_STATEMENTS;
        else if (unit.part != IN_STATEMENTS)
            read_entry(&unit, line, addresses);
        else if (unit.is_suspect)
            read_statement(&unit, line, addresses);
    }
    free(output);
}
