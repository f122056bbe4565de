/* Writes UTF-8, which wcstombs does only if the program's locale says so. Any thread. */
#ifndef SYNCPROF_BASE_UTF8_H
#define SYNCPROF_BASE_UTF8_H

#include <stdint.h>

/* Writes up to four bytes, and gives their end. What is no character becomes U+FFFD. */
static inline char *utf8_append(char *end, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        code = 0xfffd;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *end++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return end;
}

#endif
