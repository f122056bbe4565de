/* Sets the variables that the program will inherit. */
#ifndef SYNCPROF_LAUNCHER_ENVIRONMENT_H
#define SYNCPROF_LAUNCHER_ENVIRONMENT_H

void environment_set(const char *name, const char *value);
/* Only if it is unset or empty. */
void environment_set_default(const char *name, const char *value);

/* Sets SYNCPROF_JOB to a value that no other run has, and gives a copy for the caller to free. */
char *environment_start_job(void);

#endif
