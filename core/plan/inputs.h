/* The services with which detectors and actions say what they need. */
#pragma once

#include "graph/graph.h"

void input_add_want(struct input *input, const struct want *want);

uint32_t host_subscribe(struct pav_instance *self, const char *subject, uint32_t flags);
void host_add_flags(struct pav_instance *self, uint32_t number, uint32_t flags);
uint32_t host_want(struct pav_instance *self, uint32_t number, const char *field, uint32_t role,
                   uint32_t flags);
void host_require(struct pav_instance *self, uint32_t number, const char *field, uint32_t op,
                  const char *value);
int32_t host_require_where(struct pav_instance *self, uint32_t number, const char *tests);
uint32_t host_compare(struct pav_instance *self, uint32_t number, uint32_t op, const char *limit);
uint32_t host_limit(struct pav_instance *self, const char *field, struct pav_value *value);
void host_pair(struct pav_instance *self, const struct pav_event *begin,
               const struct pav_event *end, uint32_t flags);
void host_request(struct pav_instance *self, uint32_t number, const char *const *lines);
uint32_t host_names_field(struct pav_instance *self, uint32_t number);
void host_need_stacks(struct pav_instance *self);
void host_need_history(struct pav_instance *self, uint32_t points);
