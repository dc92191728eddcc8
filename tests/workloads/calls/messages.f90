! The same calls through each of MPI's Fortran bindings, for two ranks.
subroutine with_header(other)
  implicit none
  include 'mpif.h'
  integer :: other, request, error
  double precision :: out(10), in(100)
  out = 1
  call MPI_Irecv(in, 100, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, request, error)
  call MPI_Send(out, 10, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(out, in, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (in(1) /= 2) error stop
end subroutine

subroutine with_module(other)
  use mpi
  implicit none
  integer :: other, request, error
  double precision :: out(10), in(100)
  out = 1
  call MPI_Irecv(in, 100, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, request, error)
  call MPI_Send(out, 10, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(out, in, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (in(1) /= 2) error stop
end subroutine

subroutine with_f08(other)
  use mpi_f08
  implicit none
  integer :: other
  type(MPI_Request) :: request
  double precision, asynchronous :: out(10), in(100)
  out = 1
  call MPI_Irecv(in, 100, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD, request)
  call MPI_Send(out, 10, MPI_DOUBLE_PRECISION, other, 0, MPI_COMM_WORLD)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Allreduce(out, in, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  if (in(1) /= 2) error stop
end subroutine

program messages
  use mpi_f08
  implicit none
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call with_header(1 - rank)
  call with_module(1 - rank)
  call with_f08(1 - rank)
  call MPI_Pcontrol(0)
  call with_f08(1 - rank)
  call MPI_Finalize()
end program
