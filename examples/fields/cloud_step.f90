! A step of cloud physics: of 8 variables, 4 to 8 pass through the device in chunks, where each
! falls by one level. The argument names the device.
module cloud
  use ndcopy_fields
  implicit none
  integer, parameter :: columns = 128, levels = 137, blocks = 10
  type(ndcopy_field) :: water
contains
  subroutine fall(chunk)
    type(ndcopy_chunk), intent(in) :: chunk
    double precision, pointer, asynchronous :: q(:, :, :, :)
    nullify (q)
    call ndcopy_chunk_get(chunk, water, q)  ! Device memory, with the bounds of the field.
    ! Copies stand in for a kernel of OpenACC, OpenMP or CUDA Fortran on the chunk's stream.
    call ndcopy_copy_async(q(:, 2:, 4:8, :), q(:, :levels - 1, 4:8, :), chunk%stream)
    call ndcopy_fill_async(q(:, 1, 4:8, :), 0d0, chunk%stream)
  end subroutine
end module

program cloud_step
  use cloud
  implicit none
  double precision, allocatable, target, asynchronous :: state(:, :, :, :)
  double precision, allocatable :: expected(:, :, :, :)
  type(ndcopy_device) :: gpu
  type(ndcopy_chunk_loop) :: loop
  type(ndcopy_field_counts) :: counts
  character(len=100) :: name
  integer :: stat

  call get_command_argument(1, name)
  call ndcopy_device_open(gpu, name, stat)
  if (name == "cuda" .and. stat == ndcopy_no_device) stop 77
  allocate (state(columns, levels, 8, blocks))
  call random_number(state)
  allocate (expected, source=state)
  expected(:, :, 4:8, :) = eoshift(state(:, :, 4:8, :), shift=-1, dim=2)

  call ndcopy_field_wrap(water, gpu, state(:, :, 4:8, :), lbounds=[1, 1, 4, 1], &
                         options=ndcopy_field_options(pinned=.true.))
  call ndcopy_chunk_loop_create(loop, [water], [ndcopy_read_write], blocks=3)
  call ndcopy_chunk_loop_run(loop, fall)
  call ndcopy_chunk_loop_destroy(loop)
  call ndcopy_field_statistics(counts, water)
  call ndcopy_field_close(water)

  if (any(abs(state - expected) > 0)) error stop "wrong values"
  print "(i0, 2a)", counts%transfers_to_host, " chunks came back from ", ndcopy_device_name(gpu)
  deallocate (state, expected)
end program
