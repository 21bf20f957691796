#!/bin/bash
# Submit from the project's root:  sbatch scripts/polychord.slurm pipelines/pplus_matern.ini [-p ...]
# docs/clusters.md explains each choice.
#SBATCH --job-name=sniagp
#SBATCH --nodes=1
#SBATCH --ntasks=8
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00
set -euo pipefail

export PATH="$PWD/.venv/bin:$PATH"
export OMP_NUM_THREADS=1
export SNIAGP_CACHE="${SNIAGP_CACHE:-$PWD/output/cache}"

# With a CosmoSIS built against the site's MPI, use srun in place of mpirun.
mpirun -n "$SLURM_NTASKS" cosmosis --mpi "$@"
