#include "analysis/doctor/launchers.h"

#include "analysis/support/containers.h"

#include <ctype.h>
#include <gnu/lib-names.h>
#include <stdbool.h>

static const struct launcher {
    const char *name;
    const char *letters, *long_options; /* those that take a value */
    enum {
        NO_OPERAND,
        OPERAND,
        OPTIONAL_NUMBER
    } before_program;
} launchers[] = {
    {"nice", "n", "--adjustment", NO_OPERAND},
    {"nohup", "", "", NO_OPERAND},
    {"timeout", "ks", "--kill-after --signal", OPERAND},
    {"time", "fo", "--format --output", NO_OPERAND},
    {"taskset", "", "", OPERAND},
    {"chrt", "TPD", "--sched-runtime --sched-period --sched-deadline", OPTIONAL_NUMBER},
    {"numactl", "iwpPmNcC",
     "--interleave --weighted-interleave --preferred-many --membind --cpunodebind --cpubind "
     "--physcpubind",
     NO_OPERAND},
    {"ionice", "cn", "--classdata", NO_OPERAND},
    {"stdbuf", "ioe", "--input --output --error", NO_OPERAND},
    {"setsid", "", "", NO_OPERAND},
    {LD_SO, "",
     "--library-path --preload --audit --argv0 --inhibit-rpath --glibc-hwcaps-prepend "
     "--glibc-hwcaps-mask",
     NO_OPERAND},
};

/* Any start of a long option stands for it, which also covers --class and --preferred. */
static bool takes_next_word(const struct launcher *launcher, const char *option)
{
    if (option[1] == '-')
        return strstr(launcher->long_options, option);
    const char *letter = strpbrk(option, launcher->letters);
    return letter && !letter[1];
}

static char *const *skip_options(const struct launcher *launcher, char *const *words)
{
    for (; *words && **words == '-'; words++) {
        if (strcmp(*words, "--") == 0)
            return words + 1;
        words += words[1] && takes_next_word(launcher, *words);
    }
    return words;
}

char *const *launched_command(char *const *command)
{
    for (const struct launcher *each = launchers; each < launchers + COUNT_OF(launchers); each++) {
        if (strcmp(basename(command[0]), each->name) != 0)
            continue;
        char *const *words = skip_options(each, command + 1);
        if (!*words || each->before_program == NO_OPERAND)
            return words;
        return words + (each->before_program == OPERAND || isdigit((unsigned char)**words));
    }
    return NULL;
}
