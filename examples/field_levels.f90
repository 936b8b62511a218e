! Uploads 91 levels of one variable of a weather model's field in single precision, and fetches
! one column of them.
program field_levels
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_size_t
  use ndcopy
  implicit none
  integer, parameter :: blocks = 16
  double precision, allocatable, asynchronous :: field(:, :, :, :)
  real, pointer, asynchronous :: dev(:, :, :)
  real :: column(91)
  type(ndcopy_device) :: gpu
  type(ndcopy_buffer) :: buffer
  type(ndcopy_stream) :: stream
  character(len=200) :: message
  integer :: stat

  allocate (field(32, 137, 12, blocks))
  call random_number(field)

  call ndcopy_best_device(gpu)  ! The host, if there is no GPU.
  call ndcopy_buffer_create(buffer, gpu, 4_c_size_t*32*91*blocks)
  call c_f_pointer(ndcopy_buffer_data(buffer), dev, [32, 91, blocks])
  call ndcopy_copy(dev, field(:, 20:110, 3, :))

  call ndcopy_stream_create(stream, gpu)
  call ndcopy_copy_async(dev(:, :, 2), field(:, 110:20:-1, 4, 2), stream)
  call ndcopy_copy(column, dev(5, :, 2), stream)  ! Follows the upload, and waits.
  if (any(abs(column - field(5, 110:20:-1, 4, 2)) > 1e-7)) error stop "wrong values"

  call ndcopy_copy(column, dev(5, :90, 2), stat=stat, errmsg=message)
  if (stat /= ndcopy_shape_mismatch) error stop "no refusal"
  print "(4a)", "On ", ndcopy_device_name(gpu), ", as expected: ", trim(message)

  call ndcopy_stream_destroy(stream)
  call ndcopy_buffer_destroy(buffer)
  deallocate (field)
end program
