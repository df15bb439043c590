/* Writes a dump as Charmcraft does: Python's json.dump with an indent of 4, in ASCII. */
#include "internal.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { ID_SIZE = 33, REPLACEMENT = 0xfffd, FIRST_ASTRAL = 0x10000 };

struct writer {
    FILE *file;
    const struct pav_span_clock *clock;
    double baseline;
    int64_t now;
};

static void put_character(FILE *file, uint32_t code)
{
    static const char special[] = "\"\\\n\r\t\b\f", escapes[] = "\"\\nrtbf";
    const char *at = code < 0x80 ? strchr(special, (int)code) : NULL;
    if (at)
        fprintf(file, "\\%c", escapes[at - special]);
    else if (code >= ' ' && code < 0x7f)
        putc_unlocked((int)code, file);
    else if (code < FIRST_ASTRAL)
        fprintf(file, "\\u%04x", code);
    else
        fprintf(file, "\\u%04x\\u%04x", 0xd800 + ((code - FIRST_ASTRAL) >> 10),
                0xdc00 + (code & 0x3ff));
}

/* Returns the text that follows this one. */
static const char *put_text(FILE *file, const char *text)
{
    const char *end = text + strlen(text);
    putc_unlocked('"', file);
    while (text < end) {
        wchar_t code = (unsigned char)*text;
        ssize_t length =
            code < 0x80 ? 1 : (ssize_t)mbrtowc(&code, text, end - text, &(mbstate_t){0});
        put_character(file, length > 0 && code <= 0x10ffff ? (uint32_t)code : REPLACEMENT);
        text += length > 0 ? length : 1;
    }
    putc_unlocked('"', file);
    return end + 1;
}

/* A version 4 UUID. Its start tells the run, and its end is unique in the process. */
static const char *format_id(const struct writer *writer, const struct pav_span *span,
                             char id[ID_SIZE])
{
    if (!span)
        return NULL;
    const uint64_t *random = writer->clock->random;
    uint32_t middle = ((uint32_t)random[0] & ~0xf000U) | 0x4000U;
    uint64_t end = (((uintptr_t)span + random[1]) & UINT64_MAX >> 2) | UINT64_C(1) << 63;
    snprintf(id, ID_SIZE, "%08" PRIx32 "%08" PRIx32 "%016" PRIx64, writer->clock->run, middle, end);
    return id;
}

static void put_head(FILE *file, const char *id, const char *parent)
{
    const char *quote = parent ? "\"" : "";
    fprintf(file, "    \"%s\": {\n        \"parent\": %s%s%s,\n        \"msg\": ", id, quote,
            parent ? parent : "null", quote);
}

static void put_tail(FILE *file, double start, double end)
{
    fprintf(file, ",\n        \"tstart\": %.9f,\n        \"tend\": %.9f\n    },\n", start, end);
}

static void put_span(const struct writer *writer, const struct pav_span *span)
{
    FILE *file = writer->file;
    char id[ID_SIZE], parent[ID_SIZE];
    put_head(file, format_id(writer, span, id), format_id(writer, span->parent, parent));
    const char *text = put_text(file, span->texts);
    fputs(",\n        \"extra\": {", file);
    for (unsigned i = 1; i + 1 < span->n_texts; i += 2) {
        fputs(i == 1 ? "\n            " : ",\n            ", file);
        text = put_text(file, text);
        fputs(": ", file);
        text = put_text(file, text);
    }
    fputs(span->n_texts > 2 ? "\n        }" : "}", file);

    const struct pav_span_clock *clock = writer->clock;
    double shift = clock->baseline - writer->baseline;
    int64_t end = atomic_load_explicit(&span->end, memory_order_relaxed);
    end = end ? end : span->start > writer->now ? span->start : writer->now;
    put_tail(file, shift + (double)(span->start - clock->origin) / 1e9,
             shift + (double)(end - clock->origin) / 1e9);
}

static void put_import(const struct writer *writer, const struct pav_span_import *import)
{
    char id[ID_SIZE];
    const char *adopter = format_id(writer, import->parent, id);
    double shift = import->baseline - writer->baseline;
    for (size_t i = 0; i < import->n_spans; i++) {
        const struct pav_span_foreign *span = &import->spans[i];
        put_head(writer->file, span->id, span->parent ? span->parent : adopter);
        fprintf(writer->file, "\"%s\",\n        \"extra\": %s", span->message,
                span->extra ? span->extra : "{}");
        put_tail(writer->file, span->start + shift, span->end + shift);
    }
}

static void put_dump(const struct writer *writer, const struct pav_span_import *earlier,
                     const struct pav_span_import *imports)
{
    fputs("{\n", writer->file);
    if (earlier)
        put_import(writer, earlier);
    for (const struct pav_span_thread *thread = pav_span_threads(); thread; thread = thread->next)
        for (const struct pav_span *span = thread->first; span; span = span->next)
            put_span(writer, span);
    for (; imports; imports = imports->next)
        put_import(writer, imports);
    fprintf(writer->file, "    \"__meta__\": {\n        \"baseline\": %.7f\n    }\n}",
            writer->baseline);
}

int pav_span_write(const char *path, const struct pav_span_clock *clock,
                   const struct pav_span_import *earlier, const struct pav_span_import *imports)
{
    char *draft = NULL;
    if (asprintf(&draft, "%s.%016" PRIx64 ".tmp", path, clock->random[1]) < 0)
        return -1;
    struct writer writer = {
        .file = fopen(draft, "wxe"),
        .clock = clock,
        .baseline =
            earlier && earlier->baseline < clock->baseline ? earlier->baseline : clock->baseline,
        .now = pav_span_now(),
    };
    bool written = false;
    if (writer.file) {
        locale_t plain = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        locale_t programs = uselocale(plain);
        put_dump(&writer, earlier, imports);
        uselocale(programs);
        if (plain)
            freelocale(plain);
        written = !ferror(writer.file);
        written = fclose(writer.file) == 0 && written && rename(draft, path) == 0;
    }
    int problem = errno;
    if (!written)
        unlink(draft);
    free(draft);
    errno = problem;
    return written ? 0 : -1;
}
