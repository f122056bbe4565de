#include "analysis/sources/site_records.h"

#include "analysis/sources/addr2line.h"
#include "analysis/support/containers.h"
#include "analysis/support/utf8.h"

/* The value of a key, decoded; or "". The caller frees it. */
static char *value_of(const char *detail, const char *key)
{
    return row_detail(&(struct row){.detail = detail}, key);
}

/* 0 if absent or not a number. A file's time has more digits than row_detail_number takes. */
static uint64_t number_of(const char *detail, const char *key)
{
    char *text = value_of(detail, key);
    char *end = NULL;
    uint64_t number = strtoull(text, &end, 10);
    number = *end || number > INT64_MAX ? 0 : number;
    free(text);
    return number;
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

/* Drops `.` and `folder/..`, by which compilers spell one file in several ways. */
static char *plain_path(const char *path)
{
    char *plain = copy_text(path);
    char *end = plain;
    for (const char *part = path; *part;) {
        size_t length = strcspn(part, "/");
        length += part[length] == '/';
        bool can_rise = *plain == '/' && end > plain + 1;
        if (can_rise && strncmp(part, "../", strlen("../")) == 0) {
            for (end--; end[-1] != '/';)
                end--;
        } else if (part == path || (*part != '/' && strncmp(part, "./", strlen("./")) != 0)) {
            end = mempcpy(end, part, length);
        }
        part += length;
    }
    *end = '\0';
    return plain;
}

static char *as_utf8(const char *text)
{
    return utf8_is_valid(text) ? copy_text(text) : utf8_printable(text);
}

void site_set_place(struct site_record *site, const char *path, int64_t line, const char *function)
{
    char *plain = plain_path(path);
    replace(&site->path, as_utf8(plain));
    replace(&site->function, as_utf8(function));
    site->line = *path ? line : 0;
    free(plain);
}

bool site_needs_resolving(const struct site_record *site)
{
    return *site->frames && !site->is_stored && !site->in_library;
}

struct site_record *site_records_obtain(struct sources *sources, const char *cell)
{
    struct site_record *site = map_find(&sources->sites, cell, strlen(cell) + 1);
    if (site)
        return site;
    site = map_add(&sources->sites, cell, strlen(cell) + 1, sizeof *site);
    site->cell = copy_text(cell);
    site->frames = copy_text("");
    site->label = copy_text("");
    site_set_place(site, "", 0, "");
    return site;
}

static void read_place(struct site_record *site, const char *detail)
{
    char *path = value_of(detail, DETAIL_PATH);
    char *function = value_of(detail, DETAIL_FUNCTION);
    site_set_place(site, path, (int64_t)number_of(detail, DETAIL_LINE), function);
    site->in_library = number_of(detail, DETAIL_LIBRARY);
    free(path);
    free(function);
}

static void add_site(struct sources *sources, const char *detail, bool is_source)
{
    char *cell = value_of(detail, DETAIL_CELL);
    struct site_record *site = site_records_obtain(sources, cell);
    free(cell);
    if (is_source || !site->is_stored)
        read_place(site, detail);
    site->is_stored |= is_source;
    if (is_source)
        return;
    replace(&site->frames, value_of(detail, DETAIL_FRAMES));
    site->reads_clock = number_of(detail, DETAIL_CLOCK);
}

static void add_module(struct sources *sources, const char *detail)
{
    uint64_t number = number_of(detail, DETAIL_NUMBER);
    if (map_find(&sources->modules, &number, sizeof number))
        return;
    struct module_record *module =
        map_add(&sources->modules, &number, sizeof number, sizeof *module);
    module->identity = (struct module_identity){
        .path = value_of(detail, DETAIL_PATH),
        .build_id = value_of(detail, DETAIL_BUILD_ID),
        .bytes = number_of(detail, DETAIL_BYTES),
        .modified_ns = number_of(detail, DETAIL_MODIFIED_NS),
    };
}

void site_records_add(struct sources *sources, const char *name, const char *detail)
{
    size_t bytes = strlen(detail) + 1;
    if (strcmp(name, META_SITE) == 0 || strcmp(name, META_SOURCE) == 0)
        add_site(sources, detail, strcmp(name, META_SOURCE) == 0);
    else if (strcmp(name, META_MODULE) == 0)
        add_module(sources, detail);
    else if (strcmp(name, META_SYMBOL) == 0 && !map_find(&sources->kernels, detail, bytes))
        memcpy(map_add(&sources->kernels, detail, bytes, bytes), detail, bytes);
}

struct sources *sources_new(void)
{
    return allocate_zeroed(sizeof(struct sources));
}

void sources_add_meta(struct sources *sources, const struct row *row)
{
    site_records_add(sources, row->name, row->detail);
}

static void release_site(void *record)
{
    struct site_record *site = record;
    free(site->cell);
    free(site->frames);
    free(site->path);
    free(site->function);
    free(site->label);
}

static void release_address(void *record)
{
    struct address *address = record;
    free(address->locations);
    free(address->mended_path);
}

static void release_module(void *record)
{
    struct module_record *module = record;
    free(module->identity.path);
    free(module->identity.build_id);
    map_clear(&module->addresses, release_address);
    free(module->answers);
}

void sources_free(struct sources *sources)
{
    if (!sources)
        return;
    map_clear(&sources->sites, release_site);
    map_clear(&sources->modules, release_module);
    map_clear(&sources->kernels, NULL);
    free(sources);
}
