/* embedder LIBPYTHON ARGUMENT...: is Python, by way of a library that it loads late. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*python_main)(int, char **) = NULL;
    *(void **)&python_main = library ? dlsym(library, "Py_BytesMain") : NULL;
    if (!python_main) {
        fprintf(stderr, "cannot load Python\n");
        return 1;
    }
    return python_main(argc - 1, argv + 1);
}
