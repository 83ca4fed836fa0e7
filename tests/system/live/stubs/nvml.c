/* Stands in for libnvidia-ml.so.1. GPU n is on bus 0x10 + n and has four NVLinks to a switch.
 * STUB_GPUS lists the digits of the GPUs that a cgroup would leave; STUB_DOWN names one whose
 * last link is down. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2 };

typedef struct {
    char legacy_id[16];
    unsigned domain, bus, device, id, subsystem;
    char bus_id[32];
} pci_info;

static const char *gpus(void) { return getenv("STUB_GPUS") ? getenv("STUB_GPUS") : "01234567"; }

static int locate(pci_info *info, unsigned bus) {
    memset(info, 0, sizeof *info);
    info->bus = bus;
    snprintf(info->bus_id, sizeof info->bus_id, "00000000:%02X:00.0", bus);
    return SUCCESS;
}

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = strlen(gpus()); return SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char **gpu) { *gpu = gpus() + index; return SUCCESS; }
int nvmlDeviceGetPciInfo_v3(const char *gpu, pci_info *info) { return locate(info, 0x10 + *gpu - '0'); }
int nvmlDeviceGetNvLinkRemotePciInfo_v2(const char *gpu, unsigned link, pci_info *info) { return locate(info, 0xa0); }
int nvmlDeviceGetNvLinkVersion(const char *gpu, unsigned link, unsigned *version) { *version = 6; return SUCCESS; }

int nvmlDeviceGetUUID(const char *gpu, char *uuid, unsigned length) {
    snprintf(uuid, length, "GPU-feed%c000-0000-0000-0000-000000000000", *gpu);
    return SUCCESS;
}

int nvmlDeviceGetNvLinkState(const char *gpu, unsigned link, unsigned *is_up) {
    const char *down = getenv("STUB_DOWN");
    *is_up = !(down && *down == *gpu && link == 3);
    return link < 4 ? SUCCESS : INVALID_ARGUMENT;
}
