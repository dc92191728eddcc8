! Sonde's interface for Fortran programs. Compile this file with the program: `gfortran sonde.f90 app.f90`.
! The procedures are those of sonde.h, and do nothing when the program runs without Sonde.
module sonde
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: sonde_start, sonde_stop, sonde_is_active, sonde_region_begin, sonde_region_end

  interface
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: name(*)
    end function
  end interface

  abstract interface
    subroutine action() bind(c)
    end subroutine

    integer(c_int) function question() bind(c)
      import
    end function

    subroutine beginning(name, length, helper_frames) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
      integer(c_int), value :: helper_frames
    end subroutine
  end interface

  ! A function of the runtime, which is looked for once.
  type :: lookup
    type(c_funptr) :: address = c_null_funptr
    logical :: done = .false.
  end type

  type(lookup), volatile, save :: starting, stopping, asking, opening, closing

contains

  logical function found(name, cache)
    character(*), intent(in) :: name
    type(lookup), volatile :: cache
    if (.not. cache%done) then
      cache%address = dlsym(c_null_ptr, name//c_null_char)
      cache%done = .true.
    end if
    found = c_associated(cache%address)
  end function

  subroutine perform(name, cache)
    character(*), intent(in) :: name
    type(lookup), volatile :: cache
    procedure(action), pointer :: runtime
    if (.not. found(name, cache)) return
    call c_f_procpointer(cache%address, runtime)
    call runtime()
  end subroutine

  subroutine sonde_start()
    call perform("sonde_api_start", starting)
  end subroutine

  subroutine sonde_stop()
    call perform("sonde_api_stop", stopping)
  end subroutine

  logical function sonde_is_active()
    procedure(question), pointer :: runtime
    sonde_is_active = found("sonde_api_is_active", asking)
    if (.not. sonde_is_active) return
    call c_f_procpointer(asking%address, runtime)
    sonde_is_active = runtime() /= 0
  end function

  subroutine sonde_region_begin(name)
    character(*), intent(in) :: name
    procedure(beginning), pointer :: runtime
    if (.not. found("sonde_api_region_begin", opening)) return
    call c_f_procpointer(opening%address, runtime)
    call runtime(name, len_trim(name, c_size_t), 1_c_int)
    opening%done = .true. ! keeps this frame, which the 1 stands for
  end subroutine

  subroutine sonde_region_end()
    call perform("sonde_api_region_end", closing)
  end subroutine

end module
