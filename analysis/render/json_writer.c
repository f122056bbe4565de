#include "analysis/render/json_writer.h"

#include "analysis/support/measure.h"
#include "analysis/support/units.h"
#include "analysis/support/utf8.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define INDENT_COLUMNS 2

static void new_line(const struct json *json)
{
    fputc_unlocked('\n', json->out);
    for (int i = 0; i < json->depth * INDENT_COLUMNS; i++)
        fputc_unlocked(' ', json->out);
}

static void begin_member(struct json *json, const char *key)
{
    if (json->has_members)
        fputc_unlocked(',', json->out);
    if (json->depth > 0)
        new_line(json);
    if (key)
        fprintf(json->out, "\"%s\": ", key);
    json->has_members = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_member(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_members = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_members)
        new_line(json);
    fputc(bracket, json->out);
    json->has_members = true;
    if (json->depth == 0)
        fputc('\n', json->out);
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

void json_escape(FILE *out, const char *text, size_t bytes)
{
    for (const char *end = text + bytes; text < end;) {
        const char *start = text;
        while (text < end && is_plain(*text))
            text++;
        if (text > start) {
            fwrite_unlocked(start, 1, (size_t)(text - start), out);
            continue;
        }
        uint32_t character = utf8_next(&text);
        if (character == UTF8_INVALID)
            fputs("\\ufffd", out);
        else if (utf8_is_control(character))
            fprintf(out, "\\u%04" PRIx32, character);
        else if (character == '"' || character == '\\')
            fprintf(out, "\\%c", *start);
        else
            fwrite(start, 1, (size_t)(text - start), out);
    }
}

void json_text(struct json *json, const char *key, const char *text)
{
    begin_member(json, key);
    if (!text || !*text) {
        fputs("null", json->out);
        return;
    }
    fputc('"', json->out);
    json_escape(json->out, text, strlen(text));
    fputc('"', json->out);
}

void json_number(struct json *json, const char *key, int64_t number)
{
    begin_member(json, key);
    if (number == UNMEASURED)
        fputs("null", json->out);
    else
        fprintf(json->out, "%" PRId64, number);
}

void json_tenths(struct json *json, const char *key, int64_t tenths)
{
    json_number(json, key, tenths == UNMEASURED ? UNMEASURED : tenths / 10);
    if (tenths != UNMEASURED)
        fprintf(json->out, ".%" PRId64, tenths % 10);
}

void json_flag(struct json *json, const char *key, bool flag)
{
    begin_member(json, key);
    fputs(flag ? "true" : "false", json->out);
}

void json_list(struct json *json, const char *key, const struct map *records,
               void (*write_members)(struct json *json, const void *record))
{
    json_open(json, key, '[');
    for (const void *record = map_first(records); record; record = map_next(record)) {
        json_open(json, NULL, '{');
        write_members(json, record);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void json_real(struct json *json, const char *key, double number)
{
    begin_member(json, key);
    fputs(isfinite(number) ? units_real(number).text : "null", json->out);
}
