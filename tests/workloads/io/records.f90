! records FAULT COUNT [fixed]: the faults of Fortran's I/O.
program records
  implicit none
  character(20) :: fault, word
  integer :: count
  logical :: is_fixed
  call get_command_argument(1, fault)
  call get_command_argument(2, word)
  read (word, *) count
  is_fixed = command_argument_count() > 2
  if (fault == 'flushes') call flushes()
  if (fault == 'formats') call formats()
contains
  subroutine flushes()
    integer :: step
    open (10, file='steps.log', status='replace')
    do step = 1, count
      write (10, '(a, i12)') 'finished with step: ', step
      if (.not. is_fixed) flush (10) ! flushes
    end do
    close (10)
  end subroutine

  subroutine formats()
    real(8), allocatable :: field(:)
    integer :: i
    field = [(sqrt(dble(i)), i = 1, count)]
    if (is_fixed) then
      open (10, file='field.txt', status='replace', form='unformatted', access='stream')
      write (10) field
    else
      open (10, file='field.txt', status='replace')
      write (10, '(4es24.16)') field ! formats
    end if
    close (10)
  end subroutine
end program
