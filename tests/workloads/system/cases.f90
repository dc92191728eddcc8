! As cases.c, in Fortran.
module work
  implicit none
  logical :: fixed
  integer :: scale
  real(8), volatile :: total = 0
contains
  real(8) function compute(units)
    integer, intent(in) :: units
    integer :: i
    compute = total
    do i = 1, 300 * units
      compute = compute * 0.5d0 + 1d0 / i
    end do
  end function

  subroutine smooth(count)
    integer, intent(in) :: count
    real(8), allocatable, volatile :: field(:)
    allocate(field(count))
    field = total
  end subroutine

  subroutine assemble()
    integer :: element
    real(8) :: part
    !$omp parallel do num_threads(2) private(part)
    do element = 1, 4 * scale
      if (fixed) part = compute(25000)
      !$omp critical
      if (.not. fixed) part = compute(25000)
      total = part
      !$omp end critical
    end do
  end subroutine
end module

program cases
  use work
  implicit none
  character(20) :: name, word
  integer :: step
  call get_command_argument(1, name)
  call get_command_argument(2, word)
  fixed = word == "fixed"
  call get_command_argument(3, word)
  read (word, *) scale
  if (name == "critical") call assemble()
  do step = 1, 4 * scale
    if (name == "temporaries") call smooth(5 * 2**20)
  end do
end program
