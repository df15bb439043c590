/* Reads another process's dump. Its messages and extras stay JSON, since they are only written out
 * again. */
#include "internal.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS
#include <jsmn.h>

struct document {
    char *text;
    jsmntok_t *tokens;
    int n_tokens;
    locale_t plain; /* The program may have set one with a decimal comma. */
};

static bool is_text(const struct document *document, const jsmntok_t *token, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(token->end - token->start) == length &&
           memcmp(document->text + token->start, text, length) == 0;
}

/* The token after the value of the key at `key`. */
static int skip_member(const struct document *document, int key)
{
    int next = key + 2;
    while (next < document->n_tokens &&
           document->tokens[next].start < document->tokens[key + 1].end)
        next++;
    return next;
}

static const jsmntok_t *member(const struct document *document, int object, const char *name,
                               jsmntype_t type)
{
    const jsmntok_t *tokens = document->tokens;
    int key = object + 1;
    for (int i = 0; tokens[object].type == JSMN_OBJECT && i < tokens[object].size &&
                    key + 1 < document->n_tokens;
         i++) {
        if (is_text(document, &tokens[key], name))
            return tokens[key + 1].type == type ? &tokens[key + 1] : NULL;
        key = skip_member(document, key);
    }
    return NULL;
}

static double number(const struct document *document, int object, const char *name)
{
    const jsmntok_t *token = member(document, object, name, JSMN_PRIMITIVE);
    char *end = NULL;
    double value = token ? strtod_l(document->text + token->start, &end, document->plain) : NAN;
    return token && end == document->text + token->end ? value : NAN;
}

/* Overwrites the closing quote, or what follows the object. */
static const char *cut_out(const struct document *document, const jsmntok_t *token)
{
    if (!token)
        return NULL;
    document->text[token->end] = '\0';
    return document->text + token->start;
}

static bool read_spans(const struct document *document, struct pav_span_import *import)
{
    const jsmntok_t *root = document->tokens;
    if (root->type != JSMN_OBJECT ||
        !(import->spans = calloc(root->size + 1, sizeof *import->spans)))
        return false;
    import->baseline = NAN;
    for (int i = 0, key = 1; i < root->size && key + 1 < document->n_tokens;
         i++, key = skip_member(document, key)) {
        if (is_text(document, &document->tokens[key], "__meta__")) {
            import->baseline = number(document, key + 1, "baseline");
            continue;
        }
        struct pav_span_foreign *span = &import->spans[import->n_spans++];
        *span = (struct pav_span_foreign){
            .start = number(document, key + 1, "tstart"),
            .end = number(document, key + 1, "tend"),
            .id = cut_out(document, &document->tokens[key]),
            .parent = cut_out(document, member(document, key + 1, "parent", JSMN_STRING)),
            .message = cut_out(document, member(document, key + 1, "msg", JSMN_STRING)),
            .extra = cut_out(document, member(document, key + 1, "extra", JSMN_OBJECT)),
        };
        if (!span->message || !isfinite(span->start) || !isfinite(span->end))
            return false;
    }
    return isfinite(import->baseline);
}

static bool parse(struct pav_span_import *import, size_t size)
{
    struct document document = {.text = import->text,
                                .plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    jsmn_parser parser;
    jsmn_init(&parser);
    int count = size < INT32_MAX ? jsmn_parse(&parser, document.text, size, NULL, 0) : 0;
    document.tokens = count > 0 ? calloc(count, sizeof *document.tokens) : NULL;
    jsmn_init(&parser);
    document.n_tokens =
        document.tokens ? jsmn_parse(&parser, document.text, size, document.tokens, count) : 0;
    bool whole = document.n_tokens > 0 && read_spans(&document, import);
    free(document.tokens);
    freelocale(document.plain);
    return whole;
}

struct pav_span_import *pav_span_import_read(const char *path)
{
    size_t size;
    char *text = pav_span_read_file(path, &size);
    struct pav_span_import *import = text ? calloc(1, sizeof *import) : NULL;
    if (!import) {
        free(text);
        return NULL;
    }
    import->text = text;
    if (parse(import, size))
        return import;
    pav_span_import_free(import);
    errno = EINVAL;
    return NULL;
}

void pav_span_import_free(struct pav_span_import *import)
{
    if (import) {
        free(import->spans);
        free(import->text);
    }
    free(import);
}
