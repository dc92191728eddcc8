! Measures 0.1 CPU seconds in the region "solve", and nothing else.
program focus
  use sonde
  implicit none
  call burn()
  call sonde_start()
  print '(l1)', sonde_is_active()
  call sonde_region_begin("solve   ")
  call burn()
  call sonde_region_end()
  call hpctoolkit_sampling_stop()
  call burn()
contains
  subroutine burn()
    real :: start, now
    integer, volatile :: counted
    integer :: i
    call cpu_time(start)
    now = start
    do while (now < start + 0.1)
      do i = 1, 5000000
        counted = i
      end do
      call cpu_time(now)
    end do
  end subroutine
end program
