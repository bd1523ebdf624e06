/* What a program built against a recent glibc expects, and glibc 2.28 lacks. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HIDDEN __attribute__((visibility("hidden")))

/* These became symbols in glibc 2.33. On 64-bit Linux, the struct is the kernel's own. */
HIDDEN int fstatat64(int folder, const char *path, struct stat64 *facts, int flags) {
    return syscall(SYS_newfstatat, folder, path, facts, flags);
}

HIDDEN int fstat64(int file, struct stat64 *facts) { return syscall(SYS_fstat, file, facts); }

HIDDEN int stat64(const char *path, struct stat64 *facts) {
    return fstatat64(AT_FDCWD, path, facts, 0);
}

HIDDEN int lstat64(const char *path, struct stat64 *facts) {
    return fstatat64(AT_FDCWD, path, facts, AT_SYMLINK_NOFOLLOW);
}

/* Before glibc 2.34, an executable ran its own constructors. Rust's reads the arguments. */
typedef void Constructor(int, char **, char **);
extern Constructor *__init_array_start[] HIDDEN, *__init_array_end[] HIDDEN;

static void construct(int count, char **arguments, char **environment) {
    for (Constructor **each = __init_array_start; each != __init_array_end; each++)
        (*each)(count, arguments, environment);
}

int __real___libc_start_main(void *, int, char **, Constructor *, void *, void *, void *);

HIDDEN int __wrap___libc_start_main(void *main, int count, char **arguments, Constructor *none,
                                    void *destructor, void *loader_destructor, void *stack_end) {
    return __real___libc_start_main(main, count, arguments, construct, destructor,
                                    loader_destructor, stack_end);
}
