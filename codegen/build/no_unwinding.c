/* Stands in for libgcc's unwinder, which needs glibc 2.35. An executable never unwinds: a panic
 * aborts, no thread is cancelled, and the runtime carries no tables to unwind by. */

#include <stdlib.h>

enum { END_OF_STACK = 5 };

int _Unwind_Backtrace(void) { return END_OF_STACK; }

static void never_called(void) { abort(); }

#define NEVER_CALLED(name) void name(void) __attribute__((alias("never_called")));

NEVER_CALLED(_Unwind_ForcedUnwind)
NEVER_CALLED(_Unwind_GetCFA)
NEVER_CALLED(_Unwind_GetDataRelBase)
NEVER_CALLED(_Unwind_GetIP)
NEVER_CALLED(_Unwind_GetIPInfo)
NEVER_CALLED(_Unwind_GetLanguageSpecificData)
NEVER_CALLED(_Unwind_GetRegionStart)
NEVER_CALLED(_Unwind_GetTextRelBase)
NEVER_CALLED(_Unwind_Resume)
NEVER_CALLED(_Unwind_SetGR)
NEVER_CALLED(_Unwind_SetIP)
NEVER_CALLED(__gcc_personality_v0)
