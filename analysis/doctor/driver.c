#include "analysis/doctor/driver.h"

#include "analysis/support/containers.h"
#include "analysis/support/units.h"
#include "format/known_version.h"

/* From cuda.h. */
enum {
    ERROR_OUT_OF_MEMORY = 2,
    ERROR_STUB_LIBRARY = 34,
    ERROR_DEVICE_UNAVAILABLE = 46,
    ERROR_NO_DEVICE = 100,
    ERROR_INVALID_DEVICE = 101,
    ERROR_SYSTEM_NOT_READY = 802,
    ERROR_DRIVER_MISMATCH = 803,
    ERROR_COMPAT_NOT_SUPPORTED = 804,
};

#define VISIBLE_DEVICES "CUDA_VISIBLE_DEVICES"

static const char *remedy_for(const struct probe *probe)
{
    switch (probe->facts.error) {
    case ERROR_OUT_OF_MEMORY:
    case ERROR_DEVICE_UNAVAILABLE:
        return "See in nvidia-smi what holds the GPU, or pick another with " VISIBLE_DEVICES;
    case ERROR_INVALID_DEVICE:
        return "Check that " VISIBLE_DEVICES " names each GPU once";
    case ERROR_SYSTEM_NOT_READY:
        return "On a machine with NVSwitch, start nvidia-fabricmanager";
    case ERROR_DRIVER_MISMATCH:
        return "The library does not match the kernel's module: reboot if the driver was upgraded";
    case ERROR_COMPAT_NOT_SUPPORTED:
        return "Take CUDA's compat folder off the library path: this GPU cannot use it";
    default:
        return probe->outcome.timed_out ? "See whether nvidia-smi answers, or raise --timeout"
                                        : "See whether nvidia-smi works, and what dmesg says";
    }
}

struct check driver_failure(const struct probe *probe)
{
    return (struct check){GRADE_FAILED, probe_trouble(probe), remedy_for(probe)};
}

static struct check needs(const char *what)
{
    return check_found(GRADE_SKIPPED, NULL, "needs %s", what);
}

struct check check_driver(const struct probe *probe)
{
    const struct probe_facts *facts = &probe->facts;
    if (facts->done >= STAGE_LOAD)
        return check_passed("%s, for CUDA %d.%d", facts->driver_path,
                            CUDA_MAJOR(facts->driver_version), CUDA_MINOR(facts->driver_version));
    if (facts->error == ERROR_STUB_LIBRARY)
        return check_found(GRADE_FAILED,
                           "Take its folder off the library path, so that the real one is found",
                           "%s is the toolkit's stub, not a driver", facts->driver_path);
    if (!*facts->driver_path && *facts->error_text)
        return check_found(GRADE_FAILED,
                           "Install it; in a container, pass the GPUs in (docker run --gpus all)",
                           "the NVIDIA driver cannot be loaded (%s)", facts->error_text);
    return driver_failure(probe);
}

struct check check_hook_table(const struct probe *probe)
{
    if (probe->facts.done < STAGE_LOAD)
        return needs("the driver");
    int version = probe->facts.driver_version;
    struct check check = check_passed("covers CUDA up to %d.%d", CUDA_MAJOR(KNOWN_CUDA_VERSION),
                                      CUDA_MINOR(KNOWN_CUDA_VERSION));
    if (version > KNOWN_CUDA_VERSION) {
        append_text(&check.text,
                    ", and the driver is newer (%d.%d): calls that were added or "
                    "changed since are not traced",
                    CUDA_MAJOR(version), CUDA_MINOR(version));
        check.grade = GRADE_WARNING;
        check.remedy = "Update syncprof, if the program is built for the newer CUDA";
    }
    return check;
}

struct check check_init(const struct probe *probe)
{
    if (probe->facts.done < STAGE_LOAD)
        return needs("the driver");
    if (probe->facts.done >= STAGE_INIT)
        return check_passed("works");
    if (probe->facts.error == ERROR_NO_DEVICE)
        return check_passed("answers, but finds no GPU");
    return driver_failure(probe);
}

static struct check no_gpu(void)
{
    const char *visible = getenv(VISIBLE_DEVICES);
    if (visible)
        return check_found(GRADE_FAILED, "Unset it, or name a GPU that nvidia-smi -L lists",
                           "none is visible with " VISIBLE_DEVICES "='%s'", visible);
    return check_found(GRADE_FAILED,
                       "Check nvidia-smi -L, and that this job or container was given a GPU",
                       "none is visible");
}

struct check check_gpus(const struct probe *probe)
{
    const struct probe_facts *facts = &probe->facts;
    if (facts->error == ERROR_NO_DEVICE || (facts->done >= STAGE_DEVICES && !facts->device_count))
        return no_gpu();
    if (facts->done < STAGE_INIT)
        return needs("cuInit");
    if (!probe_succeeded(probe))
        return driver_failure(probe);
    return check_passed("%d visible%s %s", facts->device_count,
                        plural(facts->device_count, ":", "; the first is"), facts->device_name);
}
