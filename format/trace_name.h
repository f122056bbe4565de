/* A trace's file name, from a pattern such as SYNCPROF_OUTPUT's.
 * See docs/reference/recording.md. */
#ifndef SYNCPROF_FORMAT_TRACE_NAME_H
#define SYNCPROF_FORMAT_TRACE_NAME_H

#include "format/gzip_member.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* The process whose trace it is. `rank` is negative without one. */
struct trace_owner {
    const char *host;
    long pid, rank;
};

/* Whether it has a placeholder with one of these letters. */
static inline bool pattern_has(const char *pattern, const char *letters)
{
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2) {
        if (strchr(letters, at[1]))
            return true;
    }
    return false;
}

/* False if it has a % that means nothing, which is kept as it is. */
static inline bool pattern_print(FILE *out, const char *pattern, struct trace_owner owner)
{
    bool is_known = true;
    for (const char *at = pattern; *at; at++) {
        const char *field = *at == '%' && at[1] ? strchr("phr%", at[1]) : NULL;
        is_known &= *at != '%' || field;
        at += field != NULL;
        if (!field || *field == '%')
            fputc(*at, out);
        else if (*field == 'h')
            fputs(owner.host, out);
        else
            fprintf(out, "%ld", *field == 'p' ? owner.pid : owner.rank < 0 ? 0 : owner.rank);
    }
    return is_known;
}

#define COMPRESSED_SUFFIX ".gz"

static inline bool trace_name_is_compressed(const char *path)
{
    const char *file = basename(path), *suffix = strrchr(file, '.');
    return suffix && suffix != file && strcmp(suffix, COMPRESSED_SUFFIX) == 0;
}

/* Where `.csv` or `.csv.gz` starts, or whatever stands in their place; else the name's end. */
static inline const char *trace_name_extension(const char *path)
{
    const char *file = basename(path);
    size_t length = strlen(file) - (trace_name_is_compressed(path) ? strlen(COMPRESSED_SUFFIX) : 0);
    const char *dot = memrchr(file, '.', length);
    return dot && dot != file ? dot : file + length;
}

/* For when the name is taken: trace.csv becomes trace.<pid>.csv, then trace.<pid>.2.csv. False if
 * that is too long. */
static inline bool trace_name_vary(char path[PATH_MAX], const char *wanted, long pid, int attempt)
{
    const char *extension = trace_name_extension(wanted);
    char count[16] = "";
    if (attempt > 1)
        snprintf(count, sizeof count, ".%d", attempt);
    return snprintf(path, PATH_MAX, "%.*s.%ld%s%s", (int)(extension - wanted), wanted, pid, count,
                    extension) < PATH_MAX;
}

/* Whether a file that starts with these bytes may be replaced: it is empty, or the library wrote
 * it. A full disk can stop that at any byte. */
static inline bool starts_as_trace(const char *head, size_t length)
{
    static const char header[] = "id,kind,api,name,symbol,pid,tid,device,stream,start_ns,api_ns,";
    if (starts_as_stored_member(head, length)) {
        size_t frame = length < STORED_TEXT_OFFSET ? length : STORED_TEXT_OFFSET;
        head += frame;
        length -= frame;
    }
    return memcmp(head, header, length < strlen(header) ? length : strlen(header)) == 0;
}

#endif
