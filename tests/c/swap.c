/* Preloaded into mnc. With ACTION=keep it saves the generated code as the linker opens it, and with
 * ACTION=swap it gives the linker the saved code instead. */

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int swapping_open(const char *path, int flags, int mode) __asm__("open");

int swapping_open(const char *path, int flags, int mode) {
    if (strstr(path, "/flows.o") && strcmp(getenv("ACTION"), "keep") == 0) {
        unlink("kept.o");
        link(path, "kept.o");
    } else if (strstr(path, "/flows.o")) {
        path = "kept.o";
    }
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
