/* For libFuzzer: any bytes as a trace, from reading to printing.
 * See docs/internals/development.md. */
#include "analysis/html/html.h"
#include "analysis/sources/native.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The linker puts this in the place of native_resolve, which would open the files that the bytes
 * name, and run addr2line on them. */
void __wrap_native_resolve(struct sources *sources);

void __wrap_native_resolve(struct sources *sources)
{
    (void)sources;
}

static void render_all(const struct profile *profile)
{
    static renderer *const renderers[] = {render_text, render_json, render_csv, render_markdown,
                                          render_html};
    FILE *out = fopen("/dev/null", "we");
    if (!out)
        abort();
    for (size_t i = 0; i < COUNT_OF(renderers); i++)
        renderers[i](profile, &(struct view){0}, out);
    fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int file = memfd_create("trace", MFD_CLOEXEC);
    if (file < 0 || write(file, data, size) != (ssize_t)size)
        abort();
    char *path = format_text("/proc/self/fd/%d", file);
    struct profile *profile =
        profile_load(&path, 1, &(struct selection){.lists_steps = true}, true);
    if (profile) {
        if (!html_draw_timelines(profile, &(struct view){0}))
            abort();
        render_all(profile);
        profile_free(profile);
    }
    free(path);
    close(file);
    return 0;
}
