/* Hears from the library, in any process of the run on this host, why a trace is missing or short.
 */
#ifndef SYNCPROF_LAUNCHER_NOTICES_H
#define SYNCPROF_LAUNCHER_NOTICES_H

/* The first of each kind in format/notices.h; or NULL. */
struct notices {
    char *unwritten, *cut_short, *unrecorded;
};

/* Gives what notices_collect takes. If there is no way to listen, none is heard. */
int notices_listen(const char *job);
struct notices notices_collect(int listener);
void notices_release(struct notices *notices);

#endif
