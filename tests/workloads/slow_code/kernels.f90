! kernels NAME SECONDS: as kernels.c, in Fortran.
module work
  implicit none
  integer, parameter :: small = 1024, side = 3000, order = 200
contains
  subroutine smooth(out, in, n)
    integer, intent(in) :: n
    real(8), intent(out) :: out(n)
    real(8), intent(in) :: in(n)
    integer :: i
    do i = 2, n - 1
      out(i) = 0.25d0 * in(i - 1) + 0.5d0 * in(i) + 0.25d0 * in(i + 1)
    end do
  end subroutine

  subroutine waves(out, in, n)
    integer, intent(in) :: n
    real(8), intent(out) :: out(n)
    real(8), intent(in) :: in(n)
    integer :: i
    do i = 1, n
      out(i) = in(i) * sin(in(i))
    end do
  end subroutine

  subroutine decay(out, in, n)
    integer, intent(in) :: n
    real(8), intent(out) :: out(n)
    real(8), intent(in) :: in(n)
    real(8) :: level
    integer :: i
    level = in(1) * 1d-300
    do i = 1, n
      level = 0.6d0 * level
      out(i) = level
    end do
  end subroutine

  subroutine blur(a, b, n)
    integer, intent(in) :: n
    real(8), intent(out) :: a(:, :)
    real(8), intent(in) :: b(:, :)
    integer :: i, j
    do j = 2, n - 1
      do i = 2, n - 1
        a(i, j) = 0.25d0 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1))
      end do
    end do
  end subroutine

  subroutine by_rows(a, total)
    real(8), intent(in) :: a(side, side)
    real(8), intent(inout) :: total
    integer :: row, column
    do row = 1, side
      do column = 1, side
        total = total + a(row, column)
      end do
    end do
  end subroutine

  subroutine by_columns(a, total)
    real(8), intent(in) :: a(side, side)
    real(8), intent(inout) :: total
    total = total + sum(a)
  end subroutine

  subroutine multiply(a, b)
    real(8), intent(in) :: a(order, order)
    real(8), intent(out) :: b(order, order)
    b = 0
#ifdef WITH_BLAS
    call dgemm('T', 'N', order, order, order, 1d0, a, order, a, order, 1d0, b, order)
#endif
  end subroutine
end module

program kernels
  use work
  implicit none
  character(32) :: name, word
  real(8) :: x(small), y(small), seconds, start, now
  real(8), allocatable :: a(:, :), b(:, :)
  integer :: i, n, rounds
  call get_command_argument(1, name)
  call get_command_argument(2, word)
  read (word, *) seconds
  n = merge(side, order, name(1:3) == 'by_')
  allocate (a(n, n), b(n, n), source=1d0)
  n = small - command_argument_count()
  x = [(1 + dble(i) / small, i=1, small)]
  y = x
  rounds = 0
  call cpu_time(start)
  now = start
  do while (now - start < seconds)
    if (name == 'by_rows') call by_rows(a, y(2))
    if (name == 'by_columns') call by_columns(a, y(2))
    if (name == 'blur') call blur(a, b, size(a, 1) - command_argument_count())
    if (name == 'multiply') call multiply(a, b)
    if (name == 'smooth') call repeat(smooth)
    if (name == 'waves') call repeat(waves)
    if (name == 'decay') call repeat(decay)
    rounds = rounds + 1
    call cpu_time(now)
  end do
  print *, now - start, rounds, y(2) + a(1, 1) + b(1, 1)
contains
  subroutine repeat(kernel)
    procedure(smooth) :: kernel
    integer :: turn
    do turn = 1, 500
      call kernel(y, x, n)
    end do
  end subroutine
end program
