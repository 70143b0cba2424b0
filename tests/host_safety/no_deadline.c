/* Linked into a shim so that its library scan has no time limit. A test of a large scan then cannot depend on the speed
 * of the disk. */
#include "base/clock.h"

struct deadline __wrap_message_deadline(void)
{
    return NO_DEADLINE;
}
