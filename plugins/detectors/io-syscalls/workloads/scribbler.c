/* Small I/O in the working directory: `scribbler SCENE`. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char ten[10] = "123456789\n";

static void must(long result)
{
    if (result < 0)
        abort();
}

static int create(const char *path, int flags)
{
    int fd = open(path, O_RDWR | O_CREAT | flags, 0600);
    must(fd);
    return fd;
}

__attribute__((noinline)) static void scribble(int fd, int times)
{
    for (int i = 0; i < times; i++)
        must(write(fd, ten, sizeof ten)); /* The small call. */
}

static void *scribble_twice(void *fd)
{
    scribble(*(int *)fd, 2);
    return NULL;
}

static void buffered(void)
{
    static char buffer[1 << 16];
    FILE *file = fopen("buffered.dat", "w");
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    for (int i = 0; i < 20000; i++)
        fwrite(ten, 1, sizeof ten, file);
    fclose(file);
}

/* One pair in each category, through three names of one file. */
static void crossing(void)
{
    int fd = create("crossing.dat", 0);
    must(mkdir("below", 0700));
    must(chdir("below"));
    int other = create("../crossing.dat", 0);
    int appending = openat(open("..", O_RDONLY), "./crossing.dat", O_WRONLY | O_APPEND);
    scribble(fd, 2);
    must(pwrite(other, ten, 1, 500));
    scribble(fd, 1);
    must(pwrite(other, ten, 1, 35));
    scribble(fd, 1);
    scribble(appending, 1);
    scribble(fd, 1);
}

/* One cursor through dup, a thread, fork and exec. */
static void inheriting(char *program)
{
    int fd = create("inherited.dat", O_CLOEXEC);
    must(lseek(fd, 100, SEEK_SET));
    scribble(fd, 1);
    scribble(dup(fd), 1);
    pthread_t thread;
    pthread_create(&thread, NULL, scribble_twice, &fd);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        must(dup2(fd, STDOUT_FILENO));
        must(execl(program, program, "output", NULL));
    }
    must(wait(NULL));
    scribble(fd, 1);
}

static void piping(void)
{
    int ends[2];
    must(pipe(ends));
    scribble(ends[1], 10);
    scribble(open("/dev/null", O_WRONLY), 10);
}

static void endless(void)
{
    for (int fd = create("endless.dat", 0);; usleep(2000))
        scribble(fd, 1);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (strcmp(scene, "small") == 0)
        scribble(create("small.dat", 0), 100);
    else if (strcmp(scene, "output") == 0)
        scribble(STDOUT_FILENO, 3);
    else if (strcmp(scene, "buffered") == 0)
        buffered();
    else if (strcmp(scene, "crossing") == 0)
        crossing();
    else if (strcmp(scene, "inheriting") == 0)
        inheriting(argv[0]);
    else if (strcmp(scene, "piping") == 0)
        piping();
    else if (strcmp(scene, "endless") == 0)
        endless();
    else
        return 2;
    return 0;
}
