// barebench-linux: the same commands and records, on pinned threads under Linux.
#include <stdio.h>

#include "host/native/common/native.h"
#include "host/native/linux/linux.h"

int main(int count, char **arguments)
{
    if (count > 1) {
        fprintf(stderr, "%s takes no arguments: it reads commands from standard input\n",
                arguments[0]);
        return 2;
    }
    linux_start();
    native_main();
    return 0;
}
