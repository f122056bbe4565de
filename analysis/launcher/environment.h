/* The variables that the program will inherit. */
#ifndef SYNCPROF_LAUNCHER_ENVIRONMENT_H
#define SYNCPROF_LAUNCHER_ENVIRONMENT_H

void environment_set(const char *name, const char *value);
/* Only if it is unset or empty. */
void environment_set_default(const char *name, const char *value);

/* Sets SYNCPROF_JOB to a value that no other run has, and gives a copy for the caller to free. */
char *environment_start_job(void);

/* This process's own rank under a launcher, or a negative number. `ranks`, unless it is NULL, is
 * then set to how many that started, if it says. */
long environment_rank(long *ranks);

/* A live process that has inherited this job, or 0. */
long environment_find_heir(const char *job);

#endif
