/* Stands in for libnvidia-ml.so.1. GPU n is on bus 0x10 + n and has four NVLinks to a switch.
 * Each variable lists the digits of some GPUs:
 *   STUB_GPUS     those that the driver has; all eight by default
 *   STUB_ALLOWED  those that a cgroup leaves; all by default
 *   STUB_LOST     those that have fallen off the bus
 *   STUB_DOWN     those whose last link is down
 *   STUB_WAITING  those that the Fabric Manager has not registered
 * STUB_INIT is the status of starting, STUB_HANGS makes that endless, and STUB_CLIQUE the clique of all.
 * Each variable that starts with SICK_ is a number that GPU 1 gives in place of the healthy one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, GPU_IS_LOST = 15 };
enum { HOPPER = 9, RECOVERY_ACTION = 230, UNSIGNED_INT = 1, IDLE = 1 };

typedef struct {
    char legacy_id[16];
    unsigned domain, bus, device, id, subsystem;
    char bus_id[32];
} pci_info;

typedef struct {
    unsigned char cluster[16];
    unsigned status, clique;
    unsigned char state;
} fabric_info;

typedef struct {
    unsigned version;
    fabric_info registration;
    unsigned health_mask;
    unsigned char summary;
} fabric_health;

typedef struct {
    unsigned id, scope;
    long long times[2];
    unsigned type, status;
    unsigned long long value;
} field_value;

static const char *setting(const char *name, const char *usual) { return getenv(name) ? getenv(name) : usual; }
static const char *gpus(void) { return setting("STUB_GPUS", "01234567"); }
static int lists(const char *name, const char *gpu) { return strchr(setting(name, ""), *gpu) != NULL; }

static unsigned state(const char *gpu, const char *name, unsigned healthy) {
    return *gpu == '1' && getenv(name) ? strtoul(getenv(name), NULL, 0) : healthy;
}

static int locate(pci_info *info, unsigned bus) {
    memset(info, 0, sizeof *info);
    info->bus = bus;
    snprintf(info->bus_id, sizeof info->bus_id, "00000000:%02X:00.0", bus);
    return SUCCESS;
}

int nvmlInit_v2(void) {
    printf("chatter on standard output\n");
    fprintf(stderr, "chatter on standard error\n");
    if (getenv("STUB_HANGS")) pause();
    return atoi(setting("STUB_INIT", "0"));
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char **gpu) {
    *gpu = gpus() + index;
    if (!strchr(setting("STUB_ALLOWED", gpus()), **gpu)) return NO_PERMISSION;
    return lists("STUB_LOST", *gpu) ? GPU_IS_LOST : SUCCESS;
}

int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = strlen(gpus()); return SUCCESS; }
int nvmlDeviceGetPciInfo_v3(const char *gpu, pci_info *info) { return locate(info, 0x10 + *gpu - '0'); }
int nvmlDeviceGetNvLinkRemotePciInfo_v2(const char *gpu, unsigned link, pci_info *info) { return locate(info, 0xa0); }
int nvmlDeviceGetArchitecture(const char *gpu, unsigned *architecture) { *architecture = HOPPER; return SUCCESS; }
int nvmlDeviceGetMigMode(const char *gpu, unsigned *now, unsigned *next) { return NOT_SUPPORTED; }

/* The kernel's number for NVLink 4, which nvml.h gives to NVLink 5 with twice the rate. */
int nvmlDeviceGetNvLinkVersion(const char *gpu, unsigned link, unsigned *version) { *version = 7; return SUCCESS; }

int nvmlDeviceGetUUID(const char *gpu, char *uuid, unsigned length) {
    snprintf(uuid, length, "GPU-feed%c000-0000-0000-0000-000000000000", *gpu);
    return SUCCESS;
}

int nvmlDeviceGetNvLinkState(const char *gpu, unsigned link, unsigned *is_up) {
    *is_up = !(lists("STUB_DOWN", gpu) && link == 3);
    return link < 4 ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetGpuFabricInfo(const char *gpu, fabric_info *info) {
    *info = (fabric_info){{0xab}, SUCCESS, atoi(setting("STUB_CLIQUE", "1")), lists("STUB_WAITING", gpu) ? 2 : 3};
    return SUCCESS;
}

int nvmlDeviceGetGpuFabricInfoV(const char *gpu, fabric_health *info) {
    if (!getenv("SICK_FABRIC")) return NOT_SUPPORTED;
    nvmlDeviceGetGpuFabricInfo(gpu, &info->registration);
    info->health_mask = state(gpu, "SICK_FABRIC", 0x11aa);
    return SUCCESS;
}

int nvmlDeviceGetFieldValues(const char *gpu, int count, field_value *fields) {
    for (field_value *field = fields; field < fields + count; field++) {
        field->type = UNSIGNED_INT;
        field->status = field->id == RECOVERY_ACTION ? SUCCESS : NOT_SUPPORTED;
        field->value = state(gpu, "SICK_RECOVERY", 0);
    }
    return SUCCESS;
}

int nvmlDeviceGetRemappedRows(const char *gpu, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
    *corrected = *uncorrected = 3;
    *pending = state(gpu, "SICK_REMAP_PENDING", 0);
    *failed = state(gpu, "SICK_REMAP_FAILED", 0);
    return SUCCESS;
}

int nvmlDeviceGetTemperature(const char *gpu, int sensor, unsigned *degrees) { *degrees = 30; return state(gpu, "SICK_STATUS", SUCCESS); }
int nvmlDeviceGetCurrentClocksEventReasons(const char *gpu, unsigned long long *reasons) { *reasons = state(gpu, "SICK_CLOCKS", IDLE); return SUCCESS; }
int nvmlDeviceGetCurrPcieLinkWidth(const char *gpu, unsigned *lanes) { *lanes = state(gpu, "SICK_LANES", 16); return SUCCESS; }
int nvmlDeviceGetMaxPcieLinkWidth(const char *gpu, unsigned *lanes) { *lanes = 16; return SUCCESS; }
