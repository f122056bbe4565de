#include "analysis/input/csv/spreadsheets/decoder.h"

#include "analysis/support/containers.h"

#include <errno.h>
#include <iconv.h>

#define SIGN_BYTES 4

struct decoder {
    struct input *input;
    bool started;
    const char *encoding; /* NULL if the bytes pass through */
    iconv_t converter;
    char *wide; /* CHUNK_BYTES, of which the first `held` are not yet converted */
    size_t held;
};

/* By the byte order mark, or else by the zeros that go with ASCII. */
static const char *encoding_of(const char *text, size_t length)
{
    /* `a` stands for any byte but 0, and `?` for any at all. */
    static const struct {
        char sign[SIGN_BYTES + 1];
        const char *encoding;
    } encodings[] = {
        {"\xFF\xFE\0\0", "UTF-32LE"}, {"\0\0\xFE\xFF", "UTF-32BE"}, {"\xFF\xFE??", "UTF-16LE"},
        {"\xFE\xFF??", "UTF-16BE"},   {"a\0a\0", "UTF-16LE"},       {"\0a\0a", "UTF-16BE"},
    };
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        const char *sign = encodings[i].sign;
        size_t at = 0;
        while (at < SIGN_BYTES &&
               (sign[at] == '?' ||
                (at < length && (sign[at] == 'a' ? text[at] != 0 : sign[at] == text[at]))))
            at++;
        if (at == SIGN_BYTES)
            return encodings[i].encoding;
    }
    return NULL;
}

struct decoder *decoder_open(struct input *input)
{
    struct decoder *decoder = allocate_zeroed(sizeof *decoder);
    decoder->input = input;
    return decoder;
}

static ssize_t convert(struct decoder *decoder, char *to, int64_t line, struct problem *problem)
{
    ssize_t added = input_read(decoder->input, decoder->wide + decoder->held,
                               CHUNK_BYTES - decoder->held, problem);
    if (added < 0)
        return -1;
    decoder->held += (size_t)added;
    char *from = decoder->wide;
    size_t room = CHUNK_BYTES;
    bool is_broken = iconv(decoder->converter, &from, &decoder->held, &to, &room) == (size_t)-1 &&
                     errno == EILSEQ;
    memmove(decoder->wide, from, decoder->held);
    if (is_broken && room == CHUNK_BYTES) {
        problem_set(problem, line, "a broken %s character", decoder->encoding);
        return -1;
    }
    return (ssize_t)(CHUNK_BYTES - room);
}

ssize_t decoder_read(struct decoder *decoder, char *to, int64_t line, struct problem *problem)
{
    if (decoder->encoding)
        return convert(decoder, to, line, problem);
    ssize_t length = input_read(decoder->input, to, CHUNK_BYTES, problem);
    const char *encoding = decoder->started || length < 0 ? NULL : encoding_of(to, (size_t)length);
    decoder->started = true;
    if (!encoding)
        return length;

    decoder->converter = iconv_open("UTF-8", encoding);
    if (decoder->converter == (iconv_t)-1) {
        problem_set(problem, 0, "this system's iconv cannot read %s; save the file as UTF-8",
                    encoding);
        return -1;
    }
    decoder->encoding = encoding;
    decoder->held = (size_t)length;
    decoder->wide = memcpy(allocate_zeroed(CHUNK_BYTES), to, decoder->held);
    return convert(decoder, to, line, problem);
}

bool decoder_is_cut(const struct decoder *decoder)
{
    return decoder->held > 0 || input_is_cut(decoder->input);
}

void decoder_close(struct decoder *decoder)
{
    if (decoder->encoding)
        iconv_close(decoder->converter);
    free(decoder->wide);
    free(decoder);
}
