#include "memory.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pavcore/user.h>
#include <pwd.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct passwd *find_by_number(const char *text)
{
    if (!text || !*text || text[strspn(text, "0123456789")])
        return NULL;
    unsigned long long number = strtoull(text, NULL, 10);
    return number < (uid_t)-1 ? getpwuid((uid_t)number) : NULL;
}

struct pav_user *pav_user_find(const char *name)
{
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        entry = find_by_number(strcmp(name, "sudo") == 0 ? getenv("SUDO_UID") : name);
    if (!entry)
        return NULL;
    struct pav_user *user = pav_checked(malloc(sizeof *user));
    *user = (struct pav_user){.uid = entry->pw_uid,
                              .gid = entry->pw_gid,
                              .name = pav_checked(strdup(entry->pw_name)),
                              .home = pav_checked(strdup(entry->pw_dir))};
    while (getgrouplist(user->name, user->gid, user->groups, &user->n_groups) < 0)
        user->groups = pav_checked(reallocarray(user->groups, user->n_groups, sizeof(gid_t)));
    return user;
}

void pav_user_free(struct pav_user *user)
{
    if (!user)
        return;
    free(user->name);
    free(user->home);
    free(user->groups);
    free(user);
}

/* The kernel keeps the ambient set within the inheritable one, so that is cleared with it. */
static bool clear_capabilities(bool all)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (!all && syscall(SYS_capget, &header, sets) != 0)
        return false;
    bool inherits = false;
    for (size_t i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
        inherits |= sets[i].inheritable != 0;
        sets[i].inheritable = 0;
    }
    /* A service's seccomp filter may kill for a capset, so none is made without need. */
    return !(all || inherits) || syscall(SYS_capset, &header, sets) == 0;
}

bool pav_pass_on_no_capabilities(void)
{
    return clear_capabilities(false);
}

static bool change_ids(const struct pav_user *user)
{
    /* With file capabilities, anyone could ask to be root. */
    if (getauxval(AT_SECURE)) {
        errno = EPERM;
        return false;
    }
    return setgroups(user->n_groups, user->groups) == 0 &&
           setresgid(user->gid, user->gid, user->gid) == 0 &&
           setresuid(user->uid, user->uid, user->uid) == 0;
}

bool pav_user_become(const struct pav_user *user)
{
    return (user->uid == geteuid() || change_ids(user)) && clear_capabilities(user->uid != 0);
}
