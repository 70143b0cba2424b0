/* The words for a survey's verdicts. */
#pragma once

#include "kimgshim/check/results.h"

/* Fills in owners, reasons and fixes, once all the records are there. */
void reasons_add(struct survey *survey);
