/* Borrows the C++ library's demangler from programs that have one. Loading it ourselves could give
 * the program another libstdc++ than the one it would have found later. */
#ifndef SYNCPROF_DEMANGLER_H
#define SYNCPROF_DEMANGLER_H

/* Looks for it, if not yet found. This takes the loader's lock, so call it only where the driver
 * does too. */
void demangler_find(void);

/* A string to free, or NULL if there is no demangler or it fails. Any thread. */
char *demangle(const char *mangled);

#endif
