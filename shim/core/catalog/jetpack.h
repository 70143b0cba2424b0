/* JetPack, which is NVIDIA's software release for Jetson boards. */
#pragma once

struct jetpack_release {
    unsigned l4t, jetpack; /* major versions of Jetson Linux and of JetPack */
};

/* The release that has this major version of Jetson Linux, or NULL. */
const struct jetpack_release *jetpack_for_l4t(unsigned l4t);
