/* A library whose constructor calls the program, while the loader holds its lock. */
void in_constructor(void);

__attribute__((constructor)) static void construct(void)
{
    in_constructor();
}
