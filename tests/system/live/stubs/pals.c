/* Makes MPICH a library that learns its job from PALS, where no variable gives the size. */
#include <mpi.h>
#include <stdlib.h>

int MPI_Init(int *count, char ***arguments) {
    setenv("PMI_RANK", getenv("PALS_RANKID"), 1);
    setenv("PMI_SIZE", getenv("PALS_LOCAL_SIZE"), 1);
    return PMPI_Init(count, arguments);
}
