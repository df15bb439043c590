/* Shorthands for the core's services. */
#include <pavcore/helpers.h>

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((format(printf, 1, 0))) static char *format_text(const char *format, va_list values)
{
    char *text = NULL;
    if (vasprintf(&text, format, values) < 0)
        abort();
    return text;
}

__attribute__((format(printf, 3, 0))) static void
give_reason(struct pav_instance *self, const char *option, const char *format, va_list values)
{
    char *text = format_text(format, values);
    self->host->fail(self, option, text);
    free(text);
}

int32_t pav_fail(struct pav_instance *self, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    give_reason(self, NULL, format, values);
    va_end(values);
    return PAV_ERROR;
}

int32_t pav_fail_option(struct pav_instance *self, const char *option, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    give_reason(self, option, format, values);
    va_end(values);
    return PAV_ERROR;
}

int32_t pav_decline(struct pav_instance *self, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    give_reason(self, NULL, format, values);
    va_end(values);
    return PAV_NO;
}

void pav_log(struct pav_instance *self, uint32_t level, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = format_text(format, values);
    va_end(values);
    self->host->log(self, level, text);
    free(text);
}

bool pav_option_bool(struct pav_instance *self, const char *name)
{
    return pav_option_int(self, name) != 0;
}

int64_t pav_option_int(struct pav_instance *self, const char *name)
{
    const struct pav_value *value = self->host->option(self, name, 0);
    return value ? value->as.i : 0;
}

double pav_option_float(struct pav_instance *self, const char *name)
{
    const struct pav_value *value = self->host->option(self, name, 0);
    return value ? pav_to_double(value) : 0;
}

const char *pav_option_text(struct pav_instance *self, const char *name)
{
    return pav_option_item(self, name, 0);
}

const char *pav_option_item(struct pav_instance *self, const char *name, uint32_t index)
{
    const struct pav_value *value = self->host->option(self, name, index);
    return value ? value->as.text : NULL;
}

void pav_count(uint64_t *counter, uint64_t amount)
{
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
}

int64_t pav_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * PAV_SECOND + now.tv_nsec;
}

bool pav_wait_for_stop(struct pav_instance *self, int timeout_ms)
{
    struct pollfd stop = {.fd = self->run->stop_fd, .events = POLLIN};
    return poll(&stop, 1, timeout_ms) > 0;
}
