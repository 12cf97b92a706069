// The tutorial's program: each rank lets heat spread over a plate, and rank 0 prints the rate.
#include <mpi.h>
#include <stdio.h>

enum { SIDE = 400 };
static double plates[2][SIDE][SIDE];

static void step(double (*restrict now)[SIDE], double (*restrict next)[SIDE])
{
#pragma omp parallel for
	for (int y = 1; y < SIDE - 1; y++)
		for (int x = 1; x < SIDE - 1; x++)
			next[y][x] = (now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]) / 4;
}

int main(int argc, char **argv)
{
	int rank, ranks, steps;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	FILE *input = argc == 2 ? fopen(argv[1], "r") : NULL;
	if (!input || fscanf(input, "steps %d", &steps) != 1) {
		fputs("usage: heat FILE, where FILE holds a line such as: steps 1000\n", stderr);
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	for (int y = 0; y < SIDE; y++)
		for (int x = 0; x < SIDE; x++)
			plates[0][y][x] = plates[1][y][x] = y ? 20 : 100;

	double start = MPI_Wtime();
	for (int n = 0; n < steps; n++)
		step(plates[n % 2], plates[1 - n % 2]);
	MPI_Barrier(MPI_COMM_WORLD);
	double cells = (double)ranks * steps * (SIDE - 2) * (SIDE - 2);
	if (rank == 0)
		printf("%.1f degrees, %.0f million cells/s\n", plates[steps % 2][10][SIDE / 2],
		       cells / (MPI_Wtime() - start) / 1e6);
	return MPI_Finalize();
}
