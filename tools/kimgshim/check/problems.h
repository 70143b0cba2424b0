/* The part of the text that is about single files: why they cannot load, and which kernels. */
#pragma once

#include "kimgshim/check/results.h"
#include "kimgshim/check/terminal.h"

/* Prints one block for each file that fails, and under --kernels for each that has any gap. */
void problems_print(struct page *page, const struct survey *survey);

/* Says "sm_86 (RTX 3090)". */
void say_gpu(struct page *page, const struct device *device);

/* Says "machine code for sm_80; no PTX". */
void say_images(struct page *page, const struct module *module);
