"""Mangled names that would keep the demangler busy for hours or longer."""

# Each template argument holds the one before it twice: A<int, int>, A<that, that>, ...
DOUBLING = "1AIiiE" + "".join(f"S0_IS{index}_S{index}_E" for index in "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")

ENDLESS_NAMES = {
    "endless-output": f"_Z1fI{DOUBLING}Evv",
    # The demangler searches the whole pattern of a pack expansion before it prints any of it.
    "silent-search": f"_Z1fDp1BI{DOUBLING}E",
    # The demangler parses the template arguments of a conversion operator twice, at each level.
    "silent-parse": "_ZN1Acv" + "T_I" * 60 + "i" + "E" * 60 + "Ev",
    # GCC 12's parser never leaves this invalid name.
    "parser-loop": "_ZSt1fI1aLgsDCDtJpKsiDDTOEEtltltdAsr1_lS1_T_DpdDpC1x",
}
