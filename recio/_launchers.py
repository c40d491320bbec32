"""What frameworks and launchers tell each process about its job."""

import os
import re
import sys
from typing import NamedTuple

# Each MPI's variables for the rank, the number of ranks and how many of them are on this machine.
_MPI_VARIABLES = (
    ("HOROVOD_RANK", "HOROVOD_SIZE", "HOROVOD_LOCAL_SIZE"),  # horovodrun without MPI
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),  # MPICH and Intel MPI
)
# From here on, SLURM's step ids mean the batch script, an interactive shell or an ssh login.
_FIRST_SPECIAL_STEP = 0xFFFFFFF0
_LOOPBACK = re.compile(r"(localhost|127\.[\d.]+|\[?::1\]?)(:\d+)?")


class Launch(NamedTuple):
    by: str
    rank: int
    world_size: int
    local_size: int | None = None  # the ranks on this machine
    rank_variable: str = ""  # which the ranks have and the launcher's own process lacks

    @property
    def may_be_separate_jobs(self) -> bool:
        """srun and mpirun also start copies of a program that have nothing to do with each other."""
        return self.by in ("srun", "mpirun")


def current_launch() -> Launch | None:
    """The innermost one: torchrun under srun has more ranks than srun knows of."""
    return _by_framework() or _by_torch_variables() or _by_mpi() or _by_slurm()


def known_launch() -> Launch | None:
    """The current launch, or None if its variables contradict each other."""
    try:
        return current_launch()
    except ValueError:
        return None


def ranks_on_this_machine() -> tuple[int, Launch | None]:
    """Their number, and the launch that started their processes."""
    launch = known_launch()
    for outer in (_by_mpi(), _by_slurm()):  # a script or a framework may have copied their ranks to RANK
        if launch and outer and outer.world_size == launch.world_size and outer.local_size:
            return outer.local_size, outer
    if launch and not launch.rank_variable:  # Kubernetes gives torchrun itself a RANK
        launch = launch._replace(rank_variable="LOCAL_RANK" if "LOCAL_RANK" in os.environ else "RANK")
    return number_in("LOCAL_WORLD_SIZE") or (_likely_local_size(launch) if launch else 1), launch


def number_in(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else None


def _by_framework() -> Launch | None:
    """Asks only those that the script has imported and initialised."""
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return Launch("torch.distributed", torch.get_rank(), torch.get_world_size())
    jax = sys.modules.get("jax")
    if jax and getattr(jax.distributed, "is_initialized", bool)():
        return Launch("JAX", jax.process_index(), jax.process_count())
    return None


def _by_torch_variables() -> Launch | None:
    """torchrun, Accelerate and DeepSpeed set RANK. Lightning's launcher gives only the machine and the place on it."""
    if not os.environ.get("WORLD_SIZE"):
        return None
    rank, world_size = number_in("RANK"), number_in("WORLD_SIZE")
    if world_size == 1:
        return Launch("WORLD_SIZE", 0, 1)
    local_rank, machine, local_size = map(number_in, ("LOCAL_RANK", "NODE_RANK", "LOCAL_WORLD_SIZE"))
    if "RANK" not in os.environ and local_rank is not None and (machine == 0 or (machine and local_size)):
        rank = machine * (local_size or 0) + local_rank
    if rank is None and (outer := _by_mpi() or _by_slurm()) and outer.world_size == world_size:
        rank = outer.rank  # batch scripts often export WORLD_SIZE alone
    if rank is None or world_size is None or rank >= world_size:
        raise ValueError(
            f"RANK is {os.environ.get('RANK', '')!r} and WORLD_SIZE is {os.environ['WORLD_SIZE']!r}. Set both, use "
            "the loader after the process group has been made, or pass shard=(rank, world_size)."
        )
    return Launch("WORLD_SIZE", rank, world_size)


def _by_mpi() -> Launch | None:
    for variables in _MPI_VARIABLES:
        rank, world_size, local_size = map(number_in, variables)
        if rank is not None and world_size and rank < world_size:
            return Launch(
                "horovodrun" if "HOROVOD" in variables[0] else "mpirun", rank, world_size, local_size, variables[0]
            )
    return None


def _by_slurm() -> Launch | None:
    """Only a step has ranks. A batch script sees SLURM_PROCID and SLURM_NTASKS too, and is one process."""
    step, rank, world_size = map(number_in, ("SLURM_STEP_ID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"))
    # srun --pty gives task 0 a shell. Steps that are started from one inherit its variable, but not its terminal.
    is_shell = "SLURM_PTY_PORT" in os.environ and rank == 0 and _has_terminal()
    if step is None or step >= _FIRST_SPECIAL_STEP or is_shell or rank is None or not world_size or rank >= world_size:
        return None
    counts = re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""))  # as in 4(x2),3
    by_machine = [int(tasks) for tasks, machines in counts for _ in range(int(machines or 1))]
    machine = number_in("SLURM_NODEID") or 0
    return Launch("srun", rank, world_size, by_machine[machine] if machine < len(by_machine) else None, "SLURM_PROCID")


def _has_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _likely_local_size(launch: Launch) -> int:
    """For launchers that do not say, such as Lightning's and torch.multiprocessing. It affects only the speed."""
    address = os.environ.get("JAX_COORDINATOR_ADDRESS" if launch.by == "JAX" else "MASTER_ADDR", "")
    if _LOOPBACK.fullmatch(address):
        return launch.world_size
    if launch.by == "JAX":  # whose custom is one process a machine
        return 1
    if (torch := sys.modules.get("torch")) and (gpus := torch.cuda.device_count()):
        return min(int(gpus), launch.world_size)
    has_neighbours = launch.by == "torch.distributed" or "LOCAL_RANK" in os.environ
    return launch.world_size if has_neighbours and not address else 1
