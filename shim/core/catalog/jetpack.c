#include "catalog/jetpack.h"

#include "base/util.h"

static const struct jetpack_release releases[] = {{28, 3}, {32, 4}, {34, 5}, {35, 5}, {36, 6}, {38, 7}, {39, 7}};

const struct jetpack_release *jetpack_for_l4t(unsigned l4t)
{
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].l4t == l4t)
            return &releases[i];
    return NULL;
}
