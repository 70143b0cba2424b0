/* Limits the demangler's time, because the command reads names from untrusted files. A name of 60 bytes can keep the
 * demangler busy for ever without any output. The shim has no such limit, since it must not use the host's signals. */
#pragma once

/* From now on, a name that takes too long stays mangled. Demangling then uses SIGVTALRM and its timer, so only one
 * thread may run meanwhile. */
void demangle_timer_enable(void);
