!> What the Fortran tests share. A failed check ends the program.
module checks
  use ndcopy
  implicit none
  private
  public :: check, argument, open_or_skip

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (.not. holds) error stop "failed: "//what
  end subroutine

  character(len=4096) function argument(number)
    integer, intent(in) :: number
    call get_command_argument(number, argument)
  end function

  !> Exits with 77 if the device is CUDA and missing, unless NDCOPY_TEST_NEEDS_GPU is set.
  subroutine open_or_skip(device, name)
    type(ndcopy_device), intent(out) :: device
    character(len=*), intent(in) :: name
    character(len=300) :: message
    integer :: stat, unset
    call ndcopy_device_open(device, name, stat, message)
    if (stat == ndcopy_ok) return
    call get_environment_variable("NDCOPY_TEST_NEEDS_GPU", status=unset)
    call check(name == "cuda" .and. unset == 1, trim(message))
    print "(2a)", "Skipped: ", trim(message)
    stop 77, quiet=.true.
  end subroutine

end module
