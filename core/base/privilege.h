/* On whose behalf pavcore runs, and whom it therefore trusts. */
#pragma once

#include "base/pool.h"

#include <sys/types.h>

/* Refuses a pavcore that is setuid or setgid: any user could have it run any command. */
bool privilege_check(GError **error);
/* Whether pavcore is root, or has any capability. */
bool privilege_is_held(void);
/* Whether pavcore is root through another user's sudo. If so it sets both ids to that user's. */
bool privilege_through_sudo(uid_t *uid, gid_t *gid);
/* Whether this is root, pavcore's own user, or whoever ran sudo. */
bool privilege_trusts(uid_t uid);
/* A user's name, or else the number; to g_free. */
char *privilege_user_name(uid_t uid);
