!> The field sections on the host or the emulated GPU, whose memory the CPU can read.
!> Usage: fortran_sections_test TABLE DEVICE
program sections_test
  use checks
  use field_sections
  use ndcopy
  implicit none
  procedure(raw_copy) :: move
  type(ndcopy_device) :: device
  type(ndcopy_buffer) :: buffer
  type(ndcopy_stream) :: owned, borrowed

  call ndcopy_device_open(device, argument(2))
  call ndcopy_buffer_create(buffer, device, device_bytes)
  call ndcopy_stream_create(owned, device)
  call ndcopy_stream_borrow(borrowed, device, ndcopy_stream_native(owned))
  ! The host has no native stream to lend.
  call check_field_sections(argument(1), ndcopy_buffer_data(buffer), &
                            merge(owned, borrowed, argument(2) == "host"), move)
  call ndcopy_stream_destroy(borrowed)
  call ndcopy_stream_destroy(owned)
  call ndcopy_buffer_destroy(buffer)
end program

subroutine move(dst, src, bytes)
  use, intrinsic :: iso_c_binding
  implicit none
  type(c_ptr), intent(in) :: dst, src
  integer(c_size_t), intent(in) :: bytes
  integer(c_int64_t), pointer :: to(:), from(:)
  call c_f_pointer(dst, to, [bytes/8])
  call c_f_pointer(src, from, [bytes/8])
  to = from
end subroutine
