/* A plugin whose constructor, run under the loader's lock, waits for the program. */
void wait_for_program(void);

__attribute__((constructor)) static void register_plugin(void)
{
    wait_for_program();
}
