! A program for what is new in the Fortran interface to MPI of release 0.2.0. It must keep working,
! so never change it. Usage, on two ranks of one node: mpi_program DEVICE
program release
  use mpi_f08
  use ndcopy
  use ndcopy_mpi
  implicit none
  type(ndcopy_device) :: device, expected
  character(len=100) :: name
  integer :: level, rank, stat

  call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call get_command_argument(1, name)
  call ndcopy_mpi_device_for_rank(device=device, comm=MPI_COMM_WORLD%mpi_val, backend=name, &
                                  stat=stat)
  if (stat /= ndcopy_ok) error stop "no device"
  if (index(ndcopy_device_name(device), trim(name)) /= 1) error stop "wrong back end"
  call ndcopy_device_for_rank(expected, rank, name)
  if (ndcopy_device_name(device) /= ndcopy_device_name(expected)) error stop "wrong device"

  call ndcopy_mpi_device_for_rank(device, MPI_COMM_WORLD%mpi_val)
  call ndcopy_device_for_rank(expected, rank)
  if (ndcopy_device_name(device) /= ndcopy_device_name(expected)) error stop "wrong default"
  call MPI_Finalize()
end program
