/* A process whose main thread exits, and leaves another that runs until it is killed. */
#include <pthread.h>
#include <unistd.h>

__attribute__((noinline)) static int step(void)
{
    return usleep(1000) + 1;
}

static void *work(void *unused)
{
    while (step())
        continue;
    return NULL;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_exit(NULL);
}
