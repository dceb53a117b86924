#include "engine/llama/machine.h"

#include "core/number.h"
#include "core/slice.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

static double installed_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

#ifdef __linux__

#include <sched.h>

enum { SYSTEM_FILE_MAX = 4096 };

/* Empty if the file can't be read. */
static slice read_system_file(const char *folder, const char *name, char out[SYSTEM_FILE_MAX]) {
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = length < PATH_MAX ? fopen(path, "re") : NULL;
    size_t size = 0;
    if (file) {
        size = fread(out, 1, SYSTEM_FILE_MAX - 1, file);
        (void)fclose(file);
    }
    out[size] = '\0';
    return (slice){out, size};
}

/* The number that follows `label` in a file, or NAN. */
static double read_number(const char *folder, const char *name, const char *label) {
    char text[SYSTEM_FILE_MAX];
    const char *found = strstr(read_system_file(folder, name, text).bytes, label);
    double value = 0;
    return found && number_scan(slice_trim(slice_of(found + strlen(label))), &value) > 0 ? value
                                                                                         : NAN;
}

/* Each limit has one file name under cgroup v2 and another under v1. fmin skips a NAN. */
static double memory_limit_in(const char *group) {
    return fmin(read_number(group, "memory.max", ""),
                read_number(group, "memory.limit_in_bytes", ""));
}

static double cpu_limit_in(const char *group) {
    double cpus = fmin(read_number(group, "cpu.max", "") / read_number(group, "cpu.max", " "),
                       read_number(group, "cpu.cfs_quota_us", "") /
                           read_number(group, "cpu.cfs_period_us", ""));
    return cpus > 0 ? cpus : NAN;
}

/* The tightest limit on this process's control groups and on those above them. */
static double group_limit(double (*limit_in)(const char *group)) {
    static const char root[] = "/sys/fs/cgroup";
    char text[SYSTEM_FILE_MAX];
    double limit = INFINITY;
    slice lines = read_system_file("/proc/self", "cgroup", text);
    for (slice line, id, controllers; slice_line(&lines, &line);) {
        if (!slice_split(&line, ":", &id) || !slice_split(&line, ":", &controllers)) {
            continue;
        }
        char group[sizeof root + SYSTEM_FILE_MAX];
        (void)snprintf(group, sizeof group, "%s/%.*s%.*s", root, (int)controllers.size,
                       controllers.bytes, (int)line.size, line.bytes);
        while (strlen(group) > strlen(root)) {
            limit = fmin(limit, limit_in(group));
            *strrchr(group, '/') = '\0';
        }
    }
    return limit;
}

/* Names a core by the first of its hardware threads. */
static size_t core_of(size_t cpu) {
    char folder[80];
    (void)snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%zu/topology", cpu);
    double first = read_number(folder, "thread_siblings_list", "");
    return first >= 0 && first < CPU_SETSIZE ? (size_t)first : cpu;
}

static double allowed_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
        return (double)sysconf(_SC_NPROCESSORS_ONLN);
    }
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            CPU_SET(core_of(cpu), &cores);
        }
    }
    return CPU_COUNT(&cores);
}

int32_t machine_cores(void) {
    return (int32_t)fmax(1, fmin(allowed_cores(), group_limit(cpu_limit_in)));
}

double machine_free_memory(void) {
    double available = 1024 * read_number("/proc", "meminfo", "MemAvailable:");
    return fmin(fmin(available, installed_memory()), group_limit(memory_limit_in));
}

#else

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

int32_t machine_cores(void) {
#ifdef __APPLE__
    /* The performance cores only: threads move in step, so a slow core holds up the rest. */
    int32_t cores = 0;
    size_t size = sizeof cores;
    if (sysctlbyname("hw.perflevel0.physicalcpu", &cores, &size, NULL, 0) == 0 && cores > 0) {
        return cores;
    }
#endif
    return (int32_t)MAX(1, sysconf(_SC_NPROCESSORS_ONLN));
}

/* There is no portable figure, so assume that other programs hold half. */
double machine_free_memory(void) {
    return installed_memory() / 2;
}

#endif
