#include "functions.h"

#include <glib.h>

/* The `_unlocked` forms go by their plain names. */
static const struct function_kind kinds[] = {
    {" open open64 __open_2 __open64_2 openat openat64 __openat_2 creat creat64 fopen fopen64 "
     "freopen freopen64 mkstemp mkstemp64 mkostemp tmpfile tmpfile64 memfd_create ",
     IO_OPEN},
    {" close fclose pclose ", IO_CLOSE},
    {" read readv pread pread64 preadv preadv64 preadv2 preadv64v2 fread fgetc getc _IO_getc fgets "
     "getline getdelim __getdelim getw ",
     IO_READ},
    {" fscanf vfscanf __isoc99_fscanf __isoc99_vfscanf fwscanf vfwscanf fgetwc getwc fgetws ",
     IO_READ, IO_LOSES_PLACE},
    {" write writev pwrite pwrite64 pwritev pwritev64 pwritev2 pwritev64v2 fwrite fputc putc "
     "_IO_putc fputs fprintf vfprintf putw ",
     IO_WRITE},
    {" fputwc putwc fputws fwprintf vfwprintf ", IO_WRITE, IO_LOSES_PLACE},
    {" lseek lseek64 fseek fseeko fseeko64 rewind ", IO_SEEK},
    {" fsetpos fsetpos64 ungetwc __fpurge ", IO_SEEK, IO_LOSES_PLACE},
    {" ftell ftello ftello64 ", IO_TELL},
    {" ungetc ", IO_UNGET},
    {" fsync fdatasync syncfs ", IO_SYNC},
    {" fflush ", IO_FLUSH},
    {" fstat fstat64 __fxstat __fxstat64 ", IO_STAT},
    {" flock lockf ", IO_LOCK},
    {" ftruncate ftruncate64 ", IO_TRUNCATE},
    {" mmap mmap64 ", IO_MAP},
    {" dup dup2 dup3 ", IO_DUP},
    {" fdopen ", IO_FDOPEN},
    {" fileno ", IO_FILENO},
    {" pipe pipe2 socketpair socket accept accept4 eventfd epoll_create epoll_create1 inotify_init "
     "inotify_init1 ",
     IO_PIPE},
    {" popen ", IO_OPEN, IO_SPECIAL},
    {" fork vfork ", IO_FORK},
    {" execve execv execl execvp execlp execvpe execle ", IO_EXEC, IO_EXIT_FOLLOWS},
    {" fcntl fcntl64 ", IO_QUERY, 0, SHAPE_FCNTL},
    {" stat lstat fstatat feof ferror clearerr fgetpos fgetpos64 setbuf setvbuf setbuffer "
     "setlinebuf flockfile funlockfile ftrylockfile fwide readdir opendir closedir munmap msync "
     "sync select poll pthread_create ",
     IO_QUERY},

    {" MPI_File_open ", IO_OPEN, IO_MPI},
    {" MPI_File_close ", IO_CLOSE, IO_MPI},
    {" MPI_File_read MPI_File_read_all MPI_File_read_at MPI_File_read_at_all ", IO_READ, IO_MPI},
    {" MPI_File_write MPI_File_write_all MPI_File_write_at MPI_File_write_at_all ", IO_WRITE,
     IO_MPI},
    {" MPI_File_seek ", IO_SEEK, IO_MPI},
    {" MPI_File_sync ", IO_SYNC, IO_MPI},
    {" MPI_File_get_size ", IO_STAT, IO_MPI},
    {" MPI_File_set_size ", IO_TRUNCATE, IO_MPI},
    {" MPI_File_set_view ", IO_SET_VIEW, IO_MPI},

    {" open_std_fd ", IO_STANDARD_DESCRIPTOR, 0, SHAPE_START_UP},
    {" open_std_file ", IO_STANDARD_STREAM, 0, SHAPE_START_UP},
    {" init_on_load ", IO_QUERY, 0, SHAPE_START_UP},
    {" cleanup_process ", IO_EXIT, 0, SHAPE_START_UP},
};

const struct function_kind *function_kind_of(const char *name)
{
    static const struct function_kind unknown = {.shape = SHAPE_UNKNOWN};
    static const struct function_kind unknown_mpi = {.flags = IO_MPI, .shape = SHAPE_UNKNOWN};

    size_t length = strlen(name) - (g_str_has_suffix(name, "_unlocked") ? strlen("_unlocked") : 0);
    g_autofree char *word = g_strdup_printf(" %.*s ", (int)length, name);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strstr(kinds[i].names, word))
            return &kinds[i];
    return g_str_has_prefix(name, "MPI_") ? &unknown_mpi : &unknown;
}

char *function_suggest(const char *name)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        g_string_append(all, kinds[i].names + 1);
    g_auto(GStrv) names = g_strsplit(g_strchomp(all->str), " ", -1);
    struct pav_guess guess = {.word = name};
    for (char **known = names; *known; known++)
        pav_guess_offer(&guess, *known);
    return g_strdup(guess.best);
}
