! Loop nests of known shape; nests.c explains the comments.
module opaque
  implicit none
  interface
    subroutine work(number) bind(c)
      use iso_c_binding
      integer(c_int), value :: number
    end subroutine
    function more(number) bind(c)
      use iso_c_binding
      integer(c_int), value :: number
      integer(c_int) :: more
    end function
  end interface
end module

module heat
  use opaque
  implicit none
contains
  subroutine sweep(n, m, grid)
    integer, intent(in) :: n, m
    real, intent(inout) :: grid(n, m)
    integer :: i, j
    do j = 1, m  ! @sweep_j
      call work(j)
      do i = 1, n  ! @sweep_i
        grid(i, j) = 0.5 * grid(i, j) + 1.0  ! @sweep_body
      end do
    end do
  end subroutine

  subroutine solve(n)
    integer, intent(in) :: n
    do while (more(n) > 0)  ! @solve_loop
      call smooth(n)  ! @solve_call
    end do
  contains
    subroutine smooth(count)
      integer, intent(in) :: count
      integer :: k
      do k = 1, count  ! @smooth_k
        call work(k + n)  ! @smooth_body
      end do
    end subroutine
  end subroutine

  subroutine spread(n)
    integer, intent(in) :: n
    integer :: i
    !$omp parallel private(i)
    do i = 1, n  ! @spread_i
      call work(i)  ! @spread_body
    end do
    !$omp end parallel
  end subroutine

  ! GCC gives the control of these loops no line.
  subroutine stencil(n, m, grid)
    integer, intent(in) :: n, m
    real, intent(inout) :: grid(n, m)
    integer :: j, k
    !$omp parallel
    !$omp do
    do k = 1, m  ! @stencil_k
      !$omp simd
      do j = 1, n  ! @stencil_j
        grid(j, k) = 3.0 * grid(j, k)  ! @stencil_body
      end do
    end do
    !$omp do
    do k = 1, m  ! @array_k
      grid(:, k) = 1.0 / grid(:, k)  ! @array_body
    end do
    !$omp end parallel
  end subroutine
end module

subroutine legacy(n)
  use opaque
  implicit none
  integer, intent(in) :: n
  integer :: i
  do i = 1, n  ! @legacy_i
    call work(i)  ! @legacy_body
  end do
end subroutine

program simulation
  use heat
  implicit none
  real, allocatable :: grid(:, :)
  integer :: step
  allocate (grid(more(1), more(2)))
  do step = 1, more(3)  ! @program_loop
    call work(step)  ! @program_body
  end do
  call sweep(size(grid, 1), size(grid, 2), grid)
  call stencil(size(grid, 1), size(grid, 2), grid)
  call solve(more(4))
  call spread(more(5))
  call legacy(more(6))
  call work(int(grid(1, 1)))
end program
