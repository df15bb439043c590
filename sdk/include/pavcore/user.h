/* Running a child process with less privilege than pavcore has. Part of the helpers' library. */
#ifndef PAVCORE_USER_H
#define PAVCORE_USER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pav_user {
    uid_t uid;
    gid_t gid;
    char *name;
    char *home;
    gid_t *groups;
    int n_groups;
};

/* Looks up a name or a number; "sudo" is whoever ran sudo. NULL if there is no such user. It may
 * block, and is not thread-safe, so call it while planning. */
struct pav_user *pav_user_find(const char *name);
/* Takes NULL. */
void pav_user_free(struct pav_user *user);

/* These two are for a child between fork and exec, and set errno if they fail. */

/* Clears the ambient and inheritable capabilities, which would survive the exec. */
bool pav_pass_on_no_capabilities(void);
/* Takes the user's ids and groups for good and, unless that is root, gives up all capabilities. */
bool pav_user_become(const struct pav_user *user);

#ifdef __cplusplus
}
#endif

#endif
