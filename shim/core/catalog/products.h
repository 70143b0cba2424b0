/* Words in the names of NVIDIA's products and architectures. Each list of words is in lower case, and ends with NULL.
 * The products themselves are in the rows of catalog/architectures.c. */
#pragma once

/* The words of these three lists never distinguish one capability from another. A short name keeps only variants. */
extern const char *const product_brand_words[];
extern const char *const product_filler_words[];
extern const char *const product_variant_words[];

/* Variants that are followed by a number, as in "sxm4", "hbm2e" and "nvl16". They are ignored too. */
extern const char *const product_variant_prefixes[];

/* Words that are ignored unless the catalog has the product with that word. The RTX 4090 D is an RTX 4090, but the RTX
 * 6000D is a different chip from every RTX 6000. */
extern const char *const product_marker_words[];

/* Series names, which people often omit. They count only where the rest of the name is not enough. */
extern const char *const product_series_words[];

/* The capabilities that a name such as "Ampere" or "Turing+PTX" stands for in TORCH_CUDA_ARCH_LIST, followed by 0; or
 * NULL. Letter case is ignored. */
const unsigned *capabilities_of_torch_name(const char *name);
