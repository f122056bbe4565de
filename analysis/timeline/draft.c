#include "analysis/timeline/draft.h"

#include "analysis/support/memory.h"
#include "analysis/support/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES 65536

/* Beside the file, where there is likely to be room. NULL for a pipe or device, which hold nothing
 * to lose, and for a path that cannot be written, which output_open is to say at once. */
static FILE *open_apart(const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists ? !S_ISREG(status.st_mode) || access(path, W_OK) != 0 : errno != ENOENT)
        return NULL;
    char *real = realpath(path, NULL), *whole = real ? real : copy_text(path);
    char *name = format_text("%s/.syncprof-XXXXXX", dirname(whole));
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    free(name);
    free(whole);
    if (descriptor < 0)
        return exists ? tmpfile() : NULL;
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        memory_exhausted();
    return file;
}

bool draft_open(struct draft *draft, const char *path, bool may_be_discarded)
{
    FILE *apart = path && may_be_discarded ? open_apart(path) : NULL;
    *draft = (struct draft){apart ? apart : output_open(path), path, apart != NULL};
    return draft->out;
}

/* A rename would replace a link, and the file's owner and mode. */
static bool copy_to(FILE *from, const char *path)
{
    FILE *out = output_open(path);
    if (!out)
        return false;
    char bytes[COPY_BYTES];
    for (size_t count; !ferror(out) && (count = fread(bytes, 1, sizeof bytes, from)) > 0;)
        fwrite(bytes, 1, count, out);
    return output_close(out, path);
}

bool draft_publish(struct draft *draft)
{
    bool copied = true;
    /* An error in the draft itself stays set, for output_close to report. */
    if (draft->is_apart && fflush(draft->out) == 0 && !ferror(draft->out)) {
        rewind(draft->out);
        copied = copy_to(draft->out, draft->path);
    }
    return output_close(draft->out, draft->path) && copied;
}

void draft_discard(struct draft *draft)
{
    if (draft->out && draft->path)
        fclose(draft->out);
}
