/* An MPI program that tells the size of its job. */
#include <mpi.h>
#include <stdio.h>

int main(void) {
    int size;
    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("the application has %d ranks\n", size);
    return MPI_Finalize();
}
