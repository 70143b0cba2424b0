/* The wrapper of clock, which the driver's PTX compiler calls for each kernel. One module can take minutes to compile,
 * and the shim has no other moment in that time to print its note. */
#include "diagnose/slow_jit.h"
#include "hooks/next.h"
#include "hooks/wrappers.h"

#include <time.h>

EXPORT clock_t clock(void)
{
    if (jit_time.entered)
        watch_jit_progress();
    return NEXT(clock)();
}
