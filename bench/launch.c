/* Runs a command, then prints a line with its wall time in ms and its peak resident memory in KiB.
 *
 * Linux counts a parent's memory in its child's peak, so the parent has to be this small.
 */
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

extern char **environ;

static double milliseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e3 * time.tv_sec + 1e-6 * time.tv_nsec;
}

int main(int count, char **arguments) {
    pid_t child;
    int status;
    struct rusage usage;
    double start = milliseconds();
    if (count < 2 || posix_spawn(&child, arguments[1], NULL, NULL, arguments + 1, environ)) return 2;
    if (wait4(child, &status, 0, &usage) < 0 || status != 0) return 1;
    printf("%f %ld\n", milliseconds() - start, usage.ru_maxrss);
}
