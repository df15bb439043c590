/* GLib's locks and reference counts are futexes and atomics in a library that is not instrumented,
 * so ThreadSanitizer would miss the order that they give. These stand in front of them, in that
 * build only, and tell it of just that order. */
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define EXPORT __attribute__((visibility("default")))
#define REAL(function)                                                                             \
    ({                                                                                             \
        static void *found;                                                                        \
        (__typeof__(&(function)))find(&found, #function);                                          \
    })

/* Relaxed, or it would itself order the threads. */
static void *find(void **found, const char *name)
{
    if (!__atomic_load_n(found, __ATOMIC_RELAXED))
        __atomic_store_n(found, dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
    return __atomic_load_n(found, __ATOMIC_RELAXED);
}

EXPORT void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

EXPORT gboolean g_mutex_trylock(GMutex *mutex)
{
    gboolean is_locked = REAL(g_mutex_trylock)(mutex);
    if (is_locked)
        __tsan_acquire(mutex);
    return is_locked;
}

EXPORT void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

EXPORT void g_cond_wait(GCond *condition, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(condition, mutex);
    __tsan_acquire(mutex);
}

EXPORT gboolean g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 end)
{
    __tsan_release(mutex);
    gboolean signalled = REAL(g_cond_wait_until)(condition, mutex, end);
    __tsan_acquire(mutex);
    return signalled;
}

EXPORT gboolean g_atomic_ref_count_dec(gatomicrefcount *count)
{
    __tsan_release(count);
    gboolean last = REAL(g_atomic_ref_count_dec)(count);
    if (last)
        __tsan_acquire(count);
    return last;
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(void *box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

EXPORT void g_atomic_rc_box_release_full(void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    REAL(g_atomic_rc_box_release_full)(box, acquire_and_clear);
}
