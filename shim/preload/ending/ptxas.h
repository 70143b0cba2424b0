/* A ptxas that a program runs as a child, and that refuses the GPU's architecture. Only the child sees the refusal, and
 * only its ancestors know the GPU and whether they survive. So the child leaves them a note, which they read if they
 * fail. Call these functions through run_isolated, except the first two. */
#pragma once

#include "model/finding.h"

/* Whether this process is a ptxas. Makes no system call. */
bool process_is_ptxas(void);

/* Whether there is a note for this process. Opens nothing. */
bool ptxas_left_note(void);

/* In the child, when it exits with a failure. */
void ptxas_failed(int status);

/* In an ancestor: removes the note, and fills in its finding and time. False if there is none, if the refusal was not
 * of a GPU here, or if the program has survived it. */
bool ptxas_take_refusal(struct arena *arena, struct finding *finding, int64_t *time);
