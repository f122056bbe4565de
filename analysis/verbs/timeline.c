#include "analysis/verbs/verb.h"

static int timeline_main(int argc, char **argv)
{
    (void)argc, (void)argv;
    return verb_misuse(&timeline_verb, "this command is not written yet");
}

const struct verb timeline_verb = {
    .name = "timeline",
    .summary = "write a timeline for Perfetto",
    .help = "",
    .failure_status = EXIT_BAD_INPUT,
    .main = timeline_main,
};
