#include "base/privilege.h"

#include "base/message.h"

#include <linux/capability.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

bool privilege_check(GError **error)
{
    if (getuid() == geteuid() && getgid() == getegid())
        return true;
    return refuse(error, NULL,
                  "refusing to run setuid or setgid, which would let any user run any command with "
                  "that privilege; remove the bit with chmod ug-s, and use sudo");
}

bool privilege_is_held(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return geteuid() == 0 || syscall(SYS_capget, &header, sets) != 0 || sets[0].permitted ||
           sets[1].permitted;
}

static bool read_id(const char *variable, uint32_t *id)
{
    const char *text = g_getenv(variable);
    guint64 number = 0;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, &number, NULL))
        return false;
    *id = (uint32_t)number;
    return true;
}

bool privilege_through_sudo(uid_t *uid, gid_t *gid)
{
    return geteuid() == 0 && read_id("SUDO_UID", uid) && read_id("SUDO_GID", gid) && *uid != 0;
}

bool privilege_trusts(uid_t uid)
{
    uid_t caller;
    gid_t group;
    return uid == 0 || uid == geteuid() ||
           (privilege_through_sudo(&caller, &group) && uid == caller);
}

char *privilege_user_name(uid_t uid)
{
    char texts[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(uid, &entry, texts, sizeof texts, &found);
    return found ? g_strdup(found->pw_name) : g_strdup_printf("user %u", uid);
}
