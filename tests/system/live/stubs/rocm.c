/* Stands in for librocm_smi64.so on a host with four MI250X. */
#include <stdint.h>

static const uint64_t buses[8] = {0xc1, 0xc6, 0xc9, 0xce, 0xd1, 0xd6, 0xd9, 0xde};

/* Links of 50 GB/s, as in the sample of `rocm-smi --shownodesbw` in AMD's documentation. */
static const char *links[8] = {"04100020", "40010100", "10042000", "01400001",
                               "00200410", "01004001", "20001004", "00010140"};

int rsmi_init(uint64_t flags) { return 0; }
int rsmi_shut_down(void) { return 0; }
int rsmi_num_monitor_devices(uint32_t *count) { *count = 8; return 0; }
int rsmi_dev_pci_id_get(uint32_t gpu, uint64_t *id) { *id = buses[gpu] << 8; return 0; }
int rsmi_dev_unique_id_get(uint32_t gpu, uint64_t *id) { *id = 0xabc0 + gpu; return 0; }

int rsmi_dev_memory_total_get(uint32_t gpu, int kind, uint64_t *bytes) { *bytes = 64ull << 30; return 0; }

int rsmi_minmax_bandwidth_get(uint32_t from, uint32_t to, uint64_t *least, uint64_t *most) {
    if (links[from][to] == '0') return 2;
    *least = 50000;
    *most = 50000 * (links[from][to] - '0');
    return 0;
}
