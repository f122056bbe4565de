#include "analysis/sources/addr2line.h"

#include "analysis/sources/first_file.h"
#include "analysis/sources/tool.h"
#include "analysis/support/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A file and not a pipe, so that neither side waits for the other. -1 on failure. */
static int write_questions(const struct map *addresses)
{
    int file = memfd_create("addresses", MFD_CLOEXEC);
    bool written = file >= 0;
    for (struct address *next = map_first(addresses); next && written; next = map_next(next))
        written = dprintf(file, "0x%" PRIx64 "\n", next->offset) > 0;
    if (written && lseek(file, 0, SEEK_SET) == 0)
        return file;
    if (file >= 0)
        close(file);
    return -1;
}

/* `place` is `PATH:LINE`, perhaps with ` (discriminator N)`, and has `?` for what is unknown. */
static void add_location(struct address *address, const char *function, char *place)
{
    struct location location = {.function = strcmp(function, "??") == 0 ? "" : function,
                                .path = ""};
    char *colon = strrchr(place, ':');
    int64_t line = colon ? strtoll(colon + 1, NULL, 10) : 0;
    if (line > 0 && strncmp(place, "??", 2) != 0) {
        *colon = '\0';
        location.path = place;
        location.line = line;
    }
    address->locations = make_room(address->locations, address->count, sizeof location);
    address->locations[address->count++] = location;
}

/* Each address comes back on a line, followed by two lines for each location. */
static bool parse(char *text, struct map *addresses)
{
    struct address *address = NULL;
    struct address *next = map_first(addresses);
    for (char *line; (line = strsep(&text, "\n")) && text;) {
        if (next && strncmp(line, "0x", 2) == 0 && strtoull(line, NULL, 16) == next->offset) {
            address = next;
            next = map_next(next);
        } else if (address) {
            add_location(address, line, strsep(&text, "\n"));
        }
    }
    return !next && address && address->count;
}

/* LLVM's comes first, since GNU's needs mending. */
enum obstacle addr2line(const struct module_file *file, struct map *addresses, int64_t deadline_ms,
                        char **output)
{
    char *words[] = {"llvm-addr2line", "-a", "-f", "-i", "-C", "-e", TOOL_MODULE_PATH, NULL};
    int questions = write_questions(addresses);
    if (questions < 0)
        return ADDR2LINE_FAILED;
    enum tool_result result = tool_run(words, file->descriptor, questions, deadline_ms, output);
    bool is_gnu = result == TOOL_ABSENT;
    if (is_gnu) {
        words[0] = "addr2line";
        result = tool_run(words, file->descriptor, questions, deadline_ms, output);
    }
    close(questions);
    if (result != TOOL_FINISHED || !parse(*output, addresses))
        return result == TOOL_ABSENT ? NO_ADDR2LINE : ADDR2LINE_FAILED;
    if (is_gnu)
        first_file_mend(file, addresses, deadline_ms);
    return NO_OBSTACLE;
}
