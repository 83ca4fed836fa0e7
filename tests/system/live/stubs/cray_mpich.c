/* Stands in for libmpi_cray.so.12: MPICH, whose MPI_Init also prints a choice of NIC. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int MPI_Init(int *argc, char ***argv) {
    const char *rank = getenv("PMI_RANK");
    if (getenv("MPICH_OFI_NIC_VERBOSE"))
        fprintf(stderr, "PE %s: Host n selected NIC index=%s, domain_name=cxi%s, numa_node=3\n", rank, rank, rank);
    return PMPI_Init(argc, argv);
}
