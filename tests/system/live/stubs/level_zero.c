/* Stands in for libze_loader.so.1 after a mask has left it tile 1 of the card on bus 0x3a. */
#include <stdint.h>

typedef struct { uint32_t stype; void *next; uint32_t type, vendor, device, flags, subdevice; } about;
typedef struct { uint32_t stype; void *next; uint32_t domain, bus, device, function; } place;

int zeInit(uint32_t flags) { return 0; }
int zeDriverGet(uint32_t *count, void **drivers) { *count = 1; drivers[0] = count; return 0; }
int zeDeviceGet(void *driver, uint32_t *count, void **devices) { return zeDriverGet(count, devices); }
int zeDeviceGetProperties(void *device, about *out) { out->flags = 2; out->subdevice = 1; return 0; }
int zeDevicePciGetPropertiesExt(void *device, place *out) { out->bus = 0x3a; return 0; }
