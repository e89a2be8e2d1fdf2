// Integrates 4 / (1 + x^2) from 0 to 1. Each rank takes every n-th strip, and an all-reduce adds them up.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const long strips = argc > 1 ? atol(argv[1]) : 1000000;
  double own = 0, pi = 0;
  for (long strip = rank; strip < strips; strip += ranks) {
    const double x = (strip + 0.5) / strips;
    own += 4 / (1 + x * x) / strips;
  }
  MPI_Allreduce(&own, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

  const char* node = getenv("ROOST_NODE");
  printf("rank %d of %d on %s: %.8f\n", rank, ranks, node ? node : "this machine", pi);
  MPI_Finalize();
  return 0;
}
