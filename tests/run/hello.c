/* Built static, setuid or with ASan, to show what each does with a preload. */
#include <stdio.h>
#include <string.h>

int main(void)
{
    char line[4096];
    int loaded = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        loaded |= strstr(line, "/libkimgshim.so") != NULL;
    if (maps)
        fclose(maps);
    puts(loaded ? "with the shim" : "without the shim");
    return 0;
}
