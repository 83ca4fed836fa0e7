/* Stands in for an MPI library that does not fit its launcher, and ends the process. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int MPI_Get_library_version(char *text, int *length) { *length = strlen(strcpy(text, "MPICH 0")); return 0; }

int MPI_Init(int *count, char ***arguments) {
    fprintf(stderr, "*** no PMI server\n");
    abort();
}
