/* Counts the functions of the fake driver that each thread enters, through -finstrument-functions.
 */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define NOT_COUNTED __attribute__((no_instrument_function))

static _Thread_local int entered;

NOT_COUNTED void __cyg_profile_func_enter(void *function, void *caller)
{
    (void)function, (void)caller;
    entered++;
}

NOT_COUNTED int driver_calls_on_this_thread(void)
{
    return entered;
}
