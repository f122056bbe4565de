#include "analysis/sources/native.h"

#include "analysis/sources/tool.h"
#include "analysis/sources/tuning.h"
#include "analysis/sources/users_frame.h"

#include <stdlib.h>
#include <string.h>

struct frame {
    struct module_record *module; /* NULL if the trace has no row for it */
    uint64_t offset;
};

/* Reads `1+0x1a2b/2+0x3c`, as far as it has that form. */
static size_t read_frames(const struct sources *sources, const char *text, struct frame *frames)
{
    size_t count = 0;
    for (char *end = NULL; count < MAX_SITE_FRAMES; text = end + 1) {
        uint64_t number = strtoull(text, &end, 10);
        if (*end != '+')
            break;
        frames[count].module = map_find(&sources->modules, &number, sizeof number);
        frames[count++].offset = strtoull(end + 1, &end, 16);
        if (*end != '/')
            break;
    }
    return count;
}

static struct address *address_in(const struct module_record *module, uint64_t offset)
{
    return map_find(&module->addresses, &offset, sizeof offset);
}

static void want_address(struct module_record *module, uint64_t offset)
{
    if (address_in(module, offset))
        return;
    struct address *address = map_add(&module->addresses, &offset, sizeof offset, sizeof *address);
    address->offset = offset;
}

static void want_frames(const struct sources *sources, const struct site_record *site)
{
    struct frame frames[MAX_SITE_FRAMES];
    for (size_t i = 0, count = read_frames(sources, site->frames, frames); i < count; i++)
        if (frames[i].module)
            want_address(frames[i].module, frames[i].offset);
}

static void resolve_module(struct module_record *module, int64_t deadline_ms)
{
    struct module_file file;
    module->obstacle = module_file_open(&file, &module->identity);
    if (module->obstacle)
        return;
    module->has_symbols = file.has_symbols;
    struct address *address = map_first(&module->addresses);
    for (size_t calls = map_count(&module->addresses); calls--; address = map_next(address)) {
        address->is_code = module_file_has_code(&file, address->offset);
        address->callee = module_file_callee(&file, address->offset);
        if (address->callee)
            want_address(module, address->callee);
    }
    module->obstacle = addr2line(&file, &module->addresses, deadline_ms, &module->answers);
    module_file_close(&file);
}

static enum obstacle obstacle_at(const struct frame *frame)
{
    if (!frame->module || frame->module->obstacle)
        return frame->module ? frame->module->obstacle : MISSING;
    const struct address *address = address_in(frame->module, frame->offset);
    if (!address->count || !address->is_code)
        return ADDR2LINE_FAILED;
    /* With no symbols, addr2line names the nearest exported function, which may be another. */
    return frame->module->has_symbols || address->locations->line ? NO_OBSTACLE : STRIPPED;
}

static struct resolved_frame resolved(const struct frame *frame)
{
    const struct address *address = address_in(frame->module, frame->offset);
    const struct address *callee =
        address->callee ? address_in(frame->module, address->callee) : NULL;
    return (struct resolved_frame){address, callee && callee->count ? callee : NULL};
}

static bool holds(const struct resolved_frame *frame, const struct location *location)
{
    for (size_t i = 0; i < frame->address->count; i++)
        if (&frame->address->locations[i] == location)
            return true;
    return false;
}

/* Frames past one that cannot be read are not used: that one may well be the user's. */
static void resolve_site(const struct sources *sources, struct site_record *site)
{
    struct frame frames[MAX_SITE_FRAMES];
    struct resolved_frame known[MAX_SITE_FRAMES];
    struct resolved_stack stack = {.frames = known, .reads_clock = site->reads_clock};
    size_t count = read_frames(sources, site->frames, frames);
    for (; stack.count < count && !obstacle_at(&frames[stack.count]); stack.count++)
        known[stack.count] = resolved(&frames[stack.count]);

    const struct location *location = users_location(&stack, &sources->kernels);
    size_t last = 0;
    while (last < stack.count && !holds(&known[last], location))
        last++;
    if (location && strstr(location->path, ".cudafe1.cpp")) {
        site->obstacle = ADDR2LINE_FAILED; /* see first_file.h */
    } else if (location) {
        site_set_place(site, location->path, location->line, location->function);
        site->obstacle = location->line ? NO_OBSTACLE : NO_DEBUG_INFO;
    } else if (last < count) {
        site->obstacle = obstacle_at(&frames[last]);
    } else {
        site->in_library = true;
    }
    if (site->obstacle && last < count && frames[last].module)
        site->obstacle_path = frames[last].module->identity.path;
}

void native_resolve(struct sources *sources)
{
    for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
        if (site->is_wanted && site_needs_resolving(site))
            want_frames(sources, site);
    int64_t deadline_ms = tool_deadline_ms();
    for (struct module_record *next = map_first(&sources->modules); next; next = map_next(next))
        if (map_count(&next->addresses) && !next->answers)
            resolve_module(next, deadline_ms);
    for (struct site_record *site = map_first(&sources->sites); site; site = map_next(site))
        if (site->is_wanted && site_needs_resolving(site))
            resolve_site(sources, site);
}
