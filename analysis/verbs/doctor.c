#include "analysis/verbs/verb.h"

static int doctor_main(int argc, char **argv)
{
    (void)argc, (void)argv;
    return verb_misuse(&doctor_verb, "this command is not written yet");
}

const struct verb doctor_verb = {
    .name = "doctor",
    .summary = "check that profiling can work here",
    .help = "",
    .failure_status = EXIT_BAD_INPUT,
    .main = doctor_main,
};
