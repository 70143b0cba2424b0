/* RM controls: the queries that libcuda makes about the system and each GPU.
 * Some parameter blocks grow between driver versions; the size tells which form is used. */
#pragma once

#include "simgpu.h"

/* A control's parameter block, and the object it was sent to. */
struct call {
    struct object *object;
    struct gpu *gpu;
    union {
        void *params;
        u32 *words;
    };
    u32 size;
};

enum {
    NO_ID = -1,
    ENGINE_GRAPHICS = 1,
    ENGINE_COPY0 = 9,
    ENGINE_SOFTWARE = 0x22
};

struct control {
    u32 command; /* its upper half is the class that it is sent to */
    u32 (*handler)(struct call);
};

/* Each table ends with an empty row. */
extern const struct control system_controls[], gpu_controls[], engine_controls[], export_controls[];

/* A list follows its count or, in a control's older and shorter form, lies
 * behind a pointer, which is NULL when only the count is wanted. */
u32 *list_of(struct call c);
u32 reply_with_list(struct call c, const u32 *list, u32 count);

/* The resource manager's number for where an object's memory lies. */
u32 address_space_of(const struct object *object);
